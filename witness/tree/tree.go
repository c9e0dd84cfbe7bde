// Package tree computes Merkle roots under stated rules. The rules cover the
// trees of RFC 6962, Bitcoin, OpenZeppelin, merkletreejs and AER-1, and are
// specified in docs/passport.md.
package tree

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A Tree takes leaves in order and gives their root. It is not safe for
// concurrent use.
type Tree struct {
	rules                  Rules
	hash                   func([]byte) digest.Digest
	leafPrefix, nodePrefix []byte
	leaves                 []digest.Digest
	scratch                []byte
}

// New returns an empty tree. It fails if a rule has a value that this package
// does not define.
func New(rules Rules) (*Tree, error) {
	leafPrefix, leafErr := rules.LeafPrefix.bytes()
	nodePrefix, nodeErr := rules.NodePrefix.bytes()
	if err := errors.Join(rules.check(), leafErr, nodeErr); err != nil {
		return nil, err
	}
	return &Tree{rules: rules, hash: hashes[rules.Hash], leafPrefix: leafPrefix, nodePrefix: nodePrefix}, nil
}

// Add appends a leaf, given as written: before any reversal, prefix or hash.
// It returns the leaf's node.
func (t *Tree) Add(leaf []byte) (digest.Digest, error) {
	t.scratch = append(append(t.scratch[:0], t.leafPrefix...), leaf...)
	if t.rules.ByteOrder == Reversed {
		slices.Reverse(t.scratch[len(t.leafPrefix):])
	}
	var node digest.Digest
	switch t.rules.LeafHash {
	case HashNone:
		if len(t.scratch) != len(node) {
			return node, fmt.Errorf(`with leaf_hash "none" a leaf must be 32 bytes, not %d`, len(t.scratch))
		}
		node = digest.Digest(t.scratch)
	case HashOnce:
		node = t.hash(t.scratch)
	case HashTwice:
		first := t.hash(t.scratch)
		node = t.hash(first[:])
	}
	t.leaves = append(t.leaves, node)
	return node, nil
}

// Root returns the root as it is written. A tree without leaves has the hash
// of nothing as its root, as in RFC 6962.
func (t *Tree) Root() digest.Digest {
	root := t.hash(nil)
	if levels := t.Levels(); len(levels) > 0 {
		root = levels[len(levels)-1][0]
	}
	if t.rules.ByteOrder == Reversed {
		slices.Reverse(root[:])
	}
	return root
}

// Levels returns the nodes, deepest level first, in the byte order in which
// they are hashed. In a heap, the leaves may lie on the two deepest levels.
func (t *Tree) Levels() [][]digest.Digest {
	if len(t.leaves) == 0 {
		return nil
	}
	level := slices.Clone(t.leaves)
	if t.rules.LeafOrder == LeavesSorted {
		slices.SortFunc(level, compare)
	}
	if t.rules.OddNode == Heap {
		return t.heapLevels(level)
	}
	levels := [][]digest.Digest{level}
	for len(level) > 1 {
		level = t.parents(level)
		levels = append(levels, level)
	}
	return levels
}

func (t *Tree) parents(level []digest.Digest) []digest.Digest {
	parents := make([]digest.Digest, 0, (len(level)+1)/2)
	for pair := range slices.Chunk(level, 2) {
		if len(pair) == 1 && t.rules.OddNode == Promote {
			parents = append(parents, pair[0])
		} else {
			parents = append(parents, t.parent(pair[0], pair[len(pair)-1]))
		}
	}
	return parents
}

// heapLevels lays n leaves backwards into the end of 2n−1 slots, where slot j
// is the parent of slots 2j+1 and 2j+2.
func (t *Tree) heapLevels(leaves []digest.Digest) [][]digest.Digest {
	slices.Reverse(leaves)
	slots := append(make([]digest.Digest, len(leaves)-1), leaves...)
	for j := len(leaves) - 2; j >= 0; j-- {
		slots[j] = t.parent(slots[2*j+1], slots[2*j+2])
	}
	var levels [][]digest.Digest
	for first := 0; first < len(slots); first = 2*first + 1 {
		levels = append(levels, slots[first:min(2*first+1, len(slots))])
	}
	slices.Reverse(levels)
	return levels
}

func (t *Tree) parent(left, right digest.Digest) digest.Digest {
	if t.rules.PairOrder == PairsSorted && compare(left, right) > 0 {
		left, right = right, left
	}
	t.scratch = append(append(append(t.scratch[:0], t.nodePrefix...), left[:]...), right[:]...)
	return t.hash(t.scratch)
}

func compare(a, b digest.Digest) int { return bytes.Compare(a[:], b[:]) }
