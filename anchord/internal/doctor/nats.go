package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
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
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// natsTimeout bounds each question. A server ignores one that it does not permit.
const natsTimeout = 3 * time.Second

// nats also returns the figures of the daemon that answers there, if one does.
func (e Exam) nats(ctx context.Context) ([]Finding, *overview.Figures) {
	c, cfg := chart{subject: "nats"}, e.Config.NATS
	if cfg.Embedded() && isFree(ctx, cfg.Listen) {
		c.pass("the daemon will embed version %s, and %s is free", server.VERSION, cfg.Listen)
		return c.findings, nil
	}
	nc, err := broker.Connect(cfg, slog.New(slog.DiscardHandler), nats.Name("anchord doctor"))
	var running *overview.Figures
	if err == nil {
		defer nc.Close()
		running, _ = ask[overview.Figures](ctx, nc, cfg.Prefix.Call(names.Overview), []byte("{}"))
	}
	switch {
	case cfg.Embedded() && running == nil:
		c.note(Fail, fmt.Sprintf("%s cannot be listened on, and no anchord answers there", cfg.Listen), "choose another nats.listen, or set nats.url to use the server that has it")
	case errors.Is(err, nats.ErrAuthorization):
		c.note(Fail, err.Error(), "check nats.user and nats.password, nats.token or nats.credentials_file")
	case err != nil:
		c.note(Fail, err.Error(), "start the server, or check nats.url and nats.tls_ca")
	case cfg.Embedded():
		c.pass("a daemon answers at %s, and embeds version %s", cfg.Listen, nc.ConnectedServerVersion())
	default:
		c.version(nc)
		c.permissions(ctx, nc, e.Config)
		c.streams(ctx, nc, e.Config)
	}
	return c.findings, running
}

func isFree(ctx context.Context, address config.Address) bool {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", string(address))
	return err == nil && l.Close() == nil
}

func ask[T any](ctx context.Context, nc *nats.Conn, subject string, body []byte) (reply *T, err error) {
	ctx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	msg, err := nc.RequestWithContext(ctx, subject, body)
	if err == nil && len(msg.Header) > 0 {
		err = errors.New("the call failed")
	} else if err == nil {
		err = json.Unmarshal(msg.Data, &reply)
	}
	return reply, err
}

func (c *chart) version(nc *nats.Conn) {
	switch v := nc.ConnectedServerVersion(); {
	case semver.Compare("v"+v, "v2.9.10") < 0:
		c.note(Fail, "version "+v+" is older than 2.9.10", "upgrade the server")
	case semver.Compare("v"+v, "v2.12.0") < 0:
		c.note(Warn, "version "+v+" works, but cannot commit records in groups", "for speed, upgrade to 2.12 or later")
	default:
		c.pass("version %s is reachable", v)
	}
	if limit := nc.MaxPayload(); limit < request.MaxBytes {
		c.note(Warn, fmt.Sprintf("max_payload is %d, and a request may be %d bytes long", limit, request.MaxBytes), "raise max_payload to 8MB")
	}
}

func (c *chart) streams(ctx context.Context, nc *nats.Conn, cfg *config.Config) {
	ctx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	if err := journal.Inspect(ctx, nc, cfg.NATS, cfg.Inputs); errors.Is(err, context.DeadlineExceeded) {
		c.note(Fail, "JetStream did not answer", "let this user publish to $JS.API.>, and see that the cluster has a leader")
	} else if err != nil {
		// Such an error ends with its own advice.
		detail, fix, _ := strings.Cut(err.Error(), "; ")
		c.note(Fail, detail, cmp.Or(fix, "see the server's log"))
	} else {
		c.pass("JetStream is enabled, and no stream is in the way")
	}
}

// permissions asks the server what this user may do, since to try would write.
func (c *chart) permissions(ctx context.Context, nc *nats.Conn, cfg *config.Config) {
	info, err := ask[struct {
		Data server.UserInfo `json:"data"`
	}](ctx, nc, "$SYS.REQ.USER.INFO", nil)
	if err != nil || info == nil {
		c.note(Unknown, "the server does not say what this user may do", "that needs version 2.10, and leave to publish to $SYS.REQ.USER.INFO")
		return
	}
	var granted server.Permissions
	if info.Data.Permissions != nil {
		granted = *info.Data.Permissions
	}
	api, p := "$JS.API.", cfg.NATS.Prefix
	if cfg.NATS.Domain != "" {
		api = "$JS." + string(cfg.NATS.Domain) + ".API."
	}
	journalStream, roots := string(cfg.NATS.JournalStream), string(cfg.NATS.RootsStream)
	publish := []string{
		p.Journal(names.Any, names.Any), p.DeadLetter(names.Any, names.Any), api + "STREAM.INFO." + journalStream, api + "STREAM.MSG.GET." + journalStream,
		api + "CONSUMER.CREATE." + journalStream + ".*", api + "CONSUMER.MSG.NEXT." + roots + ".anchord", "$JS.ACK." + roots + ".>",
	}
	if granted.Response == nil {
		publish = append(publish, nats.InboxPrefix+">")
	}
	before := len(c.findings)
	c.require("publish", granted.Publish, publish...)
	c.require("subscribe", granted.Subscribe, p.Under("api.>"), nats.InboxPrefix+">")
	if len(c.findings) == before {
		c.pass("this user may write the journal, take requests and answer calls")
	}
}

func (c *chart) require(verb string, granted *server.SubjectPermission, subjects ...string) {
	lacking := slices.DeleteFunc(subjects, func(subject string) bool {
		covers := func(allowed string) bool { return server.SubjectMatchesFilter(subject, allowed) }
		touches := func(denied string) bool { return server.SubjectsCollide(subject, denied) }
		return granted == nil || (granted.Allow == nil || slices.ContainsFunc(granted.Allow, covers)) && !slices.ContainsFunc(granted.Deny, touches)
	})
	if len(lacking) > 0 {
		c.note(Fail, "this user may not "+verb+" to "+strings.Join(lacking, ", "), "grant that in the server's configuration")
	}
}
