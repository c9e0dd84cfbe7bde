// Package linelog computes roots and proofs under log/lines-v1, where each line
// that ends in LF is a leaf of an RFC 6962 tree. It reads a log once, and its
// memory grows with neither the log nor a line. docs/files.md is its manual.
package linelog

import (
	"crypto/sha256"
	"fmt"
	"math/bits"

	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A Tree is the right edge of a log's tree, which is all that it takes to add lines.
type Tree struct {
	size uint64
	// tops holds a full subtree's top for each bit that is set in size.
	tops [64]digest.Digest

	// A proof needs the edge, and the siblings on the way up from one leaf.
	// Those are kept as they go by.
	watched uint64
	kept    map[compact.NodeID]digest.Digest

	resumedSize uint64
	resumedRoot digest.Digest
}

// Resume returns the tree that had this size and [Tree.Edge]. With 0 and no edge,
// it is that of an empty log.
func Resume(size uint64, edge []digest.Digest) (*Tree, error) {
	ids := compact.RangeNodes(0, size, nil)
	if len(ids) != len(edge) {
		return nil, fmt.Errorf("the edge of a tree of %d lines has %d hashes, not %d", size, len(ids), len(edge))
	}
	t := newTree(max(size, 1) - 1)
	for i, id := range ids {
		t.tops[id.Level] = edge[i]
		t.kept[id] = edge[i]
	}
	t.size = size
	t.resumedSize = size
	t.resumedRoot = t.Root()
	return t, nil
}

func newTree(watched uint64) *Tree {
	return &Tree{watched: watched, kept: map[compact.NodeID]digest.Digest{}}
}

// Size returns the number of lines.
func (t *Tree) Size() uint64 { return t.size }

// Edge returns the tops of the tree's full subtrees, from the left.
func (t *Tree) Edge() []digest.Digest {
	var edge []digest.Digest
	for _, id := range compact.RangeNodes(0, t.size, nil) {
		edge = append(edge, t.tops[id.Level])
	}
	return edge
}

// Root returns the root of the lines so far.
func (t *Tree) Root() digest.Digest {
	if t.size == 0 {
		return digest.Sum(nil)
	}
	lowest := bits.TrailingZeros64(t.size)
	root := t.tops[lowest]
	for level := lowest + 1; level < bits.Len64(t.size); level++ {
		if t.size>>level&1 == 1 {
			root = parent(t.tops[level], root)
		}
	}
	return root
}

// Consistency returns the proof from the head at which the tree was resumed. That
// head must have lines, and fewer than the tree has now.
func (t *Tree) Consistency() (anchor.Consistency, error) {
	nodes, err := proof.Consistency(t.resumedSize, t.size)
	if err != nil {
		return anchor.Consistency{}, err
	}
	path, err := t.path(nodes)
	if err != nil {
		return anchor.Consistency{}, err
	}
	c := anchor.Consistency{LeafCount: t.resumedSize, Root: t.resumedRoot, Path: path}
	return c, c.Verify(t.size, t.Root())
}

func (t *Tree) add(node digest.Digest) {
	for level := uint(0); ; level++ {
		index := t.size >> level
		if index^1 == t.watched>>level {
			t.kept[compact.NewNodeID(level, index)] = node
		}
		if index%2 == 0 {
			t.tops[level] = node
			break
		}
		node = parent(t.tops[level], node)
	}
	t.size++
}

// parent is the library's HashChildren without its allocations, which would cost
// as much as the hash.
func parent(left, right digest.Digest) digest.Digest {
	var input [1 + 2*sha256.Size]byte
	input[0] = rfc6962.RFC6962NodeHashPrefix
	copy(input[1:], left[:])
	copy(input[1+sha256.Size:], right[:])
	return sha256.Sum256(input[:])
}

// path looks up the nodes that a proof about the watched leaf is made of.
func (t *Tree) path(nodes proof.Nodes) ([]digest.Digest, error) {
	hashes := make([][]byte, len(nodes.IDs))
	for i, id := range nodes.IDs {
		node, kept := t.kept[id]
		if !kept {
			node = t.tops[id.Level]
		}
		hashes[i] = node[:]
	}
	hashes, err := nodes.Rehash(hashes, rfc6962.DefaultHasher.HashChildren)
	if err != nil {
		return nil, err
	}
	path := make([]digest.Digest, len(hashes))
	for i, hash := range hashes {
		path[i] = digest.Digest(hash)
	}
	return path, nil
}
