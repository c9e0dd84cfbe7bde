package lifecycle

import (
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Stamp stores a token, unless another came first.
func Stamp(prev record.Record, token record.Timestamp, now time.Time) *record.Record {
	if !prev.AwaitsTimestamp() {
		return nil
	}
	next := settle(after(prev, now))
	next.Timestamp, next.Evidence = &token, append(next.Evidence, token.Evidence())
	return next
}

// TimeEvidence is an event that dates an anchor, and is delivered after it.
type TimeEvidence struct {
	// Name is what the log calls this kind.
	Name  string
	Event *nostr.Event
	// Result returns the news that the relay has served or refused the event.
	Result func(record.RelayStatus) record.Relay
}

// OwedEvidence lists what a relay that serves the anchor has yet to serve or refuse.
func OwedEvidence(r record.Record, relay record.Relay) (owed []TimeEvidence) {
	if relay.Status != record.Served || !r.State.Open() || r.Batch != nil || !r.Policy.Names(relay.URL) {
		return nil
	}
	if r.Timestamp != nil && r.Timestamp.Event != nil && relay.TimestampStatus == "" {
		owed = append(owed, TimeEvidence{
			Name:  "time-stamp",
			Event: r.Timestamp.Event,
			Result: func(status record.RelayStatus) record.Relay {
				return record.Relay{URL: relay.URL, TimestampStatus: status}
			},
		})
	}
	return owed
}
