package doctor

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

const (
	calendarsSubject = "calendars"
	// longPending is how long a proof may be pending before that is a problem.
	longPending = 48 * time.Hour

	calendarAdvice = "check ots.calendars and the network, or name another calendar and restart; " +
		"anchors complete meanwhile, and one calendar that works is enough for a proof"
)

// calendars submits nothing, since a calendar keeps every digest for good.
func (e Exam) calendars(ctx context.Context) []Finding {
	ctx, cancel := context.WithTimeout(ctx, authorityTimeout)
	defer cancel()
	allowed := e.Config.OTS.Allowed()
	failures := make([]error, len(allowed))
	var wg sync.WaitGroup
	for i, address := range allowed {
		wg.Go(func() { failures[i] = reach(ctx, address.Secret()) })
	}
	wg.Wait()

	c := chart{subject: calendarsSubject}
	for i, address := range allowed {
		if failures[i] != nil {
			c.note(Fail, fmt.Sprintf("%s is unavailable: %v", address, failures[i]), calendarAdvice)
		} else {
			c.pass("%s is reachable; no digest was sent to it", address)
		}
	}
	return c.findings
}

// bitcoinProofs reports what the running daemon has met with its calendars.
func bitcoinProofs(running *overview.Figures, a overview.Attester) []Finding {
	c := chart{subject: calendarsSubject}
	for _, calendar := range a.Bitcoin.Calendars {
		if calendar.Trouble != "" {
			c.note(Warn, fmt.Sprintf("the daemon asked %s, and %s", calendar.URL, calendar.Trouble), calendarAdvice)
		}
	}
	if a.Trouble != "" {
		c.note(Fail, fmt.Sprintf("anchors that await a calendar: %d, the oldest for %s; %s", a.Waiting, running.Age(a.WaitingSince), a.Trouble), calendarAdvice)
	}
	if named := a.Bitcoin.NotAllowed; named != "" {
		c.note(Warn, fmt.Sprintf("a pending proof names the calendar %s, which is not allowed and is never asked", text.Quote(named)),
			"if you know that calendar, add it to ots.upgrade_from and restart")
	}
	if a.Bitcoin.Pending > 0 && running.At.Sub(a.Bitcoin.PendingSince) > longPending {
		c.note(Warn, fmt.Sprintf("proofs that await a block: %d, the oldest for %s", a.Bitcoin.Pending, running.Age(a.Bitcoin.PendingSince)),
			"keep the calendars that they name in ots.calendars or ots.upgrade_from, and use more than one; the daemon goes on asking")
	}
	return c.findings
}
