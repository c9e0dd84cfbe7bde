package lifecycle

import (
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Usable refuses an anchor that authorises nothing.
func Usable(r record.Record) error {
	if r.State != record.Complete {
		return wrongState(r, "only a complete one may be used")
	}
	return nil
}

// Issue records a token. heard is what the relays answered when they were asked
// afresh for ev, which began while the anchor was complete since use.CompleteSince.
func Issue(prev record.Record, ev *nostr.Event, use record.Use, heard []record.Relay, now time.Time) (*record.Record, error) {
	if err := Usable(prev); err != nil {
		return nil, err
	}
	if prev.CompleteSince != use.CompleteSince {
		return nil, record.Errorf(record.CodeNotFresh, "the anchor fell below its quorum while the relays were read; ask again")
	}
	if n := prev.Policy.Serving(heard); n < prev.Policy.Quorum {
		return nil, record.Errorf(record.CodeNotFresh, "%d of the relays served the event just now, and the quorum is %d", n, prev.Policy.Quorum)
	}
	next := settle(after(prev, now))
	for _, r := range heard {
		if r.Status == record.Served && prev.Policy.Names(r.URL) {
			seen := record.Sighting{URL: r.URL, ServedAt: r.ServedAt.UTC()}
			use.Sightings, next.Evidence = append(use.Sightings, seen), append(next.Evidence, seen.Evidence(ev))
		}
	}
	next.Use = &use
	return next, nil
}

// Redeem spends the token that grant issued. The caller has checked that no
// record up to prev redeems one for this execution.
func Redeem(prev, grant record.Stored, execution string, now time.Time) (*record.Record, error) {
	use := *grant.Use
	switch {
	case use.ExecutionID != execution:
		return nil, record.Errorf(record.CodeWrongExecution, "the token was issued for another execution")
	case prev.State != record.Complete:
		return nil, record.Errorf(record.CodeTokenStale, "the anchor has become %s since the token was issued", prev.State)
	case prev.CompleteSince != use.CompleteSince:
		return nil, record.Errorf(record.CodeTokenStale, "the anchor has been below its quorum since the token was issued; ask for another")
	case !now.Before(use.ExpiresAt):
		return nil, record.Errorf(record.CodeTokenExpired, "the token expired at %s; ask for another", use.ExpiresAt.Format(time.RFC3339))
	case now.Before(grant.At.Add(-clockSlack)):
		return nil, record.Errorf(record.CodeTokenExpired, "the clock has gone back, so the token's age is unknown; ask for another")
	}
	use.Sightings, use.Redeemed = nil, true
	next := settle(after(prev.Record, now))
	next.Use, next.Evidence = &use, append(next.Evidence, grant.Cite(record.Authorization), prev.Cite(record.Freshness))
	return next, nil
}

// Finish records that an execution is done. It changes nothing else, so it may follow
// any state, except that nothing may come between the records of a cancellation.
func Finish(prev record.Record, redemption record.Stored, done record.Done, now time.Time) (*record.Record, error) {
	if prev.State == record.Cancelling {
		return nil, ErrCancelling
	}
	next := after(prev, now)
	if prev.State.Open() {
		settle(next)
	}
	// The citation of an earlier execution's redemption is not carried along.
	next.Evidence = slices.DeleteFunc(next.Evidence, func(e record.Evidence) bool {
		id, _, _ := e.Record()
		return prev.Done != nil && id == prev.AnchorID && e.Role == record.Authorization
	})
	next.Evidence = append(next.Evidence, redemption.Cite(record.Authorization))
	next.Done = &done
	return next, nil
}

// clockSlack is how far the clocks of two daemons may differ.
const clockSlack = 2 * time.Second
