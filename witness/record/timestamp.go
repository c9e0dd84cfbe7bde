package record

import (
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A Timestamp is an anchor's RFC 3161 token. It is empty while one is awaited.
type Timestamp struct {
	// Event carries the token, and is published beside the anchor's.
	Event *nostr.Event `json:"event,omitzero"`
	// Time is what the token states. The daemon has not judged its authority.
	Time time.Time `json:"time,omitzero"`
}

// AwaitsTimestamp reports whether the daemon has yet to get the anchor a token.
func (r Record) AwaitsTimestamp() bool {
	return r.Timestamp != nil && r.Timestamp.Event == nil && r.mayGainEvidence()
}

// mayGainEvidence reports whether the anchor is on its way to relays, or a retry could put it there.
func (r Record) mayGainEvidence() bool {
	return r.State.Open() || r.State == Failed && r.Error != nil && r.Error.Code != CodeDisplaced
}

// Evidence cites a token that has arrived.
func (t Timestamp) Evidence() Evidence {
	return Evidence{Role: Observation, Ref: "timestamp:" + t.Event.ID, Digest: digest.Sum([]byte(t.Event.Content))}
}
