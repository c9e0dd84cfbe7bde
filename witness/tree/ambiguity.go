package tree

import (
	"bytes"
	"math/bits"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// RepeatedTail returns how many of the last leaves could be dropped without changing
// the root, because they repeat what the odd-node rule would put there: earlier leaves
// under "duplicate" (CVE-2012-2459), and zeros under "zero" and "pad".
func (t *Tree) RepeatedTail() uint64 {
	if len(t.leaves) <= 2 {
		return 0
	}
	switch t.rules.OddNode {
	case Duplicate:
		return t.duplicatedTail()
	case Zero:
		return t.zeroTail(1 - len(t.leaves)%2)
	case Pad:
		half := 1 << (bits.Len(uint(len(t.leaves)-1)) - 1)
		return t.zeroTail(len(t.leaves) - half - 1) // with fewer leaves, the tree would lose a level
	default:
		return 0
	}
}

func (t *Tree) duplicatedTail() uint64 {
	for height, level := range t.Levels() {
		if n := len(level); n > 2 && n%2 == 0 && level[n-1] == level[n-2] {
			return uint64(len(t.leaves) - (n-1)<<height)
		}
	}
	return 0
}

// zeroTail counts the zero nodes that end the list of leaves, up to a limit.
func (t *Tree) zeroTail(limit int) uint64 {
	nodes := t.Levels()[0]
	count := 0
	for count < limit && nodes[len(nodes)-1-count] == (digest.Digest{}) {
		count++
	}
	return uint64(count)
}

// MayBeInner reports whether these bytes would hash just as an inner node does.
// If so, only a path of known depth shows that they are a leaf.
func (r Rules) MayBeInner(leaf []byte) bool {
	h, err := newHasher(r)
	if err != nil || r.LeafHash == HashNone {
		return true
	}
	children, prefixed := bytes.CutPrefix(h.preimage(leaf), h.nodePrefix)
	if r.LeafHash != HashOnce || !prefixed {
		return false
	}
	const pairBytes = 2 * len(digest.Digest{})
	if r.NodeEncoding == NodesHex {
		return len(children) == 2*pairBytes && len(bytes.Trim(children, "0123456789abcdef")) == 0
	}
	return len(children) == pairBytes
}

// MayBePadding reports whether a tree of count leaves has padding among its leaf nodes,
// and these bytes give the same node. If so, only a known place shows that they are a leaf.
func (r Rules) MayBePadding(leaf []byte, count uint64) bool {
	isPadded := r.OddNode == Zero && count > 1 && count%2 == 1 || r.OddNode == Pad && bits.OnesCount64(count) > 1
	if !isPadded {
		return false
	}
	nodes, err := LeafNodes(r, [][]byte{leaf})
	return err == nil && nodes[0] == digest.Digest{}
}
