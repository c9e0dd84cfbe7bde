package evidence

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// A Member is a claim that is known to be a leaf of a batch. That shows nothing until
// an event is found that signs the batch.
type Member struct {
	Claim     anchor.Claim
	ID, Batch anchor.ID
	// prove is called only when a proof is needed, since one is larger than the claim.
	prove func() tree.Proof
}

// ProvenMember returns the member that a claim is, if its proof leads to the batch's root.
func ProvenMember(claim anchor.Claim, place record.Membership, batch anchor.Claim) (*Member, error) {
	if err := place.Verify(claim, batch); err != nil {
		return nil, err
	}
	id, err := claim.ID()
	return &Member{Claim: claim, ID: id, Batch: place.AnchorID, prove: func() tree.Proof { return place.Proof }}, err
}

// Place returns the member's batch and its proof.
func (m *Member) Place() record.Membership {
	return record.Membership{AnchorID: m.Batch, Proof: m.prove()}
}

// Under returns the member as an anchor, which has the event of its batch.
func (m *Member) Under(batch *Event) *Event {
	return &Event{Event: batch.Event, Claim: &m.Claim, AnchorID: &m.ID, Member: m, Batch: batch}
}

// A Lookup is a way to ask for a few anchors: by id, root, scope, series or
// predecessor. LeafCount is as in a [Query].
type Lookup struct {
	Tag       Tag
	LeafCount uint64
}

// LookupsOf returns each lookup that finds a claim, as it would find its own event.
func LookupsOf(c *anchor.Claim, id anchor.ID) []Lookup {
	lookups := []Lookup{{Tag: Tag(anchor.IDTag(id))}, {Tag: Tag(anchor.RootTag(c.Root))}}
	for _, tag := range c.NameTags() {
		lookups = append(lookups, Lookup{Tag: Tag(tag)})
	}
	if c.Series != "" {
		lookups = append(lookups, Lookup{Tag(anchor.SeriesTag(c.Series)), c.Passport.LeafCount})
	}
	if c.Supersedes != nil {
		lookups = append(lookups, Lookup{Tag: Tag(anchor.SupersedesTag(*c.Supersedes))})
	}
	return lookups
}

// ParseMember reads the claim of a batch's member, however its JSON is spelled. It
// also returns the canonical form, whose digest is the member's leaf.
func ParseMember(data []byte) (claim anchor.Claim, canonical []byte, err error) {
	err = json.Unmarshal(data, &claim, json.RejectUnknownMembers(true))
	if err != nil { // a whole number may have been written as 1.0
		respelled := jsontext.Value(bytes.Clone(data))
		if respelled.Canonicalize() == nil {
			claim = anchor.Claim{}
			err = json.Unmarshal(respelled, &claim, json.RejectUnknownMembers(true))
		}
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok { // its own text names Go's types
		return claim, nil, fmt.Errorf("%s is unknown or has the wrong form", text.Quote(cmp.Or(string(wrong.JSONPointer), "/")))
	}
	if err != nil {
		return claim, nil, err
	}
	if err := claim.Validate(); err != nil {
		return claim, nil, err
	}
	// The daemon's own anchors are never batched.
	if _, err := anchor.ParseSource(string(claim.Source)); err != nil {
		return claim, nil, err
	}
	canonical, err = claim.Canonical()
	return claim, canonical, err
}
