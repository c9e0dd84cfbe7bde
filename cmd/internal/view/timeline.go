package view

import (
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Instant writes a time to the millisecond.
func Instant(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// Speaker names who makes a statement about time.
func Speaker(m witness.Moment) string {
	switch m.Source {
	case witness.SaidByWatcher:
		return "watcher " + text.Clip(m.Who, 12)
	case witness.SaidByAuthority:
		return strings.TrimSpace("authority " + text.Clip(strings.TrimPrefix(m.Who, "CN="), 14))
	case witness.SeenByUs:
		return "this check"
	default:
		return string(m.Source)
	}
}

// Said returns a statement about time, and whether it counts.
func Said(m witness.Moment) string {
	said := m.Says
	if m.Relay != "" {
		said = strings.Replace(said, "the relay", m.Relay, 1)
	}
	switch {
	case m.Trusted:
		return said + " (independent, and trusted)"
	case m.Refused != "":
		return said + " (not counted: " + m.Refused + ")"
	default:
		return said
	}
}

func timeline(moments []witness.Moment) {
	rows("Timeline", moments, func(m witness.Moment) bool { return m.Trusted }, func(m witness.Moment) {
		at := ""
		if !m.At.IsZero() {
			at = Instant(m.At)
		}
		line("  %-24s  %s: %s", at, Speaker(m), Said(m))
	})
}
