package evidence

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/observation"
	"github.com/nostranchor/nostr-anchor/witness/ots"
)

// An Event is a Nostr event, and what can be read of it.
type Event struct {
	*nostr.Event
	// Claim and AnchorID are set if it is a well-formed anchor.
	Claim    *anchor.Claim
	AnchorID *anchor.ID
	// Member is set if Claim is a member of a batch. The event is then Batch's.
	Member *Member
	Batch  *Event
	// Observed is what it states, if it is a well-formed observation.
	Observed []observation.Observed
	// Bitcoin is set if it carries a well-formed OpenTimestamps proof.
	Bitcoin *BitcoinProof
	// Malformed says why an event of one of those three kinds cannot be read.
	Malformed error
}

// Read reads an event's content. It checks neither the id nor the signature.
func Read(ev *nostr.Event) *Event {
	e := &Event{Event: ev}
	switch ev.Kind {
	case observation.Kind:
		e.Observed, e.Malformed = observation.Read(ev)
	case ots.Kind:
		e.Bitcoin, e.Malformed = readBitcoinProof(ev)
	case anchor.Kind:
		claim, err := anchor.ReadEvent(ev)
		if err != nil {
			e.Malformed = err
			break
		}
		e.Claim = &claim
		e.AnchorID = new(anchor.IDOf(ev))
	}
	return e
}

// Date is when the signer says that the event was signed.
func (e *Event) Date() time.Time { return DateOf(e.Event) }

// maxSeconds is the end of the year 9999. A far larger date would wrap round into the past.
const maxSeconds = 253402300799

// DateOf is [Event.Date] for an event that has not been read.
func DateOf(ev *nostr.Event) time.Time {
	return min(max(ev.CreatedAt, -maxSeconds), maxSeconds).Time().UTC()
}

// Compare orders events oldest first. It looks at signatures too, since one id
// can have several, and evidence of time covers only one. A batch comes before
// its members.
func Compare(a, b *Event) int {
	if a.CreatedAt != b.CreatedAt {
		return cmp.Compare(a.CreatedAt, b.CreatedAt)
	}
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Sig, b.Sig), bytes.Compare(a.memberID(), b.memberID()))
}

func (e *Event) memberID() []byte {
	if e.Member == nil {
		return nil
	}
	return e.Member.ID[:]
}

// Sorted puts the events in order and removes repeats, so that nothing can
// depend on the order in which they arrived. It reuses the slice.
func Sorted(events []*Event) []*Event {
	slices.SortFunc(events, Compare)
	return slices.CompactFunc(events, func(a, b *Event) bool { return Compare(a, b) == 0 })
}
