package tree

import (
	"fmt"
	"math/bits"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A Proof leads from one leaf to a root. Under the rules of RFC 6962, Path is
// that standard's audit path.
type Proof struct {
	// Index is the leaf's place from zero, after any sorting of the leaves.
	Index     uint64 `json:"index"`
	LeafCount uint64 `json:"leaf_count"`
	// Path holds the siblings, deepest first, as they are hashed. An unpaired
	// node has none, since the rules say what it is paired with.
	Path []digest.Digest `json:"path"`
}

// Prove returns the proof for the i-th leaf that was added, counting from zero.
func (t *Tree) Prove(i uint64) Proof {
	p := Proof{Index: t.rank(i), LeafCount: uint64(len(t.leaves))}
	at := t.Place(i)
	for _, level := range t.Levels()[at.Level:] {
		if sibling := at.Index ^ 1; sibling < uint64(len(level)) {
			p.Path = append(p.Path, level[sibling])
		}
		at.Index /= 2
	}
	return p
}

// Root returns the root to which the proof leads from the leaf. The count and
// the index decide the path's shape, so take the count from the signed passport.
func (p Proof) Root(rules Rules, leaf []byte) (digest.Digest, error) {
	h, err := newHasher(rules)
	if err != nil {
		return digest.Digest{}, err
	}
	if p.Index >= p.LeafCount || p.LeafCount > 1<<62 {
		return digest.Digest{}, fmt.Errorf("a tree of %d leaves has no leaf at index %d", p.LeafCount, p.Index)
	}
	node, err := h.leaf(leaf)
	if err != nil {
		return node, err
	}
	at, last := rules.place(p.Index, p.LeafCount), p.LeafCount-1
	if rules.OddNode == Heap { // no node of a heap is unpaired
		last = (1<<bits.Len64(last) - 1) >> at.Level
	}
	used := 0
	for i, height := at.Index, 0; last > 0; i, last, height = i/2, last/2, height+1 {
		if i^1 > last {
			node = h.unpaired(node, height)
			continue
		}
		if used++; used > len(p.Path) {
			continue
		}
		if sibling := p.Path[used-1]; i%2 == 0 {
			node = h.parent(node, sibling)
		} else {
			node = h.parent(sibling, node)
		}
	}
	if used != len(p.Path) {
		return digest.Digest{}, fmt.Errorf("the path has %d nodes, but index %d of %d leaves needs %d", len(p.Path), p.Index, p.LeafCount, used)
	}
	return h.written(node), nil
}
