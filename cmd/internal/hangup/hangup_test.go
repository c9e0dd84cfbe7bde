package hangup

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// asDaemon makes this program get a SIGHUP before it has asked for the signal.
const asDaemon = "NOSTR_ANCHOR_TEST_HANGUP"

func TestMain(m *testing.M) {
	if os.Getenv(asDaemon) == "" {
		m.Run()
	} else if syscall.Kill(os.Getpid(), syscall.SIGHUP) == nil {
		<-signals
	}
}

func TestOnlyTheDaemonOutlivesAnEarlySIGHUP(t *testing.T) {
	for command, want := range map[string]string{"run": "exit status 0", "follow": "signal: hangup"} {
		// The shell's own SIGHUP may be ignored, which a program would inherit.
		program := exec.CommandContext(t.Context(), "env", "--default-signal=HUP", asDaemon+"=1", os.Args[0], command)
		_ = program.Run()
		if got := program.ProcessState.String(); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}
