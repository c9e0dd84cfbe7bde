package tree

import (
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// LeafNodes returns the leaves' nodes, in the order that the rules give them. With
// [Roots], it lets many trees share the hashing of their leaves.
func LeafNodes(rules Rules, leaves [][]byte) ([]digest.Digest, error) {
	h, err := newHasher(rules)
	if err != nil {
		return nil, err
	}
	nodes := make([]digest.Digest, len(leaves))
	for i, leaf := range leaves {
		nodes[i], err = h.leaf(leaf)
		if err != nil {
			return nil, err
		}
	}
	if rules.LeafOrder == LeavesSorted {
		slices.SortFunc(nodes, compare)
	}
	return nodes, nil
}

// Roots returns the root over what [LeafNodes] returned, under the rules with each of
// the shapes as their odd-node rule. All shapes but [Heap] together cost one tree.
func Roots(rules Rules, nodes []digest.Digest, shapes ...OddNodeRule) ([]digest.Digest, error) {
	h, err := newHasher(rules)
	if err != nil {
		return nil, err
	}
	leaf := func(i uint64) digest.Digest { return nodes[i] }
	roots := make([]digest.Digest, len(shapes))
	var fromLeft *frontier
	for i, shape := range shapes {
		if err := checkShape(shape); err != nil {
			return nil, err
		}
		h.rules.OddNode = shape
		f := fromLeft
		if f == nil || shape == Heap {
			f = frontierOver(&h, uint64(len(nodes)), leaf)
		}
		if shape != Heap {
			fromLeft = f
		}
		roots[i] = h.written(f.top(&h))
	}
	return roots, nil
}
