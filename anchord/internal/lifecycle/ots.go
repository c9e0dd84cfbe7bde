package lifecycle

import (
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Neither of these records cites its proof as evidence. The proof is in the record and
// changes no state, and a released audit fails a citation that it cannot recompute.

// KeepPendingProof stores a pending proof, unless another came first.
func KeepPendingProof(prev record.Record, pending record.OTS, now time.Time) *record.Record {
	if !prev.AwaitsCalendar() {
		return nil
	}
	next := settle(after(prev, now))
	next.OTS = &pending
	return next
}

// FinishProof puts the event of a finished proof in place of the pending one, unless
// another came first.
func FinishProof(prev record.Record, carrier *nostr.Event, height uint32, now time.Time) *record.Record {
	if !prev.AwaitsBlock() {
		return nil
	}
	next := settle(after(prev, now))
	next.OTS = &record.OTS{Window: prev.OTS.Window, SubmittedAt: prev.OTS.SubmittedAt, Event: carrier, Height: height}
	return next
}
