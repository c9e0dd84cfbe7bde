package tree

import (
	"bytes"
	"encoding/hex"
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
	// padding[i] is the top of 2^i zero nodes. It grows as it is needed.
	padding []digest.Digest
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
	h.scratch = append(h.scratch[:0], h.nodePrefix...)
	if h.rules.NodeEncoding == NodesHex {
		h.scratch = hex.AppendEncode(hex.AppendEncode(h.scratch, left[:]), right[:])
	} else {
		h.scratch = append(append(h.scratch, left[:]...), right[:]...)
	}
	return h.hash(h.scratch)
}

// unpaired returns the parent of a node that has no sibling. Leaves have the height 0.
func (h *hasher) unpaired(node digest.Digest, height int) digest.Digest {
	switch h.rules.OddNode {
	case Duplicate:
		return h.parent(node, node)
	case Zero:
		return h.parent(node, digest.Digest{})
	case Pad:
		return h.parent(node, h.paddingAt(height))
	default:
		return node
	}
}

func (h *hasher) paddingAt(height int) digest.Digest {
	if h.padding == nil {
		h.padding = make([]digest.Digest, 1)
	}
	for len(h.padding) <= height {
		below := h.padding[len(h.padding)-1]
		h.padding = append(h.padding, h.parent(below, below))
	}
	return h.padding[height]
}

// written turns the top node into the root as it is written.
func (h *hasher) written(top digest.Digest) digest.Digest {
	if h.rules.ByteOrder == Reversed {
		slices.Reverse(top[:])
	}
	return top
}

func compare(a, b digest.Digest) int { return bytes.Compare(a[:], b[:]) }
