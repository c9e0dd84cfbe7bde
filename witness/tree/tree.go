// Package tree computes Merkle roots and inclusion proofs under stated rules.
// The rules cover the trees of RFC 6962, Bitcoin, OpenZeppelin, merkletreejs
// and AER-1, and are specified in docs/passport.md.
package tree

import (
	"math/bits"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A Tree takes leaves in order and keeps their nodes, for levels and proofs.
// It is not safe for concurrent use.
type Tree struct {
	hasher
	leaves []digest.Digest
	// levels and ranks are kept until the next leaf.
	levels [][]digest.Digest
	ranks  []uint64
}

// New returns an empty tree. It fails if a rule has a value that this package
// does not define.
func New(rules Rules) (*Tree, error) {
	h, err := newHasher(rules)
	if err != nil {
		return nil, err
	}
	return &Tree{hasher: h}, nil
}

// Add appends a leaf, given as written: before any reversal, prefix or hash.
// It returns the leaf's node.
func (t *Tree) Add(leaf []byte) (digest.Digest, error) {
	node, err := t.leaf(leaf)
	if err == nil {
		t.leaves, t.levels, t.ranks = append(t.leaves, node), nil, nil
	}
	return node, err
}

// Root returns the root as it is written. A tree without leaves has the hash
// of nothing as its root, as in RFC 6962.
func (t *Tree) Root() digest.Digest {
	if levels := t.Levels(); len(levels) > 0 {
		return t.written(levels[len(levels)-1][0])
	}
	return t.written(t.hash(nil))
}

// Levels returns the nodes, deepest level first, in the byte order in which
// they are hashed. Node i of a level is the parent of nodes 2i and 2i+1 below
// it. In a heap, the leaves may lie on the two deepest levels. Padding is left
// out. The caller must not change the result.
func (t *Tree) Levels() [][]digest.Digest {
	if t.levels != nil || len(t.leaves) == 0 {
		return t.levels
	}
	level := slices.Clone(t.leaves)
	if t.rules.LeafOrder == LeavesSorted {
		slices.SortFunc(level, compare)
	}
	var shallow []digest.Digest // a heap's leaves on the second level
	if t.rules.OddNode == Heap {
		slices.Reverse(level)
		cut := shallowLeaves(uint64(len(level)))
		shallow, level = level[:cut], level[cut:]
	}
	for t.levels = append(t.levels, level); len(level) > 1; t.levels = append(t.levels, level) {
		level, shallow = append(t.parents(level, len(t.levels)-1), shallow...), nil
	}
	return t.levels
}

// shallowLeaves returns how many of a heap's leaves, the last ones, lie above
// its deepest level.
func shallowLeaves(count uint64) uint64 { return 1<<bits.Len64(count-1) - count }

func (t *Tree) parents(level []digest.Digest, height int) []digest.Digest {
	parents := make([]digest.Digest, 0, (len(level)+1)/2)
	for pair := range slices.Chunk(level, 2) {
		if len(pair) == 1 {
			parents = append(parents, t.unpaired(pair[0], height))
		} else {
			parents = append(parents, t.parent(pair[0], pair[1]))
		}
	}
	return parents
}

// A Place is a node's level, counted from the deepest, and its index there.
type Place struct {
	Level int
	Index uint64
}

// Place returns where in [Tree.Levels] the i-th leaf that was added lies,
// counting from zero.
func (t *Tree) Place(i uint64) Place { return t.rules.place(t.rank(i), uint64(len(t.leaves))) }

// rank returns a leaf's index after any sorting.
func (t *Tree) rank(i uint64) uint64 {
	if t.rules.LeafOrder != LeavesSorted {
		return i
	}
	if t.ranks == nil {
		order := make([]int, len(t.leaves))
		for j := range order {
			order[j] = j
		}
		slices.SortStableFunc(order, func(a, b int) int { return compare(t.leaves[a], t.leaves[b]) })
		t.ranks = make([]uint64, len(order))
		for rank, j := range order {
			t.ranks[j] = uint64(rank)
		}
	}
	return t.ranks[i]
}

func (r Rules) place(rank, count uint64) Place {
	if r.OddNode != Heap {
		return Place{Index: rank}
	}
	shallow := shallowLeaves(count)
	deep := count - shallow
	if rank < deep {
		return Place{Index: deep - 1 - rank}
	}
	return Place{Level: 1, Index: deep/2 + count - 1 - rank}
}
