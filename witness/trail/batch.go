package trail

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// standingOf is the digest of what a member copies from its batch.
func standingOf(r record.Record) digest.Digest {
	copied := record.Record{State: r.State, Policy: r.Policy, Relays: r.Relays, CompleteSince: r.CompleteSince}
	if r.Batch != nil {
		copied.CompleteSince = r.Batch.CompleteSince
	}
	data, _ := json.Marshal(copied) // it was read from JSON
	return digest.Sum(data)
}

// attach gives a member the event of its batch, which must be earlier in the journal.
func (t *Trail) attach(r *record.Stored) error {
	if r.Batch == nil {
		return nil
	}
	batch := t.anchors[r.Batch.AnchorID]
	switch {
	case batch == nil || batch.event == nil:
		return fmt.Errorf("its batch %s is not stored ahead of it", r.Batch.AnchorID)
	case r.Event != nil && r.Event.String() != batch.event.String(), r.Timestamp != nil, r.OTS != nil:
		return errors.New("what is attached to it is not just its batch's event")
	}
	r.Event = batch.event
	return nil
}

func (s step) isMember() error {
	if id, err := s.Claim.ID(); err != nil || id != s.AnchorID || s.Claim.Source != s.Source {
		return errors.New("its anchor_id and source are not those of its claim")
	}
	return s.Batch.Verify(*s.Claim, *s.anchors[s.Batch.AnchorID].claim)
}

// followsItsBatch takes the place of a member's own evidence from relays.
func (s step) followsItsBatch() error {
	if s.State == record.Retired {
		return s.retirementHolds()
	}
	standing := standingOf(s.Record)
	if !slices.ContainsFunc(s.citations(record.Settlement), func(c citation) bool { return c.id == s.Batch.AnchorID && c.standing == standing }) {
		return errors.New("it cites no record of its batch that has its state, policy and relays")
	}
	return nil
}

// copiesAState says whether a member may go from one state to the other. It may
// skip any that its batch went through.
func (s step) copiesAState() bool {
	copied := []record.State{record.Pending, record.Partial, record.Complete, record.Failed}
	return s.Batch != nil && !s.first() && !s.links[len(s.links)-1].displaced && slices.Contains(copied, s.last.State) && slices.Contains(copied, s.State)
}
