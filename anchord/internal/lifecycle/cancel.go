package lifecycle

import (
	"time"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A cancellation is three records: its acceptance, the drain's outcome, and the
// end, which cites those two. Each follows from the last alone, so any daemon
// can finish what another began.

// Cancel accepts a cancellation.
func Cancel(prev record.Record, reason string, call record.Evidence, now time.Time) (*record.Record, error) {
	switch {
	case prev.Cancellation != nil:
		return nil, nil
	case prev.Batch != nil || prev.Source == record.BatchSource:
		return nil, wrongState(prev, "one event carries a whole batch, so neither it nor a member can be cancelled; supersede the member instead")
	case prev.State == record.Complete:
		return nil, wrongState(prev, "an event cannot be recalled, so supersede it and then retire it")
	case !prev.State.Open():
		return nil, wrongState(prev, "nothing is being sent")
	}
	next := after(prev, now)
	next.State, next.Error = record.Cancelling, nil
	next.Cancellation, next.Evidence = &record.Cancellation{Reason: reason}, []record.Evidence{call}
	return next, nil
}

// Drain records what had escaped, given the relays' last answers.
func Drain(prev record.Stored, heard []record.Relay, now time.Time) *record.Record {
	if prev.State != record.Cancelling || prev.Cancellation.Drain != nil {
		return nil
	}
	next := after(prev.Record, now)
	hear(next, heard)
	next.Cancellation = &record.Cancellation{Reason: prev.Cancellation.Reason, Drain: new(next.Escaped())}
	return citeAcceptance(next, prev)
}

// EndCancellation follows the record of the drain.
func EndCancellation(drained record.Stored, now time.Time) *record.Record {
	if drained.State != record.Cancelling || drained.Cancellation.Drain == nil {
		return nil
	}
	next := after(drained.Record, now)
	next.State, next.Evidence = record.Cancelled, []record.Evidence{acceptance(drained), drained.Cite(record.Settlement)}
	return next
}

func citeAcceptance(next *record.Record, prev record.Stored) *record.Record {
	next.Evidence = append([]record.Evidence{acceptance(prev)}, citeRelays(next)...)
	return next
}

// acceptance cites the record that accepted the cancellation: the one that r
// cites, or else r itself.
func acceptance(r record.Stored) record.Evidence {
	for _, e := range r.Evidence {
		if _, _, ok := e.Record(); ok {
			return e
		}
	}
	return r.Cite(record.Authorization)
}
