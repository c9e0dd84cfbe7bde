package doctor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/mod/semver"

	"github.com/nostranchor/nostr-anchor/anchord/internal/broker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/anchord/internal/replicas"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// nats also returns the figures of the daemon that answers there, if one does.
func (e Exam) nats(ctx context.Context) ([]Finding, *overview.Figures) {
	c, cfg := chart{subject: "nats"}, e.Config.NATS
	if cfg.Embedded() && isFree(ctx, cfg.Listen) {
		c.pass("the daemon will embed version %s, and %s is free", server.VERSION, cfg.Listen)
		return c.findings, nil
	}
	conn, err := connect(cfg)
	var running *overview.Figures
	if err == nil {
		defer conn.Close()
		running, _ = call[overview.Figures](ctx, conn, cfg.Prefix.Call(names.Overview), []byte("{}"))
	}
	switch {
	case cfg.Embedded() && running == nil:
		c.note(Fail, fmt.Sprintf("%s cannot be listened on, and no anchord answers there", cfg.Listen), "choose another nats.listen, or set nats.url to use the server that has it")
		return c.findings, nil
	case errors.Is(err, nats.ErrAuthorization):
		c.note(Fail, err.Error(), "check nats.user and nats.password, nats.token or nats.credentials_file")
		return c.findings, nil
	case err != nil:
		c.note(Fail, err.Error(), "start the server, or check nats.url and nats.tls_ca")
		return c.findings, nil
	case cfg.Embedded():
		c.pass("a daemon answers at %s, and embeds version %s", cfg.Listen, conn.ConnectedServerVersion())
		c.streams(ctx, conn, e.Config)
	default:
		c.version(conn.Conn)
		found := c.streams(ctx, conn, e.Config)
		c.permissions(ctx, conn, e.Config, found)
	}
	return append(c.findings, e.replicas(ctx, conn)...), running
}

func isFree(ctx context.Context, address config.Address) bool {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", string(address))
	return err == nil && l.Close() == nil
}

// natsTimeout bounds each question.
const natsTimeout = 3 * time.Second

// A natsConn asks one question at a time.
type natsConn struct {
	*nats.Conn
	// abort ends the present question. A server reports that it does not permit
	// one out of band, and never answers it.
	abort atomic.Pointer[context.CancelCauseFunc]
}

func connect(cfg config.NATS) (conn *natsConn, err error) {
	conn = new(natsConn)
	onError := func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if abort := conn.abort.Load(); abort != nil && errors.Is(err, nats.ErrPermissionViolation) {
			(*abort)(err)
		}
	}
	conn.Conn, err = broker.Connect(cfg, slog.New(slog.DiscardHandler), nats.Name("anchord doctor"), nats.ErrorHandler(onError))
	return conn, err
}

// ask returns the question's error, or [nats.ErrPermissionViolation].
func (conn *natsConn) ask(ctx context.Context, question func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	conn.abort.Store(&abort)
	err := question(ctx)
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

func call[T any](ctx context.Context, conn *natsConn, subject string, body []byte) (reply *T, err error) {
	err = conn.ask(ctx, func(ctx context.Context) error {
		msg, err := conn.RequestWithContext(ctx, subject, body)
		if err != nil {
			return err
		}
		if len(msg.Header) > 0 {
			return errors.New("the call failed")
		}
		return json.Unmarshal(msg.Data, &reply)
	})
	return reply, err
}

func olderThan(nc *nats.Conn, version string) bool {
	return semver.Compare("v"+nc.ConnectedServerVersion(), "v"+version) < 0
}

func (c *chart) version(nc *nats.Conn) {
	switch v := nc.ConnectedServerVersion(); {
	case olderThan(nc, journal.OldestVersion):
		c.note(Fail, "version "+v+" is older than "+journal.OldestVersion, "upgrade the server")
	case olderThan(nc, journal.GroupsVersion):
		c.note(Warn, "version "+v+" cannot commit records in groups", "for speed, upgrade to "+journal.GroupsVersion+" or later, and then restart the daemon")
	default:
		c.pass("version %s is reachable", v)
	}
	if limit := nc.MaxPayload(); limit < request.MaxBytes {
		c.note(Warn, fmt.Sprintf("max_payload is %d, and a request may be %d bytes long", limit, request.MaxBytes), "raise max_payload to 8MB")
	}
}

// replicas holds each running daemon against this configuration.
func (e Exam) replicas(ctx context.Context, conn *natsConn) []Finding {
	c, prefix := chart{subject: "replicas"}, e.Config.NATS.Prefix
	var running []replicas.Replica
	err := conn.ask(ctx, func(ctx context.Context) (err error) {
		running, err = replicas.Ask(ctx, conn.Conn, prefix)
		return err
	})
	if err != nil {
		c.note(Unknown, "the running daemons could not be asked for their settings", "let this user publish to "+prefix.Replicas())
	}
	var signer string
	if e.Key != nil {
		signer = e.Key.Public().String()
	}
	ours := replicas.SettingsOf(signer, e.Config.Policy(e.Config.Relays)).WithBatch(e.Config.Batch)
	for _, r := range running {
		differences := ours.Compare(r)
		if len(differences) == 0 {
			c.pass("the daemon at %s agrees with this configuration in its key, relays, quorum and batching", r.Name)
		}
		for _, d := range differences {
			c.note(Warn, fmt.Sprintf("the daemon at %s has %s = %s, and this configuration has %s", d.Replica, d.Setting, d.Theirs, d.Ours),
				"give every daemon the same key, relays, quorum and require; then reload them, or for the key, restart them")
		}
	}
	return c.findings
}
