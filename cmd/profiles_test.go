package cmd_test

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"
	badgerstore "github.com/fiatjaf/eventstore/badger"
	"github.com/fiatjaf/khatru"
	"github.com/fiatjaf/khatru/policies"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

var (
	profileRoots = flag.Int("roots", 110, "how many roots TestCommonRelays puts through each relay")
	profileSpeed = flag.Int("speed", 3600, "how many times as fast as in life the relays' rate limits recover")
)

// TestCommonRelays takes the built programs through submit, check, list and watch
// on each relay, with no setting but its URL.
func TestCommonRelays(t *testing.T) {
	log.SetOutput(io.Discard) // the relay's store chatters there
	bin := build(t)
	for _, name := range relaytest.Profiles() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := relaytest.Imitate(t, name, *profileSpeed)
			anchorAndAudit(t, bin, r.URL())
			t.Logf("the relay was sent %d events, and holds %d", len(r.Received()), r.Holds())
		})
	}
	t.Run("real khatru", func(t *testing.T) {
		t.Parallel()
		anchorAndAudit(t, bin, saneKhatru(t))
	})
}

// saneKhatru starts a real khatru with the policies of ApplySaneDefaults, whose
// periods are shortened.
func saneKhatru(t *testing.T) (url string) {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("khatru reads its list of listeners without the lock")
	}
	quiet := func(o badger.Options) badger.Options { return o.WithLogger(nil) }
	store := &badgerstore.BadgerBackend{Path: t.TempDir(), BadgerOptionsModifier: quiet}
	if err := store.Init(); err != nil {
		t.Fatal(err)
	}
	k := khatru.NewRelay()
	k.Log = log.New(io.Discard, "", 0)
	k.StoreEvent = append(k.StoreEvent, store.SaveEvent)
	k.QueryEvents = append(k.QueryEvents, store.QueryEvents)

	minute := time.Minute / time.Duration(*profileSpeed)
	k.RejectEvent = append(k.RejectEvent, policies.RejectEventsWithBase64Media, policies.EventIPRateLimiter(2, 3*minute, 10))
	k.RejectFilter = append(k.RejectFilter, policies.NoComplexFilters, policies.FilterIPRateLimiter(20, minute, 100))
	k.RejectConnection = append(k.RejectConnection, policies.ConnectionRateLimiter(1, 5*minute, 100))

	// The store stays open, since khatru's goroutines outlive their connections.
	server := httptest.NewServer(k)
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "http", "ws", 1)
}

// A terminal runs the built programs in one folder.
type terminal struct {
	*testing.T
	bin, dir string
	natsURL  string
	// limit bounds each step. It is reached only when the test fails.
	limit time.Duration
}

func anchorAndAudit(t *testing.T, bin, url string) {
	t.Helper()
	roots := *profileRoots
	// The slowest relay takes an event in a minute and a half.
	limit := patience + time.Duration(roots)*3*time.Minute/time.Duration(*profileSpeed)
	term := terminal{T: t, bin: bin, dir: t.TempDir(), limit: limit}
	signer := strings.TrimSpace(term.run("anchord", "key", "generate", "key"))
	term.write("anchord.toml", fmt.Sprintf("key_file = 'key'\n[[relays]]\nurl = %q\n", url))
	term.start("anchord", "run", "--config", "anchord.toml")
	term.await("anchord.log", "msg=ready", 1)
	term.natsURL = regexp.MustCompile(`nats://\S+`).FindString(term.read("anchord.log"))
	trust := []string{"--relay", url, "--signer", signer}

	began := time.Now()
	// An array's requests are dated together, and so crowd a second.
	for first := 0; first < roots; first += 1000 {
		term.submit(first, min(first+1000, roots))
	}
	t.Logf("%d roots were complete after %v", roots, time.Since(began).Round(time.Millisecond))

	began = time.Now()
	listed := term.run("witness", append([]string{"list"}, trust...)...)
	if got := strings.Count(listed, "\n"); got != roots {
		t.Fatalf("%d of %d were listed", got, roots)
	}
	t.Logf("they were listed in %v", time.Since(began).Round(time.Millisecond))

	began = time.Now()
	check := append([]string{"check", "--require", "signature,signer,witnessed,history", "--timeout", limit.String()}, trust...)
	term.run("witness", append(check, "--scope", "run/0")...)
	term.write("listed.txt", listed)
	if got := strings.Count(term.run("witness", append(check, "--from", "listed.txt")...), "\n"); got != roots {
		t.Fatalf("%d of %d were checked", got, roots)
	}
	t.Logf("they were checked in %v", time.Since(began).Round(time.Millisecond))

	term.start("witness", append([]string{"watch", "--dir", "watch", "--window", "100ms"}, trust...)...)
	term.await("witness.log", "relay read to the end", 1)
	term.await("watch/archive.jsonl", `{"event":{"kind":4262`, roots)
	term.submit(roots, roots+1)
	term.await("watch/archive.jsonl", `{"event":{"kind":4262`, roots+1)
	term.await("witness.log", "observation published", 1)
	if output := term.read("witness.log"); strings.Contains(output, `"alert"`) {
		t.Errorf("the watcher raised an alert:\n%s", output)
	}
}

// submit sends one array of requests, and waits until all are complete.
func (t terminal) submit(first, end int) {
	t.Helper()
	var requests []string
	for i := first; i < end; i++ {
		root := sha256.Sum256(fmt.Append(nil, i))
		requests = append(requests, fmt.Sprintf(`{"root": "%x", "scope": "run/%d", "passport": {"construction": "rfc6962"}}`, root, i))
	}
	t.write("requests.json", "["+strings.Join(requests, ",")+"]")
	t.run("anchord", "submit", "--nats", t.natsURL, "--source", "app", "--wait", "--timeout", t.limit.String(), "requests.json")
}

func (t terminal) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), filepath.Join(t.bin, program), args...)
	cmd.Dir = t.dir
	cmd.Env = []string{"HOME=" + t.dir, "ANCHORD_NATS_LISTEN=127.0.0.1:0", "ANCHORD_HTTP_LISTEN=127.0.0.1:0"}
	return cmd
}

// run requires the exit code 0, and returns the standard output.
func (t terminal) run(program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := t.command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s\n%.3000s\n%.3000s", program, args[0], err, &stderr, out, t.read("anchord.log"))
	}
	return string(out)
}

// start runs a program until the test ends, with its output in PROGRAM.log.
func (t terminal) start(program string, args ...string) {
	t.Helper()
	out, err := os.Create(filepath.Join(t.dir, program+".log"))
	if err != nil {
		t.Fatal(err)
	}
	cmd := t.command(program, args...)
	cmd.Stdout, cmd.Stderr = out, out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		_ = out.Close()
	})
}

// await waits until a file has the text so many times.
func (t terminal) await(name, text string, times int) {
	t.Helper()
	for deadline := time.Now().Add(t.limit); strings.Count(t.read(name), text) < times; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s does not have %q %d times:\n%.3000s", name, text, times, t.read(name))
		}
	}
}

func (t terminal) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(t.dir, name)) // it may not be there yet
	return string(data)
}

func (t terminal) write(name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(t.dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}
