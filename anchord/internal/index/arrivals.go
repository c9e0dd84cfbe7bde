package index

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// An arrival is a message of the journal on its way into the index.
type arrival struct {
	journal.Entry
	// first is set if the index has seen nothing of this anchor before. That is
	// revision 1, unless that was lost and the loss accepted.
	first bool
	// place is where the anchor first appears.
	place place
	// leaves are the members of a compact batch, if this is its first record.
	leaves []anchorKeys
	// repeats marks those of them that are earlier in the journal.
	repeats record.List
}

// isAnchor is false for a piece of a list, and for a message that is no record.
func (a *arrival) isAnchor() bool { return a.Revision > 0 && !a.IsPiece() }

// weight stands for the memory that an arrival holds.
func (a *arrival) weight() int64 {
	const leavesPerRecord, bytesPerRecord = 16, 4 << 10
	return min(1+int64(len(a.leaves)/leavesPerRecord+len(a.Bytes)/bytesPerRecord), maxWaiting)
}

// readLeaves gives the first record of a compact batch its members' keys.
func (x *Index) readLeaves(ctx context.Context, a *arrival) error {
	if a.List == nil || a.Revision > 1 && (x.listsRead.Contains(a.AnchorID) || x.Has(a.AnchorID)) {
		return nil
	}
	members, err := x.journal.Members(ctx, a.Record)
	if errors.Is(err, journal.ErrBadList) {
		x.log.Error("a batch's members cannot be looked up, and may be anchored again", "err", err)
		return nil
	} else if err != nil {
		return err
	}
	a.leaves = make([]anchorKeys, len(members.IDs))
	for i, line := range members.Claims {
		var claim struct {
			Source   anchor.Source `json:"source"`
			Root     digest.Digest `json:"root"`
			Scope    string        `json:"scope"`
			Series   string        `json:"series"`
			Passport struct {
				LeafCount uint64 `json:"leaf_count"`
			} `json:"passport"`
		}
		_ = json.Unmarshal(line, &claim) // a line that is no claim fails when its record is derived
		a.leaves[i] = anchorKeys{id: members.IDs[i], source: claim.Source, root: new(claim.Root), scope: nameHash(claim.Scope), series: nameHash(claim.Series)}
		a.leaves[i].head = headHash(claim.Series, claim.Passport.LeafCount)
		a.leaves[i].label = label(claim.Source, claim.Scope, claim.Series)
	}
	x.listsRead.Add(a.AnchorID, true)
	return nil
}

func nameHash(name string) *digest.Digest {
	if name == "" {
		return nil
	}
	return new(digest.Sum([]byte(name)))
}

func seriesOf(e journal.Entry) string {
	if e.Claim == nil {
		return ""
	}
	return e.Claim.Series
}

// subjectOf includes rejections, so that a producer who only published can
// learn why there is no anchor.
func subjectOf(e journal.Entry) (root *digest.Digest, scope string) {
	switch {
	case e.Claim != nil:
		return &e.Claim.Root, e.Claim.Scope
	case e.Request == nil:
		return nil, ""
	}
	if d, err := digest.Parse(e.Request.Root); err == nil {
		root = &d
	}
	return root, e.Request.Scope
}

// storeKeys finds which anchors are new, notes that in the arrivals, and stores
// their keys. After a crash the keys may be ahead of the rest of the index, so an
// anchor is new unless it has an earlier place.
func (x *Index) storeKeys(arrivals []*arrival) error {
	anchors := len(arrivals)
	for _, a := range arrivals {
		anchors += len(a.leaves)
	}
	return x.keys.write(arrivals[len(arrivals)-1].Seq, uint64(anchors), func(w keyWriter) error {
		added := map[anchor.ID]place{} // the store does not show these yet
		for _, a := range arrivals {
			if !a.isAnchor() {
				continue
			}
			if err := x.addAnchor(w, a, added); err != nil {
				return err
			}
			if !a.first {
				a.leaves = nil
			}
			if err := x.addLeaves(w, a, added); err != nil {
				return err
			}
		}
		return nil
	})
}

func (x *Index) addAnchor(w keyWriter, a *arrival, added map[anchor.ID]place) error {
	if at, ok := added[a.AnchorID]; ok {
		a.place = at
		return nil
	}
	if a.Revision > 1 {
		known, err := x.keys.locate(a.AnchorID)
		if err != nil || known[0].found() && known[0].seq < a.Seq {
			a.place = known[0].place
			return err
		}
	}
	a.first = true
	a.place = place{a.Seq, ownRecord}
	added[a.AnchorID] = a.place
	if err := cmp.Or(w.addOrder(a), w.addLabels(a)); err != nil {
		return err
	}
	root, scope := subjectOf(a.Entry)
	return w.add(anchorKeys{
		id: a.AnchorID, source: a.Source, root: root, event: eventIDOf(a.Entry),
		scope: nameHash(scope), series: nameHash(seriesOf(a.Entry)), head: headOf(a.Claim),
	}, a.place)
}

func (x *Index) addLeaves(w keyWriter, a *arrival, added map[anchor.ID]place) error {
	if len(a.leaves) == 0 {
		return nil
	}
	known, err := x.locateLeaves(a)
	if err != nil {
		return err
	}
	for i, leaf := range a.leaves {
		at := place{a.Seq, i}
		_, again := added[leaf.id]
		if again || known[i].found() && known[i].packed() < at.packed() {
			a.repeats.MarkRepeat(i)
			continue
		}
		added[leaf.id] = at
		if err := w.add(leaf, at); err != nil {
			return err
		}
	}
	return nil
}

func (x *Index) locateLeaves(a *arrival) ([]location, error) {
	if x.leavesAreAbsent(a.AnchorID) {
		return make([]location, len(a.leaves)), nil
	}
	ids := make([]anchor.ID, len(a.leaves))
	for i, leaf := range a.leaves {
		ids[i] = leaf.id
	}
	return x.keys.locate(ids...)
}
