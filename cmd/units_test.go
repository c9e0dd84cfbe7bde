//go:build linux

package cmd_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

// A service runs a program as its shipped unit says, with /etc and /var/lib moved
// to a folder of the test's. It applies none of the unit's sandbox.
type service struct {
	*testing.T
	options []*unit.UnitOption
	root    string
	paths   *strings.Replacer
	// variables stands in for the unit's EnvironmentFile.
	variables *strings.Replacer
}

func newService(t *testing.T, name, bin string) *service {
	t.Helper()
	s := &service{T: t, root: t.TempDir(), variables: strings.NewReplacer()}
	text, err := os.ReadFile(filepath.Join("../systemd", name))
	s.check(err)
	s.options, err = unit.DeserializeOptions(strings.NewReader(string(text)))
	s.check(err)
	s.paths = strings.NewReplacer(
		"/usr/bin", bin, "/etc", s.root+"/etc", "%d", s.root+"/credentials",
		"%S", s.root+"/state", "${STATE_DIRECTORY}", s.root+"/state",
	)
	return s
}

func (s *service) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// words returns the words of every line that sets the option.
func (s *service) words(name string) (words []string) {
	for _, option := range s.options {
		if option.Name == name {
			words = append(words, strings.Fields(s.variables.Replace(s.paths.Replace(option.Value)))...)
		}
	}
	return words
}

func (s *service) write(name, content string) {
	s.Helper()
	name = filepath.Join(s.root, name)
	s.check(os.MkdirAll(filepath.Dir(name), 0o700))
	s.check(os.WriteFile(name, []byte(content), 0o600))
}

// run starts the program, sends the signal once its log has the text, and returns
// how it ended and what it logged.
func (s *service) run(ready string, signal syscall.Signal) (syscall.WaitStatus, string) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	defer cancel()
	// The shell turns into the program, with no core dump as the unit demands.
	script := fmt.Sprintf(`ulimit -c %s && exec "$@"`, strings.Join(s.words("LimitCORE"), ""))
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", script, "sh"}, s.words("ExecStart")...)...)
	cmd.Env = append(s.words("Environment"), "ANCHORD_NATS_LISTEN=127.0.0.1:0", "ANCHORD_HTTP_LISTEN=127.0.0.1:0")
	cmd.Dir = s.root
	for _, dir := range s.words("WorkingDirectory") {
		cmd.Dir = strings.TrimPrefix(dir, "-")
	}
	for _, input := range s.words("StandardInput") {
		f, err := os.Open(strings.TrimPrefix(input, "file:"))
		s.check(err)
		s.Cleanup(func() { _ = f.Close() })
		cmd.Stdin = f
	}
	stderr, err := cmd.StderrPipe()
	s.check(err)
	s.check(cmd.Start())

	var logged strings.Builder
	lines := bufio.NewScanner(io.TeeReader(stderr, &logged))
	for lines.Scan() {
		if strings.Contains(lines.Text(), ready) {
			s.check(cmd.Process.Signal(signal))
		}
	}
	_ = cmd.Wait() // the status is the answer
	s.check(ctx.Err())
	return cmd.ProcessState.Sys().(syscall.WaitStatus), logged.String()
}

// restarts applies the rule of Restart=on-failure in systemd.service(5).
func (s *service) restarts(status syscall.WaitStatus) bool {
	if !slices.Equal(s.words("Restart"), []string{"on-failure"}) {
		s.Fatal("the unit has another Restart than the test knows")
	}
	if status.Signaled() {
		clean := []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE}
		return !slices.Contains(clean, status.Signal())
	}
	return status.ExitStatus() != 0 && !slices.Contains(s.words("RestartPreventExitStatus"), strconv.Itoa(status.ExitStatus()))
}

// testEndings holds each way to end to the unit's rule for restarts.
func (s *service) testEndings(ready, config string) {
	for _, c := range []struct {
		signal   syscall.Signal
		logs     string
		restarts bool
	}{
		{syscall.SIGUSR1, "panic: a bug", true},
		{syscall.SIGABRT, "SIGABRT", true}, // as the watchdog sends
		{syscall.SIGTERM, ready, false},
	} {
		status, logged := s.run(ready, c.signal)
		if s.restarts(status) != c.restarts || status.CoreDump() && dumpsToFiles() || !strings.Contains(logged, c.logs) {
			s.Errorf("after %v, the wait status is %#x:\n%.2000s", c.signal, int(status), logged)
		}
	}

	s.write(config, "no_such_key = 1")
	status, logged := s.run(ready, syscall.SIGTERM)
	if status.ExitStatus() != 2 || s.restarts(status) || !strings.Contains(logged, "no_such_key") {
		s.Errorf("with a bad %s, the wait status is %#x:\n%s", config, int(status), logged)
	}
}

// dumpsToFiles is false if the kernel hands dumps to a program. It then reports
// one whatever the limit, and leaves the limit to that program.
func dumpsToFiles() bool {
	pattern, err := os.ReadFile("/proc/sys/kernel/core_pattern")
	return err == nil && !strings.ContainsAny(string(pattern), "|@")
}

const panicOnSignal = `package cli

import (
	"os"
	"os/signal"
	"syscall"
)

func init() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	go func() {
		<-signals
		panic("a bug")
	}()
}
`

// buildWithBug builds the programs with one more file, which makes them panic on SIGUSR1.
func buildWithBug(t *testing.T) (bin string) {
	t.Helper()
	s := &service{T: t, root: t.TempDir()}
	added, err := filepath.Abs("internal/cli/bug.go")
	s.check(err)
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{added: s.root + "/bug.go"}})
	s.check(err)
	s.write("bug.go", panicOnSignal)
	s.write("overlay.json", string(overlay))
	out, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", s.root+"/overlay.json", "-o", s.root, "./anchord", "./witness").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return s.root
}

// examplePolicy returns the shipped policy with its tsa_roots in force, and with
// relays on loopback.
func examplePolicy(t *testing.T) string {
	t.Helper()
	example, err := os.ReadFile("../configs/policy.toml")
	if err != nil {
		t.Fatal(err)
	}
	policy := regexp.MustCompile(`(?m)^# (\[time\]|tsa_roots )`).ReplaceAllString(string(example), "$1")
	if !strings.Contains(policy, "\ntsa_roots ") {
		t.Fatal("the example names no tsa_roots")
	}
	return regexp.MustCompile(`wss://[^"]+`).ReplaceAllStringFunc(policy, func(string) string {
		return relaytest.Scripted(t, relaytest.Script{}).URL()
	})
}

func TestUnitsRestartAfterACrashAndNotAfterBadSettings(t *testing.T) {
	bin := buildWithBug(t)
	t.Run("anchord", func(t *testing.T) {
		s := newService(t, "anchord.service", bin)
		s.write("credentials/key", strings.Repeat("01", 32))
		s.write("etc/anchord/anchord.toml", fmt.Sprintf("[[relays]]\nurl = %q", relaytest.Scripted(t, relaytest.Script{}).URL()))
		s.testEndings("msg=ready", "etc/anchord/anchord.toml")
	})
	t.Run("tail", func(t *testing.T) {
		s := newService(t, "anchord-tail@.service", bin)
		s.write("audit.log", "one\n")
		s.variables = strings.NewReplacer("${LOG}", "audit.log", "$OPTIONS", "--series audit --config tail.toml")
		s.write("tail.toml", "nats.url = 'nats://127.0.0.1:1'")
		s.testEndings("msg=following", "tail.toml")

		s.write("tail.toml", "nats.url = 'nats://127.0.0.1:1'")
		s.run("the head at 1 leaves is kept", syscall.SIGTERM)
		s.write("audit.log", "two\n")
		status, logged := s.run("will try again", syscall.SIGTERM)
		if status.ExitStatus() != 1 || s.restarts(status) || !strings.Contains(logged, "rewritten") {
			s.Errorf("after a rewrite, the wait status is %#x:\n%s", int(status), logged)
		}
	})
	t.Run("watcher", func(t *testing.T) {
		s := newService(t, "witness-watch.service", bin)
		s.write("etc/witness/policy.toml", examplePolicy(t))
		s.write("etc/witness/tsa-roots.pem", string(stamptest.New(t).RootPEM()))
		s.testEndings("msg=watching", "etc/witness/policy.toml")
	})
}
