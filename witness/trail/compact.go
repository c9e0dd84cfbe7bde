package trail

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A compactBatch is a batch whose members are stored in lists. Their records are
// derived from its own.
type compactBatch struct {
	revisions []record.Stored
	// recounted marks the leaves that the audit found to be repeats.
	recounted record.List
	// derived counts the members that have no stored record, and so have its state.
	derived int
}

func (b *compactBatch) latest() record.Stored { return b.revisions[len(b.revisions)-1] }

// A leaf is where a compact member was first listed.
type leaf struct {
	batch *compactBatch
	index int
}

// maxOpenLists is how many batches' lists are kept decompressed.
const maxOpenLists = 4

func (t *Trail) addPiece(r record.Stored) error {
	if t.pieces[r.AnchorID] != nil {
		return errors.New("this piece is stored twice")
	}
	t.pieces[r.AnchorID] = r.Piece
	return t.countRecord(r)
}

func (t *Trail) piece(id anchor.ID) ([]byte, error) {
	if t.pieces[id] == nil {
		return nil, errors.New("it is not stored ahead of the batch")
	}
	return t.pieces[id], nil
}

func (t *Trail) open(batch record.Record) (*record.Members, error) {
	if members, isOpen := t.openLists.Get(batch.AnchorID); isOpen {
		return members, nil
	}
	members, err := record.OpenMembers(batch, t.piece)
	if err == nil {
		t.openLists.Add(batch.AnchorID, members)
	}
	return members, err
}

// listHolds follows a batch's list, which changes once: when its repeats are counted.
func (s step) listHolds() error {
	was, is := s.last.List, s.List
	switch {
	case !s.first() && (was == nil) != (is == nil):
		return errors.New("it gains or loses a list")
	case is == nil:
		return nil
	case !s.first() && (!slices.Equal(was.Claims, is.Claims) || !slices.Equal(was.Private, is.Private)):
		return errors.New("its lists are not those of revision 1")
	case s.first() && is.Counted:
		return errors.New("its repeats are counted before it has a place in the journal")
	case !s.first() && was.Counted:
		if !is.Counted || !bytes.Equal(was.Repeats, is.Repeats) {
			return errors.New("its repeats are not those that were counted")
		}
		return nil
	case s.State != record.Pending || slices.ContainsFunc(s.Relays, func(r record.Relay) bool { return r.Status != record.Waiting }):
		return errors.New("a relay answered before its repeats were counted")
	case is.Counted:
		return s.countHolds()
	case len(is.Repeats) > 0:
		return errors.New("it has repeats, and is not counted")
	}
	return nil
}

func (s step) countHolds() error {
	if standingOf(s.Record) != standingOf(s.last) || !reflect.DeepEqual(s.Evidence, s.compact.latest().Evidence) {
		return errors.New("the record that counts a batch's repeats changes nothing else")
	}
	for i := range 8 * max(len(s.List.Repeats), len(s.compact.recounted.Repeats)) {
		switch stated, found := s.List.IsRepeat(i), s.compact.recounted.IsRepeat(i); {
		case stated && !found:
			return fmt.Errorf("it marks leaf %d as a repeat, and no such anchor is earlier in the journal", i)
		case found && !stated:
			return fmt.Errorf("leaf %d repeats an earlier anchor, and is not marked", i)
		}
	}
	return nil
}

// readMembers returns an anchor for each leaf, if r is a compact batch's first record.
func (t *Trail) readMembers(r record.Stored) ([]*signedAnchor, error) {
	if r.List == nil || r.Revision != 1 {
		return nil, nil
	}
	members, err := t.open(r.Record)
	if err != nil {
		return nil, err
	}
	batch := newSignedAnchor(r.Record)
	anchors := make([]*signedAnchor, len(members.IDs))
	for i, id := range members.IDs {
		claim, canonical, err := evidence.ParseMember(members.Claims[i])
		switch {
		case err != nil:
			return nil, fmt.Errorf("leaf %d is no member's claim: %w", i, err)
		case !bytes.Equal(canonical, members.Claims[i]):
			return nil, fmt.Errorf("leaf %d is not in its canonical form", i)
		case claim.Supersedes != nil:
			return nil, fmt.Errorf("leaf %d supersedes an anchor, which no member of a compact batch does", i)
		case t.anchors[id] != nil && !t.hasAnchor(id):
			return nil, fmt.Errorf("leaf %d has the id of a rejection", i)
		}
		member := *batch
		member.source = claim.Source
		member.signed.Source = claim.Source
		member.claim = rival.Of("", id, &claim)
		anchors[i] = &member
	}
	return anchors, nil
}

// keepCompact takes in a record of a compact batch, and with its first, its leaves.
func (t *Trail) keepCompact(c *chain, r record.Stored, leaves []*signedAnchor) {
	if c.compact == nil {
		c.compact = &compactBatch{}
		c.members = uint64(len(leaves))
	} else {
		t.countState(c.compact.latest().State, -c.compact.derived)
	}
	b := c.compact
	for i, member := range leaves {
		if t.hasAnchor(member.claim.ID) {
			b.recounted.MarkRepeat(i)
			continue
		}
		t.leaves[member.claim.ID] = leaf{b, i}
		t.signed = append(t.signed, member)
		b.derived++
	}
	b.revisions = append(b.revisions, r)
	t.countState(r.State, b.derived)
}

// chainBefore returns the chain that r continues. For a compact member's first
// stored record, that is made of the records that were derived for it.
func (t *Trail) chainBefore(r record.Stored) (*chain, error) {
	at, isCompact := t.leaves[r.AnchorID]
	switch c := t.anchors[r.AnchorID]; {
	case c != nil:
		return c, nil
	case !isCompact && r.Batch != nil && r.Batch.Compact:
		return nil, errors.New("no compact batch ahead of it lists it")
	case !isCompact:
		return &chain{}, nil
	case r.Revision == 1:
		return nil, fmt.Errorf("it is anchored again, though it is a member of batch %s", at.batch.latest().AnchorID)
	case r.Revision > len(at.batch.revisions)+1:
		return nil, fmt.Errorf("it follows revision %d of its batch, which is not stored ahead of it", r.Revision-1)
	}
	return t.derive(at, r.Revision-1)
}

// derive returns a compact member's chain, up to a revision of its batch.
func (t *Trail) derive(at leaf, revision int) (*chain, error) {
	members, err := t.open(at.batch.latest().Record)
	if err != nil {
		return nil, err
	}
	c := &chain{}
	for _, batch := range at.batch.revisions[:revision] {
		derived, err := members.Derive(batch, at.index)
		if err != nil {
			return nil, err
		}
		derived.Event = batch.Event
		c.keep(derived)
	}
	return c, nil
}

// isFirstCompleteOfItsBatch is the rule for a compact member's stored record. Only
// its derived record says that it is complete for the first time.
func (s step) isFirstCompleteOfItsBatch() bool {
	// It may follow a record of its batch that is not the latest.
	notYet := s.FirstCompleteAt.IsZero() && s.last.FirstCompleteAt.IsZero() && s.State != record.Complete
	return !s.FirstComplete && (notYet || s.FirstCompleteAt.Equal(s.anchors[s.Batch.AnchorID].last.FirstCompleteAt))
}
