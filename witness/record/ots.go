package record

import (
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// An OTS is an anchor's OpenTimestamps proof. It is empty until a calendar has
// answered, then pending until a calendar names a Bitcoin block, and then finished.
type OTS struct {
	// Window is the digest that calendars were given, which other anchors may share.
	Window      digest.Digest `json:"window,omitzero"`
	SubmittedAt time.Time     `json:"submitted_at,omitzero"`
	// Pending is the .ots file, for as long as it leads to no block.
	Pending []byte `json:"pending,omitzero"`

	// Event carries the finished proof, and is published beside the anchor's.
	Event *nostr.Event `json:"event,omitzero"`
	// Height is the lowest block that it names. The daemon has not seen that block.
	Height uint32 `json:"height,omitzero"`
}

// AwaitsCalendar reports whether the daemon has yet to give the anchor to a calendar.
func (r Record) AwaitsCalendar() bool {
	return r.OTS != nil && r.OTS.Pending == nil && r.OTS.Event == nil && r.mayGainEvidence()
}

// AwaitsBlock reports whether the daemon has yet to finish the anchor's pending proof.
func (r Record) AwaitsBlock() bool {
	return r.OTS != nil && r.OTS.Pending != nil && r.mayGainEvidence()
}
