package doctor

import (
	"fmt"
	"time"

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
			// With time-stamps, each window makes two events.
			c.note(Warn, fmt.Sprintf("the last hour brought %d events, and the rate of %s allows %.0f", running.EventsLastHour, r.URL, allowed),
				fmt.Sprintf("raise its rate if it allows that, or set batch.window to twice its gap of %s, so that many roots share an event", r.Rate.Gap))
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
