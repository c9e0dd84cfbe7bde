package index

import "github.com/nostranchor/nostr-anchor/witness/anchor"

// An Absence is a look-up's finding that the index had none of some ids. It holds for
// as long as no anchor is added. A daemon that is alone on its journal can therefore
// index its own batch without looking each member up a second time.
type Absence struct {
	// anchors is how many the index had.
	anchors uint64
}

// Unknown returns the indexes of the ids that the index has not read of. It may lag.
func (x *Index) Unknown(ids []anchor.ID) (unknown []int, found Absence, err error) {
	found.anchors = x.committedAnchors.Load()
	locations, err := x.keys.locate(ids...)
	x.noteDamage(err)
	for i, at := range locations {
		if !at.found() {
			unknown = append(unknown, i)
		}
	}
	return unknown, found, err
}

type expectedBatch struct {
	id anchor.ID
	Absence
}

// ExpectBatch says that a compact batch is about to be stored, whose leaves were all absent.
func (x *Index) ExpectBatch(id anchor.ID, found Absence) { x.expected.Store(&expectedBatch{id, found}) }

// leavesAreAbsent is asked once the batch's own keys have been added.
func (x *Index) leavesAreAbsent(batch anchor.ID) bool {
	expected := x.expected.Load()
	return expected != nil && expected.id == batch && x.keys.anchors.Load() == expected.anchors+1
}
