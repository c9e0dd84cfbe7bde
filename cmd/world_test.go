package cmd_test

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nbd-wtf/go-nostr"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/nostranchor/nostr-anchor/relay/localrelay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

// patience bounds every wait. It is reached only when a test fails.
const patience = 2 * time.Minute

// A world is the servers and background programs of one script.
type world struct {
	t        *testing.T
	relays   map[string]*localrelay.Relay
	programs map[string]*exec.Cmd
	bitcoin  bitcoinWorld
}

type worldKey struct{}

func newWorld(t *testing.T) *world {
	t.Helper()
	return &world{t: t, relays: map[string]*localrelay.Relay{}, programs: map[string]*exec.Cmd{}}
}

func worldOf(ts *testscript.TestScript) *world {
	w, _ := ts.Value(worldKey{}).(*world)
	return w
}

// relay NAME up|down|refusing [TEXT] starts a relay, or switches one on or off, and
// puts its URL in $NAME.
func relayCommand(ts *testscript.TestScript, _ bool, args []string) {
	w, name := worldOf(ts), args[0]
	if args[1] == "refusing" {
		rude := cmp.Or(strings.Join(args[2:], " "), "blocked: \x1b]0;owned\a\x1b[2J\nfake line")
		ts.Setenv(name, relaytest.Scripted(w.t, relaytest.Script{
			OnEvent: func(c *relaytest.Conn, ev *nostr.Event) { c.Send("OK", ev.ID, false, rude) },
			OnReq:   func(c *relaytest.Conn, sub string, _ nostr.Filter) { c.Send("CLOSED", sub, rude) },
		}).URL())
		return
	}
	if w.relays[name] == nil {
		w.relays[name] = relaytest.Khatru(w.t)
	}
	w.relays[name].SetOnline(args[1] == "up")
	ts.Setenv(name, w.relays[name].URL())
}

// authority NAME FILE starts a time-stamp authority, and puts its URL in $NAME
// and its root in the file.
func authority(ts *testscript.TestScript, _ bool, args []string) {
	a := stamptest.New(worldOf(ts).t)
	ts.Setenv(args[0], a.URL)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), a.RootPEM(), 0o600))
}

var passwordVariable = regexp.MustCompile(`\$\w+_PASSWORD`)

// nats-server NAME [FILE] starts a server with JetStream, and puts its URL in $NAME.
// In its configuration file, each password is "sesame".
func natsServer(ts *testscript.TestScript, _ bool, args []string) {
	opts := new(server.Options)
	if len(args) > 1 {
		ts.Check(opts.ProcessConfigString(passwordVariable.ReplaceAllString(ts.ReadFile(args[1]), "sesame")))
	}
	opts.Host, opts.Port = "127.0.0.1", server.RANDOM_PORT
	opts.JetStream, opts.StoreDir = true, ts.MkAbs("nats")
	opts.NoSigs = true
	s, err := server.NewServer(opts)
	ts.Check(err)
	s.Start()
	ts.Defer(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(patience) {
		ts.Fatalf("the NATS server did not start")
	}
	ts.Setenv(args[0], s.ClientURL())
}

// start NAME PROGRAM [ARG...] runs a program in the background, with its output
// in NAME.log. Unlike "exec &", that can be read while it runs.
func start(ts *testscript.TestScript, _ bool, args []string) {
	w := worldOf(ts)
	out, err := os.Create(ts.MkAbs(args[0] + ".log"))
	ts.Check(err)
	bin, _, _ := strings.Cut(ts.Getenv("PATH"), string(os.PathListSeparator))
	program, err := exec.LookPath(bin + "/" + args[1])
	if err != nil {
		program = args[1] // someone else's
	}
	cmd := exec.CommandContext(w.t.Context(), program, args[2:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), out, out
	for _, name := range []string{"PATH", "NATS_URL", "CREDENTIALS_DIRECTORY", "HOME", "TMPDIR", "GORACE", "ANCHORD_NATS_LISTEN", "ANCHORD_HTTP_LISTEN", "ANCHORD_LOCAL_RELAY_LISTEN", "ANCHORD_NATS_URL", "ANCHORD_TSA_URL", "ANCHORD_OTS_CALENDARS"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	ts.Check(errors.Join(cmd.Start(), out.Close()))
	w.programs[args[0]] = cmd
	ts.Defer(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

// await FILE PATTERN [VARIABLE...] waits until the file matches, and puts the
// pattern's groups in the variables.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[1])
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if groups := pattern.FindStringSubmatch(ts.ReadFile(args[0])); groups != nil {
			for i, name := range args[2:] {
				ts.Setenv(name, groups[i+1])
			}
			return
		}
	}
	ts.Fatalf("no match in:\n%s", ts.ReadFile(args[0]))
}

// signal NAME TERM|KILL CODE ends a started program and requires that exit code.
// signal NAME HUP leaves it running.
func signal(ts *testscript.TestScript, _ bool, args []string) {
	cmd := worldOf(ts).programs[args[0]]
	if args[1] == "HUP" {
		ts.Check(cmd.Process.Signal(syscall.SIGHUP))
		return
	}
	ts.Check(cmd.Process.Signal(map[string]os.Signal{"TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}[args[1]]))
	err := cmd.Wait()
	ts.Logf("%s", ts.ReadFile(args[0]+".log"))
	expectCode(ts, args[2], err)
}
