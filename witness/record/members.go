package record

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// Private is what a member's record has of its request, apart from the claim. It is
// never part of a claims list.
type Private struct {
	OnBehalfOf string   `json:"on_behalf_of,omitzero"`
	Request    Evidence `json:"request"`
}

// Members are a compact batch's two lists. They are safe for concurrent use.
type Members struct {
	// Claims holds each member's claim in its canonical form, in leaf order.
	Claims [][]byte
	// Private holds each one's [Private] as JSON.
	Private [][]byte
	IDs     []anchor.ID

	batch anchor.Claim
	tree  *tree.Tree
}

// NewMembers returns the members that have these lines.
func NewMembers(claims, private [][]byte) (*Members, error) {
	m := &Members{Claims: claims, Private: private, IDs: make([]anchor.ID, len(claims))}
	for i, claim := range claims {
		m.IDs[i] = anchor.ID(digest.Sum(claim))
	}
	var err error
	m.batch, m.tree, err = batchOver(m.IDs)
	return m, err
}

// Batch returns the claim whose leaves are the members' ids.
func (m *Members) Batch() anchor.Claim { return m.batch }

// OpenMembers unpacks a compact batch's lists, and checks that the claims give its
// root and count. piece returns the data of the piece that has an id.
func OpenMembers(batch Record, piece func(anchor.ID) ([]byte, error)) (*Members, error) {
	if batch.List == nil {
		return nil, errors.New("the batch is not compact")
	}
	count := batch.Claim.Passport.LeafCount
	claims, err := Unpack(batch.List.Claims, count, piece)
	if err != nil {
		return nil, fmt.Errorf("the claims list of batch %s: %w", batch.AnchorID, err)
	}
	private, err := Unpack(batch.List.Private, count, piece)
	if err != nil {
		return nil, fmt.Errorf("the private list of batch %s: %w", batch.AnchorID, err)
	}
	m, err := NewMembers(claims, private)
	if err != nil {
		return nil, err
	}
	if id, err := m.batch.ID(); err != nil || id != batch.AnchorID {
		return nil, fmt.Errorf("the claims list of batch %s does not give its root", batch.AnchorID)
	}
	return m, nil
}

// Derive returns the record that a member has while it has none of its own. It
// depends only on the two lists and on the given record of the batch, and its bytes
// never change: a member's first stored record cites their digest.
func (m *Members) Derive(batch Stored, leaf int) (Stored, error) {
	var claim anchor.Claim
	var private Private
	if err := errors.Join(json.Unmarshal(m.Claims[leaf], &claim), json.Unmarshal(m.Private[leaf], &private)); err != nil {
		return Stored{}, fmt.Errorf("member %d of batch %s: %w", leaf, batch.AnchorID, err)
	}
	r := Record{
		AnchorID:        m.IDs[leaf],
		Source:          claim.Source,
		Revision:        batch.Revision,
		State:           batch.State,
		At:              batch.At,
		FirstComplete:   batch.FirstComplete,
		FirstCompleteAt: batch.FirstCompleteAt,
		CompleteSince:   batch.CompleteSince,
		Claim:           &claim,
		OnBehalfOf:      private.OnBehalfOf,
		Policy:          batch.Policy,
		Relays:          batch.Relays,
		Batch:           &Membership{AnchorID: batch.AnchorID, Proof: m.tree.Prove(uint64(leaf)), CompleteSince: batch.CompleteSince, Compact: true},
		Evidence:        []Evidence{private.Request, batch.Cite(Settlement)},
		Error:           batch.Error,
	}
	r.Version = r.FormatVersion()
	data, err := r.Marshal()
	return Stored{r, data}, err
}
