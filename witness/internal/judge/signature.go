package judge

import (
	"cmp"
	"fmt"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

// signature answers whether the event is well formed, with the right id,
// signature and tags.
func (c *check) signature() Finding {
	switch {
	case c.event == nil:
		return c.noOneEvent()
	case c.signatureFault != nil:
		return finding(Fail, "This is not a soundly signed anchor: %v.", c.signatureFault)
	case c.member != nil:
		return finding(Pass, "The batch's id, signature, content and tags agree, and the proof puts this claim in it.")
	case c.event.Kind != anchor.Kind:
		return finding(Pass, "The id and signature agree. It is an event of kind %d, and not an anchor.", c.event.Kind)
	default:
		return finding(Pass, "The event's id, signature, content and tags agree.")
	}
}

// noOneEvent is the answer to a question about the event, when none was settled on.
func (c *check) noOneEvent() Finding {
	if len(c.candidates) == 0 {
		return finding(Unknown, "No event was found to examine.")
	}
	return finding(Unknown, "No one event was settled on; see the candidates.")
}

// faultOf says why an event is forged or malformed. Another tool's event claims
// to be no anchor, so its content is no fault.
func (c *check) faultOf(e *evidence.Event) error {
	if e.Kind != anchor.Kind {
		return c.File.Forged
	}
	return cmp.Or(c.File.Forged, e.Malformed)
}

// subjectOf returns the event with the claim that it covers, and any reason why
// its signature fails. Whatever is found of a batch's event holds for a member,
// if the member's proof does.
func (c *check) subjectOf(e *evidence.Event) (subject *evidence.Event, signatureFault error) {
	member := c.member
	switch {
	case c.File.Forged != nil:
		return nil, c.File.Forged
	case member == nil:
		return e, c.faultOf(e)
	case e.Claim == nil:
		return nil, fmt.Errorf("as a member of a batch, it needs an event of kind %d that can be read", anchor.Kind)
	}
	proven, err := evidence.ProvenMember(member.Claim, member.Batch, *e.Claim)
	if err != nil {
		return nil, fmt.Errorf("as a member of a batch, %w", err)
	}
	return proven.Under(e), nil
}

// nothingSigned is the answer to a question about the event, when that does not
// cover the claim.
func (c *check) nothingSigned() Finding {
	if c.File.Forged != nil {
		return finding(Unknown, "Without a good id and signature, the event is nobody's.")
	}
	return finding(Unknown, "Nothing ties the claim to the event.")
}
