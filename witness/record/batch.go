package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/text"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// BatchSource is the source of the anchors whose leaves are other anchors' ids.
const BatchSource anchor.Source = "_batch"

// A Membership places an anchor, which has no event of its own, in a batch.
type Membership struct {
	// AnchorID is the batch's.
	AnchorID anchor.ID `json:"anchor_id"`
	tree.Proof
	// CompleteSince is the batch's, when this record copied its state.
	CompleteSince int `json:"complete_since,omitzero"`
	// Compact is set if the batch stores the member in its lists. The member's records
	// are then derived from the batch's, until it has one of its own.
	Compact bool `json:"compact,omitzero"`
}

// NewBatch returns the claim over the members, and each one's place in it.
func NewBatch(members []anchor.ID) (claim anchor.Claim, places []Membership, err error) {
	claim, t, err := batchOver(members)
	if err != nil {
		return claim, nil, err
	}
	id, err := claim.ID()
	for i := range members {
		places = append(places, Membership{AnchorID: id, Proof: t.Prove(uint64(i))})
	}
	return claim, places, err
}

// batchOver returns a tree whose levels are built, so that proofs only read it.
func batchOver(members []anchor.ID) (claim anchor.Claim, t *tree.Tree, err error) {
	claim.Source = BatchSource
	if claim.Passport, err = DigestsPassport(uint64(len(members))); err != nil {
		return claim, nil, err
	}
	t, err = tree.New(claim.Passport.Rules)
	for i := 0; i < len(members) && err == nil; i++ {
		_, err = t.Add(members[i][:])
	}
	if err != nil {
		return claim, nil, err
	}
	claim.Root = t.Root()
	return claim, t, nil
}

// Verify checks that the batch's signed claim covers the member's.
func (m Membership) Verify(member, batch anchor.Claim) error {
	// A producer can anchor any root, even that of a tree of another's claims.
	if batch.Source != BatchSource {
		return fmt.Errorf("the event is an anchor of source %q, and only one of %q has members", batch.Source, BatchSource)
	}
	if _, err := anchor.ParseSource(string(member.Source)); err != nil {
		return err
	}
	id, idErr := member.ID()
	batchID, batchErr := batch.ID()
	want, wantErr := DigestsPassport(m.LeafCount)
	if err := cmp.Or(member.Validate(), idErr, batchErr, wantErr); err != nil {
		return err
	}
	if batchID != m.AnchorID || !reflect.DeepEqual(batch.Passport, want) {
		return errors.New("the event is not the batch that is named, or has another passport or count")
	}
	root, err := m.Root(want.Rules, id[:])
	if err == nil && root != batch.Root {
		err = errors.New("the proof does not lead from this claim to the batch's root")
	}
	return err
}

// attachment starts what [Stored.Line] adds. No stored member has these bytes:
// it has no such member, and within a string the quotes would be escaped.
const attachment = `,"event":{`

// Line returns the record as it is given to people: its stored bytes, and for
// a member of a batch, any event and evidence of time that have been attached.
func (s Stored) Line() []byte {
	if s.Batch == nil || s.Event == nil {
		return s.Bytes
	}
	attached, _ := json.Marshal(struct { // they were read from JSON
		Event     *nostr.Event `json:"event"`
		Timestamp *Timestamp   `json:"timestamp,omitzero"`
		OTS       *OTS         `json:"ots,omitzero"`
	}{s.Event, s.Timestamp, s.OTS})
	return slices.Concat(s.Bytes[:len(s.Bytes)-1], []byte(","), []byte(text.Escape(string(attached[1:]))))
}

// ParseLine reads what [Stored.Line] returns, and recovers the stored bytes.
func ParseLine(line []byte) (Stored, error) {
	r, err := Parse(line)
	if before, _, attached := bytes.Cut(line, []byte(attachment)); attached && r.Batch != nil {
		line = append(slices.Clip(before), '}')
	}
	return Stored{r, line}, err
}
