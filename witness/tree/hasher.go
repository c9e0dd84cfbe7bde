package tree

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A hasher makes nodes under one set of rules, without allocating.
type hasher struct {
	rules                  Rules
	hash                   func([]byte) digest.Digest
	leafPrefix, nodePrefix []byte
	scratch                []byte
}

func newHasher(rules Rules) (hasher, error) {
	leafPrefix, leafErr := rules.LeafPrefix.bytes()
	nodePrefix, nodeErr := rules.NodePrefix.bytes()
	err := errors.Join(rules.check(), leafErr, nodeErr)
	return hasher{rules: rules, hash: hashes[rules.Hash], leafPrefix: leafPrefix, nodePrefix: nodePrefix}, err
}

// preimage returns what is hashed for a leaf. It lasts until the next call.
func (h *hasher) preimage(leaf []byte) []byte {
	h.scratch = append(append(h.scratch[:0], h.leafPrefix...), leaf...)
	if h.rules.ByteOrder == Reversed {
		slices.Reverse(h.scratch[len(h.leafPrefix):])
	}
	return h.scratch
}

func (h *hasher) leaf(leaf []byte) (node digest.Digest, err error) {
	switch input := h.preimage(leaf); {
	case h.rules.LeafHash == HashOnce:
		return h.hash(input), nil
	case h.rules.LeafHash == HashTwice:
		first := h.hash(input)
		h.scratch = append(h.scratch[:0], first[:]...)
		return h.hash(h.scratch), nil
	case len(input) != len(node):
		return node, fmt.Errorf(`with leaf_hash "none" a leaf must be 32 bytes, not %d`, len(input))
	default:
		return digest.Digest(input), nil
	}
}

func (h *hasher) parent(left, right digest.Digest) digest.Digest {
	if h.rules.PairOrder == PairsSorted && compare(left, right) > 0 {
		left, right = right, left
	}
	h.scratch = append(append(append(h.scratch[:0], h.nodePrefix...), left[:]...), right[:]...)
	return h.hash(h.scratch)
}

// unpaired returns the parent of a node that has no sibling.
func (h *hasher) unpaired(node digest.Digest) digest.Digest {
	if h.rules.OddNode == Duplicate {
		return h.parent(node, node)
	}
	return node
}

// written turns the top node into the root as it is written.
func (h *hasher) written(top digest.Digest) digest.Digest {
	if h.rules.ByteOrder == Reversed {
		slices.Reverse(top[:])
	}
	return top
}

func compare(a, b digest.Digest) int { return bytes.Compare(a[:], b[:]) }
