package replicas_test

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/internal/replicas"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

// connector starts a server on which the user "limited" may only reply.
func connector(t *testing.T) func(user string) *nats.Conn {
	t.Helper()
	limited := &server.Permissions{Publish: &server.SubjectPermission{Allow: []string{"_INBOX.>"}}}
	s := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
		Users: []*server.User{{Username: "all", Password: "p"}, {Username: "limited", Password: "p", Permissions: limited}},
	}))
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return func(user string) *nats.Conn {
		nc := must(nats.Connect(s.ClientURL(), nats.UserInfo(user, "p"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
		t.Cleanup(nc.Close)
		return nc
	}
}

type daemon struct {
	*replicas.Peers
	stop func()

	mu       sync.Mutex
	settings replicas.Settings
	log      bytes.Buffer
}

func (d *daemon) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.Write(p)
}

func (d *daemon) present() replicas.Settings {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.settings
}

func (d *daemon) reload(settings replicas.Settings) {
	d.mu.Lock()
	d.settings = settings
	d.mu.Unlock()
	d.Announce()
}

func (d *daemon) awaitLog(t *testing.T, text string) {
	t.Helper()
	eventually(t, "it logs "+text, func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		return strings.Contains(d.log.String(), text)
	})
}

func (d *daemon) awaitDiffering(t *testing.T, settings ...string) {
	t.Helper()
	want := map[string]int{"key": 0, "relays": 0, "quorum": 0, "require": 0}
	for _, name := range settings {
		want[name]++
	}
	eventually(t, "these differ: "+strings.Join(settings, ", "), func() bool { return maps.Equal(d.Differing(), want) })
}

func run(t *testing.T, nc *nats.Conn, name string, settings replicas.Settings) *daemon {
	d := &daemon{settings: settings}
	d.Peers = replicas.New(nc, "anchord", name, d.present, slog.New(slog.NewTextHandler(d, nil)))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	must(0, d.Listen())
	running.Go(func() { must(0, d.Run(ctx)) })
	d.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(d.stop)
	return d
}

func settings(key string, quorum int, require record.Requirement, urls ...string) replicas.Settings {
	policy := record.Policy{Quorum: quorum, Require: require}
	for _, url := range urls {
		policy.Relays = append(policy.Relays, record.PolicyRelay{URL: url})
	}
	return replicas.SettingsOf(key, policy)
}

func TestDaemonsNameTheirDifferences(t *testing.T) {
	connect := connector(t)
	one := run(t, connect("all"), "one", settings("k", 2, record.RequireServed, "wss://a", "wss://b"))
	two := run(t, connect("all"), "two", settings("other", 1, record.RequireAck, "wss://a"))
	one.awaitDiffering(t, "key", "relays", "quorum", "require")
	two.awaitDiffering(t, "key", "relays", "quorum", "require")
	one.awaitLog(t, "replica=two setting=quorum theirs=1 ours=2")

	// Neither the order of relays nor a later release's setting is a difference.
	same := settings("k", 2, record.RequireServed, "wss://b", "wss://a")
	same["later"] = "value"
	two.reload(same)
	one.awaitDiffering(t)
	one.awaitLog(t, "now agree")
	two.awaitLog(t, "now agree")

	two.reload(settings("k", 1, record.RequireServed, "wss://a", "wss://b"))
	one.awaitDiffering(t, "quorum")
	two.stop()
	one.awaitDiffering(t)
}

func TestADaemonThatMayNotAnnounceStillHearsAndAnswers(t *testing.T) {
	connect := connector(t)
	asker := connect("all")
	if running, err := replicas.Ask(t.Context(), asker, "anchord"); len(running) > 0 || err != nil {
		t.Errorf("with no daemon, got %v, %v", running, err)
	}
	limited := run(t, connect("limited"), "limited", settings("k", 1, record.RequireServed, "wss://a"))
	limited.awaitLog(t, "let this NATS user publish")
	other := run(t, connect("all"), "other", settings("other", 1, record.RequireServed, "wss://a"))
	limited.awaitDiffering(t, "key")
	other.awaitDiffering(t, "key")
	eventually(t, "both answer", func() bool { return len(must(replicas.Ask(t.Context(), asker, "anchord"))) == 2 })
}

func TestAnAnswerNeverGoesToTheJournal(t *testing.T) {
	connect := connector(t)
	run(t, connect("all"), "one", settings("k", 1, record.RequireServed, "wss://a"))
	nc := connect("all")
	journal := must(nc.SubscribeSync("anchord.journal.>"))
	answered := func() bool { return len(must(replicas.Ask(t.Context(), nc, "anchord"))) == 1 }
	eventually(t, "it answers", answered)
	must(0, nc.PublishRequest("anchord.api.replicas", "anchord.journal.app.id", []byte("not JSON")))
	eventually(t, "it answers a later question", answered)
	if msg, err := journal.NextMsg(0); err == nil {
		t.Errorf("it wrote %s", msg.Data)
	}
}
