package health

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheWatchdogIsFedOnlyWhileThePipelineIsAlive(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "n")
	manager, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: socket})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = manager.Close() }()
	t.Setenv("NOTIFY_SOCKET", socket)
	t.Setenv("WATCHDOG_USEC", "4000")

	ctx, stop := context.WithCancel(t.Context())
	outcomes := []error{nil, errors.New("stuck"), nil}
	systemd := Systemd{Log: slog.New(slog.DiscardHandler)}
	systemd.Watchdog(ctx, func(context.Context) (err error) {
		if len(outcomes) == 0 {
			stop()
			return nil
		}
		err, outcomes = outcomes[0], outcomes[1:]
		return err
	})

	for _, want := range []string{"WATCHDOG=1", "STATUS=stalled: stuck", "WATCHDOG=1\nSTATUS=recovered"} {
		message := make([]byte, 100)
		n, err := manager.Read(message)
		if got := string(message[:n]); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
