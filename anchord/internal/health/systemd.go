package health

import (
	"context"
	"log/slog"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Systemd talks to the service manager. A nil one says nothing.
type Systemd struct{ Log *slog.Logger }

func (s *Systemd) notify(state string) {
	if s == nil {
		return
	}
	if _, err := daemon.SdNotify(false, state); err != nil {
		s.Log.Warn("systemd was not notified", "err", err)
	}
}

// statusLine escapes the text, since a new line would begin another assignment.
func statusLine(status string) string { return "STATUS=" + text.Escape(status) }

// Ready ends a start or a reload. systemctl status shows the text.
func (s *Systemd) Ready(status string) { s.notify(daemon.SdNotifyReady + "\n" + statusLine(status)) }

// Reloading begins a reload.
func (s *Systemd) Reloading() { s.notify(daemon.SdNotifyReloading) }

// Stopping begins a stop.
func (s *Systemd) Stopping() { s.notify(daemon.SdNotifyStopping) }

// Watchdog feeds systemd's watchdog, if there is one, each time that alive
// succeeds, until ctx ends.
func (s *Systemd) Watchdog(ctx context.Context, alive func(context.Context) error) {
	if s == nil {
		return
	}
	limit, err := daemon.SdWatchdogEnabled(false)
	if err != nil {
		s.Log.Warn("the watchdog is not fed", "err", err)
	}
	// A quarter, so that one slow check does not end the daemon.
	for stalled := false; limit > 0 && pause.For(ctx, limit/4); {
		checking, cancel := context.WithTimeout(ctx, limit/4)
		err := alive(checking)
		cancel()
		switch {
		case ctx.Err() != nil:
		case err != nil:
			s.Log.Warn("the pipeline is stalled, so the watchdog is not fed", "err", err)
			s.notify(statusLine("stalled: " + err.Error()))
		case stalled:
			s.notify(daemon.SdNotifyWatchdog + "\n" + statusLine("recovered from a stall"))
		default:
			s.notify(daemon.SdNotifyWatchdog)
		}
		stalled = err != nil
	}
}
