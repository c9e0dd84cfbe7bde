package doctor

import (
	"fmt"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

// rates holds the last hour's events against each relay's configured rate.
func (e Exam) rates(running *overview.Figures) []Finding {
	c, paced := chart{subject: "rates"}, false
	for _, r := range e.Config.Relays {
		if r.Rate.Gap == 0 {
			continue
		}
		if paced = true; running == nil {
			c.note(Unknown, "no daemon answers, so there is no intake to hold against the relays' rates", "run this again once it takes roots")
			break
		}
		if allowed := time.Hour.Seconds() / r.Rate.Gap.Seconds(); float64(running.EventsLastHour) > allowed {
			c.note(Warn, fmt.Sprintf("the last hour brought %d events, and the rate of %s allows %.0f", running.EventsLastHour, r.URL, allowed), e.relief(r.Rate.Gap))
		}
	}
	for i := 0; running != nil && i < len(running.Relays); i++ {
		if r := running.Relays[i]; r.Throttled && r.Backlog > 0 {
			c.note(Warn, fmt.Sprintf("%s has made the daemon slow down, and is owed %d events", r.URL, r.Backlog), "set its rate to what it allows, and batch.window to fit")
		}
	}
	if paced && len(c.findings) == 0 {
		c.pass("the last hour brought %d events, which is within every relay's rate", running.EventsLastHour)
	}
	return c.findings
}

// relief says how to fit under a relay's gap between events.
func (e Exam) relief(gap time.Duration) string {
	// Each kind of evidence of time adds an event to each window's own.
	oneEvent := gap
	if e.Config.TSA.URL.Secret() != "" {
		gap += oneEvent
	}
	if len(e.Config.OTS.Calendars) > 0 {
		gap += oneEvent
	}
	// Half as much again leaves room for checkpoints and resends.
	window := (gap + gap/2).Truncate(time.Second) + time.Second
	if window > config.MaxWindow {
		return "raise its rate if it allows that, or replace it; no batch.window is long enough"
	}
	return fmt.Sprintf("raise its rate if it allows that, or set batch.window to %q, so that many roots share an event", window)
}
