package tree

import (
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// An Accumulator gives the root of a list at any length while it grows. It
// keeps one node for each level, unless the rules move earlier leaves: a heap,
// or sorted leaves, cost 32 bytes a leaf. It is not safe for concurrent use.
type Accumulator struct {
	hasher
	frontier frontier
	// blocks hold the leaf nodes if they must be kept. One slice would need
	// twice the room each time it grew.
	blocks [][]digest.Digest
}

const blockSize = 4096

// NewAccumulator returns an empty accumulator. It fails as [New] does.
func NewAccumulator(rules Rules) (*Accumulator, error) {
	h, err := newHasher(rules)
	if err != nil {
		return nil, err
	}
	return &Accumulator{hasher: h}, nil
}

// Add is as [Tree.Add].
func (a *Accumulator) Add(leaf []byte) (digest.Digest, error) {
	node, err := a.leaf(leaf)
	switch last := len(a.blocks) - 1; {
	case err != nil:
	case a.rules.OddNode != Heap && a.rules.LeafOrder == LeavesGiven:
		a.frontier.add(&a.hasher, node)
	case last >= 0 && len(a.blocks[last]) < blockSize:
		a.blocks[last] = append(a.blocks[last], node)
	default:
		a.blocks = append(a.blocks, append(make([]digest.Digest, 0, blockSize), node))
	}
	return node, err
}

// Root is as [Tree.Root].
func (a *Accumulator) Root() digest.Digest {
	if a.blocks == nil {
		return a.written(a.frontier.top(&a.hasher))
	}
	count := uint64((len(a.blocks)-1)*blockSize + len(a.blocks[len(a.blocks)-1]))
	leaf := func(i uint64) digest.Digest { return a.blocks[i/blockSize][i%blockSize] }
	if a.rules.LeafOrder == LeavesSorted {
		sorted := slices.Concat(a.blocks...)
		slices.SortFunc(sorted, compare)
		leaf = func(i uint64) digest.Digest { return sorted[i] }
	}
	var f frontier
	if a.rules.OddNode != Heap {
		for i := range count {
			f.add(&a.hasher, leaf(i))
		}
	} else {
		// A heap's second level is full, so the frontier can take it as leaves.
		deep := count - shallowLeaves(count)
		for i := deep; i > 1; i -= 2 {
			f.add(&a.hasher, a.parent(leaf(i-1), leaf(i-2)))
		}
		for i := count; i > deep || f.count == 0; i-- {
			f.add(&a.hasher, leaf(i-1))
		}
	}
	return a.written(f.top(&a.hasher))
}

// A frontier holds a full subtree's top for each bit that is set in count.
type frontier struct {
	count uint64
	tops  [64]digest.Digest
}

func (f *frontier) add(h *hasher, node digest.Digest) {
	height := 0
	for ; f.count>>height&1 == 1; height++ {
		node = h.parent(f.tops[height], node)
	}
	f.tops[height] = node
	f.count++
}

func (f *frontier) top(h *hasher) digest.Digest {
	if f.count == 0 {
		return h.hash(nil)
	}
	height := 0
	for f.count>>height&1 == 0 {
		height++
	}
	// node is the last one at this height, and last is its index.
	node := f.tops[height]
	for last := (f.count - 1) >> height; last > 0; last, height = last/2, height+1 {
		if last%2 == 1 {
			node = h.parent(f.tops[height], node)
		} else {
			node = h.unpaired(node)
		}
	}
	return node
}
