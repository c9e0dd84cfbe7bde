package anchord_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func TestMain(m *testing.M) {
	if file := os.Getenv(asServer); file != "" {
		runAsServer(file)
		return
	}
	log.SetOutput(io.Discard) // the relays' store chatters there
	programDir = must(os.MkdirTemp("", "anchord-test-"))
	m.Run()
	must(0, os.RemoveAll(programDir))
}

// patience bounds every wait. It is reached only when a test fails.
const patience = 2 * time.Minute

// underRace is set with the race detector, which makes everything some ten times
// slower. The large tests then run in part, or are left to the plain run.
var underRace bool

func plainRunOnly(t *testing.T) {
	t.Helper()
	if underRace {
		t.Skip("too slow with the race detector")
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

type logBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.String()
}

// A rig is a real daemon, with a client, that can be stopped and started again.
type rig struct {
	*testing.T
	*client.Client
	dir  string
	log  logBuffer
	info anchord.Info
	nc   *nats.Conn
	// journal is the stream that is audited when the test ends.
	journal string
	stop    func()
	// partial marks a journal of samples, which no audit would pass.
	partial bool
	// dialURL, if set, is where the client reaches NATS.
	dialURL string
	// stuckAfter, if set, is when the daemon counts a stage as stuck.
	stuckAfter time.Duration
	// checkedBytes, if set, is how much of the journal a start checks after a clean stop.
	checkedBytes int64
	// listen fixes the addresses that it names, by their variables.
	listen map[string]string
	now    func() time.Time
	// taps are the scripted relays that were ever configured, by URL.
	taps map[string]*relaytest.Relay
	// confirmed holds what a live subscriber has seen.
	confirmed sync.Map
}

type urler interface{ URL() string }

// scripted lets a rig find, by URL, the relays that its configuration names.
var scripted sync.Map

func relays(list ...urler) (config string) {
	for _, r := range list {
		scripted.Store(r.URL(), r)
		config += fmt.Sprintf("\n[[relays]]\nurl = %q\n", r.URL())
	}
	return config
}

func newRig(t *testing.T, config string) *rig {
	t.Helper()
	r := &rig{T: t, dir: t.TempDir(), journal: "ANCHORD_JOURNAL", stop: func() {}, taps: map[string]*relaytest.Relay{}}
	r.configure(config)
	t.Cleanup(func() {
		defer r.stop()
		if r.nc != nil && r.nc.IsConnected() && !r.partial {
			r.audit()
		}
		if t.Failed() {
			t.Log(r.log.String())
		}
	})
	return r
}

func start(t *testing.T, config string) *rig {
	t.Helper()
	r := newRig(t, config)
	r.start()
	return r
}

var loopbackRelay = regexp.MustCompile(`ws://127\.0\.0\.1:\d+`)

func (r *rig) configure(config string) {
	for _, url := range loopbackRelay.FindAllString(config, -1) {
		found, _ := scripted.Load(url)
		if tap, ok := found.(*relaytest.Relay); ok {
			r.taps[url] = tap
		}
	}
	must(0, os.WriteFile(filepath.Join(r.dir, "anchord.toml"), []byte(config), 0o600))
}

func (r *rig) options() anchord.Options {
	return anchord.Options{
		ConfigFile: filepath.Join(r.dir, "anchord.toml"),
		Logger:     slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Getenv: func(name string) string {
			if strings.HasSuffix(name, "_LISTEN") && name != "ANCHORD_API_LISTEN" {
				return cmp.Or(r.listen[name], "127.0.0.1:0")
			}
			return map[string]string{"XDG_STATE_HOME": r.dir}[name]
		},
	}
}

func (r *rig) dataFile(name string) string { return filepath.Join(r.dir, "anchord", name) }

func (r *rig) streamFile(stream, name string) string {
	return r.dataFile("jetstream/$G/streams/" + stream + "/" + name)
}

// run is for a daemon that should refuse to run.
func (r *rig) run(wantErr string) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	if err := anchord.Run(ctx, r.options()); err == nil || !strings.Contains(err.Error(), wantErr) {
		r.Errorf("got %v, want %q", err, wantErr)
	}
}

func (r *rig) start() {
	r.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan anchord.Info, 1), make(chan error, 1)
	opts := r.options()
	opts.SetClock(r.now)
	opts.SetPatience(r.stuckAfter)
	opts.SetCheckedBytes(r.checkedBytes)
	opts.Ready = func(info anchord.Info) { ready <- info }
	go func() { defer cancel(); ended <- anchord.Run(ctx, opts) }()
	select {
	case r.info = <-ready:
	case err := <-ended:
		r.Fatal("the daemon did not start:", err)
	}
	r.stop = sync.OnceFunc(func() {
		r.nc.Close()
		cancel()
		if err := <-ended; err != nil {
			r.Error("the daemon did not stop cleanly:", err)
		}
	})
	dial := opts
	dial.NATSURL = cmp.Or(r.dialURL, r.info.NATSURL)
	var err error
	if r.Client, r.nc, err = anchord.Dial(dial); err != nil {
		r.Fatal(err)
	}
	r.watch()
}

// restart stops the daemon, and starts it with another configuration.
func (r *rig) restart(config string) {
	r.Helper()
	r.stop()
	r.configure(config)
	r.start()
}

func (r *rig) stream(name string) jetstream.Stream {
	return must(must(jetstream.New(r.nc)).Stream(context.Background(), name))
}

func rootOf(n int) digest.Digest { return digest.Sum(fmt.Append(nil, n)) }

func requestFor(n int) string {
	return fmt.Sprintf(`{"root": "%s", "scope": "run/%d é", "passport": {"construction": "rfc6962"}}`, rootOf(n), n)
}

func idOf(n int) anchor.ID {
	return must(anchor.Claim{Source: "app", Root: rootOf(n), Scope: fmt.Sprintf("run/%d é", n), Passport: must(anchor.BuiltIn(anchor.RFC6962))}.ID())
}

func (r *rig) submit(message string) []client.Record {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	records, err := r.SubmitJSON(ctx, "app", []byte(message))
	if err != nil {
		r.Fatal(err)
	}
	return records
}

// describe gives a record as "partial quorum_unreachable served,refused".
func describe(r record.Record) string {
	parts := []string{string(r.State)}
	if r.Error != nil {
		parts = append(parts, string(r.Error.Code))
	}
	var statuses []string
	for _, relay := range r.Relays {
		statuses = append(statuses, string(relay.Status))
	}
	return strings.TrimSpace(strings.Join(parts, " ") + " " + strings.Join(statuses, ","))
}

// await returns the anchor's record once describe gives want.
func (r *rig) await(id anchor.ID, want string) (latest client.Record) {
	r.Helper()
	eventually(r.T, "the record is "+want, func() bool {
		ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
		defer cancel()
		latest, _ = r.Status(ctx, id)
		return describe(latest.Record) == want
	})
	return latest
}

func (r *rig) logged(text string) bool { return strings.Contains(r.log.String(), text) }
