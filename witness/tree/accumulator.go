package tree

import (
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// An Accumulator gives the root of a list at any length while it grows. It
// keeps one node for each level, unless the rules move earlier leaves: a heap,
// or sorted leaves, cost 32 bytes a leaf. It is not safe for concurrent use.
type Accumulator struct {
	hasher
	// start is the index of its first leaf, which is 0 unless it is a part.
	start, count uint64
	frontier     frontier
	// blocks hold the leaf nodes if they must be kept. One slice would need
	// twice the room each time it grew.
	blocks [][]digest.Digest
}

const blockSize = 4096

// NewAccumulator returns an empty accumulator. It fails as [New] does.
func NewAccumulator(rules Rules) (*Accumulator, error) { return NewPart(rules, 0) }

// NewPart returns an accumulator for the leaves of a list from index start on, so that
// several goroutines can each hash a part. Its only use is in [Accumulator.Join].
func NewPart(rules Rules, start uint64) (*Accumulator, error) {
	h, err := newHasher(rules)
	if err != nil {
		return nil, err
	}
	return &Accumulator{hasher: h, start: start, frontier: frontier{end: start}}, nil
}

// Add is as [Tree.Add].
func (a *Accumulator) Add(leaf []byte) (digest.Digest, error) {
	node, err := a.leaf(leaf)
	if err != nil {
		return node, err
	}
	a.count++
	if a.rules.OddNode == Heap || a.rules.LeafOrder == LeavesSorted {
		a.keep(node)
	} else {
		a.frontier.add(&a.hasher, subtree{top: node})
	}
	return node, nil
}

func (a *Accumulator) keep(node digest.Digest) {
	if len(a.blocks) == 0 || len(a.blocks[len(a.blocks)-1]) == blockSize {
		a.blocks = append(a.blocks, make([]digest.Digest, 0, blockSize))
	}
	last := len(a.blocks) - 1
	a.blocks[last] = append(a.blocks[last], node)
}

// Join appends the leaves of a part, which must have the same rules and start where a ends.
func (a *Accumulator) Join(part *Accumulator) error {
	if part.rules != a.rules || part.start != a.start+a.count {
		return fmt.Errorf("the part has other rules, or does not start at index %d", a.start+a.count)
	}
	a.count += part.count
	a.frontier.join(&a.hasher, &part.frontier)
	for _, block := range part.blocks {
		for _, node := range block {
			a.keep(node)
		}
	}
	return nil
}

// Root is as [Tree.Root].
func (a *Accumulator) Root() digest.Digest {
	if a.blocks == nil {
		return a.written(a.frontier.top(&a.hasher))
	}
	leaf := func(i uint64) digest.Digest { return a.blocks[i/blockSize][i%blockSize] }
	if a.rules.LeafOrder == LeavesSorted {
		sorted := slices.Concat(a.blocks...)
		slices.SortFunc(sorted, compare)
		leaf = func(i uint64) digest.Digest { return sorted[i] }
	}
	return a.written(frontierOver(&a.hasher, a.count, leaf).top(&a.hasher))
}
