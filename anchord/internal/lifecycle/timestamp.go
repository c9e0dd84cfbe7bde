package lifecycle

import (
	"cmp"
	"slices"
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
	if r.OTS != nil && r.OTS.Event != nil && relay.OTSStatus == "" {
		owed = append(owed, TimeEvidence{
			Name:  "Bitcoin proof",
			Event: r.OTS.Event,
			Result: func(status record.RelayStatus) record.Relay {
				return record.Relay{URL: relay.URL, OTSStatus: status}
			},
		})
	}
	return owed
}

// evidenceStatuses returns where a relay's status is kept for each kind of evidence of time.
func evidenceStatuses(r *record.Relay) []*record.RelayStatus {
	return []*record.RelayStatus{&r.TimestampStatus, &r.OTSStatus}
}

// RefusedEvidence reports whether a relay has refused any evidence of time.
func RefusedEvidence(r record.Relay) bool {
	return slices.ContainsFunc(evidenceStatuses(&r), func(status *record.RelayStatus) bool { return *status == record.Refused })
}

func sameEvidenceStatuses(a, b record.Relay) bool {
	return slices.EqualFunc(evidenceStatuses(&a), evidenceStatuses(&b), func(x, y *record.RelayStatus) bool { return *x == *y })
}

// hearOfEvidence keeps the first status that is heard for each kind.
func hearOfEvidence(r *record.Relay, news record.Relay) {
	heard := evidenceStatuses(&news)
	for i, status := range evidenceStatuses(r) {
		*status = cmp.Or(*status, *heard[i])
	}
}

// oweEvidenceAgain clears each status that is among the given ones.
func oweEvidenceAgain(r *record.Relay, cleared ...record.RelayStatus) {
	for _, status := range evidenceStatuses(r) {
		if slices.Contains(cleared, *status) {
			*status = ""
		}
	}
}
