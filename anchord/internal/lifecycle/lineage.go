package lifecycle

import (
	"errors"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// ErrCancelling is no refusal: the act is allowed once the cancellation ends.
var ErrCancelling = errors.New("the anchor is being cancelled")

// Supersede notes a successor on prev. If that replaces another, ended is the
// record that shows the other to be over.
func Supersede(prev record.Record, successor anchor.ID, ended *record.Stored, now time.Time) (*record.Record, error) {
	if prev.State == record.Cancelling {
		return nil, ErrCancelling // nothing may come between a drain and its end
	}
	next := after(prev, now)
	if next.Successor = &successor; prev.State.Open() {
		settle(next)
	}
	if ended != nil {
		next.Evidence = append(next.Evidence, ended.Cite(record.Settlement))
	}
	return next, nil
}

// Displace makes a failure final, so that a retry cannot bring the anchor back
// beside the successor that takes its place. It leaves any other anchor alone.
func Displace(prev record.Record, request record.Evidence, now time.Time) *record.Record {
	if prev.State != record.Failed || displaced(prev) {
		return nil
	}
	next := after(prev, now)
	next.Error = record.Errorf(record.CodeDisplaced, "every relay refused the event, and another claim has taken its place as a successor")
	next.Evidence = append(citeRelays(next), request)
	return next
}

func displaced(r record.Record) bool { return r.Error != nil && r.Error.Code == record.CodeDisplaced }

// Ended reports whether an anchor is over for good without having taken over
// from its predecessor.
func Ended(r record.Record) bool { return r.Cancellation != nil || displaced(r) }

// Retire ends prev in favour of its successor. line holds the latest records of
// its successors in turn, up to the first that is not itself retired.
func Retire(prev record.Record, line []record.Stored, call record.Evidence, now time.Time) (*record.Record, error) {
	switch {
	case prev.State == record.Retired:
		return nil, nil
	case prev.State.Open() && prev.State != record.Complete:
		return nil, wrongState(prev, "only a complete one is retired, so cancel it instead")
	case prev.State != record.Complete:
		return nil, wrongState(prev, "only a complete one is retired")
	case len(line) == 0:
		return nil, record.Errorf(record.CodeWrongState, "the anchor has no successor; first submit a claim that supersedes it")
	}
	if heir := line[len(line)-1]; heir.State != record.Complete {
		return nil, record.Errorf(record.CodeWrongState, "its successor %s is %s, and must be complete", heir.AnchorID, heir.State)
	}
	next := after(prev, now)
	next.State, next.CompleteSince, next.Evidence = record.Retired, 0, []record.Evidence{call}
	for _, successor := range line {
		next.Evidence = append(next.Evidence, successor.Cite(record.Settlement))
	}
	return next, nil
}
