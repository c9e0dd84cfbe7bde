package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
)

// streams examines the daemon's streams, the account's limits, and other streams
// that take the daemon's subjects.
func (c *chart) streams(ctx context.Context, conn *natsConn, cfg *config.Config) (found journal.Inspection) {
	err := conn.ask(ctx, func(ctx context.Context) (err error) {
		found, err = journal.Inspect(ctx, conn.Conn, cfg.NATS, cfg.Inputs)
		return err
	})
	var js jetstream.JetStream
	if err == nil {
		js, err = names.JetStream(conn.Conn, cfg.NATS.Domain)
	}
	switch {
	case errors.Is(err, nats.ErrPermissionViolation):
		c.note(Unknown, "the streams could not be examined: "+err.Error(), "grant that in the server's configuration")
		return found
	case errors.Is(err, context.DeadlineExceeded):
		c.note(Fail, "JetStream did not answer", "see that the cluster has a leader, and check nats.domain")
		return found
	case err != nil:
		c.advised(err)
		return found
	}

	before := len(c.findings)
	c.account(ctx, conn, js, cfg.NATS, found)
	c.capturingStreams(ctx, conn, js, cfg.NATS)
	if len(c.findings) == before {
		c.pass("JetStream is enabled, and no stream is in the way")
	}
	c.ownStreams(found)
	return found
}

// advised notes a failure whose error ends with its own advice.
func (c *chart) advised(err error) {
	detail, fix, _ := strings.Cut(err.Error(), "; ")
	c.note(Fail, detail, cmp.Or(fix, "see the server's log"))
}

func (c *chart) ownStreams(found journal.Inspection) {
	for _, s := range found.Streams {
		if s.NearlyFull {
			c.note(Warn, fmt.Sprintf("the stream %s holds %s of its %s, and refuses messages once it is full", s.Name, s.Used, s.Limit),
				"raise nats.max_bytes, and restart a daemon")
		}
	}
	if found.GroupsOff {
		c.note(Warn, "the server can commit records in groups, but allow_atomic is off on the journal",
			"once every NATS server is upgraded, restart the daemons, which turn it on")
	}
	if found.VersionUnknown {
		c.note(Unknown, "the server that keeps the journal is not the one connected to, and does not state its version",
			"see that it is "+journal.SafeVersion+" or later, which a replicated or size-limited journal needs")
	}
}

func (c *chart) account(ctx context.Context, conn *natsConn, js jetstream.JetStream, cfg config.NATS, found journal.Inspection) {
	var account *jetstream.AccountInfo
	err := conn.ask(ctx, func(ctx context.Context) (err error) {
		account, err = js.AccountInfo(ctx)
		return err
	})
	if err != nil {
		c.note(Unknown, "the account's limits could not be read: "+err.Error(), "let this user publish to "+apiPrefix(conn.Conn, cfg)+"INFO")
		return
	}
	// Hosted accounts have separate limits for each number of replicas.
	tier := account.Tier
	if len(account.Tiers) > 0 {
		tier = account.Tiers[fmt.Sprint("R", cfg.Replicas)]
	}
	if err := found.CheckAccount(tier, cfg); err != nil {
		c.advised(err)
	} else if limit := tier.Limits.MaxStore; limit > 0 && found.Streams[0].Limit == 0 {
		c.note(Warn, fmt.Sprintf("the account holds %s of its %s, and the journal has no limit of its own to warn by", config.Size(tier.Store), config.Size(limit)),
			"set nats.max_bytes")
	}
}

func (c *chart) capturingStreams(ctx context.Context, conn *natsConn, js jetstream.JetStream, cfg config.NATS) {
	captures := []struct{ subject, harm, fix string }{
		{
			cfg.Prefix.Under("anchors.>"), "so it keeps only each anchor's first record",
			fmt.Sprintf("take that subject from it, and give it %s as a source", cfg.JournalStream),
		},
		{cfg.Prefix.Under("api.>"), "so callers may get its acknowledgement in place of their reply", "take that subject from it"},
	}
	for _, capture := range captures {
		err := conn.ask(ctx, func(ctx context.Context) error {
			streams := js.StreamNames(ctx, jetstream.WithStreamListSubject(capture.subject))
			for name := range streams.Name() {
				c.note(Fail, fmt.Sprintf("the stream %s captures %s, %s", name, capture.subject, capture.harm), capture.fix)
			}
			return streams.Err()
		})
		if err != nil {
			c.note(Unknown, "the other streams could not be listed: "+err.Error(), "let this user publish to "+apiPrefix(conn.Conn, cfg)+"STREAM.NAMES")
			return
		}
	}
}
