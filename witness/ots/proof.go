// Package ots reads and writes OpenTimestamps proofs, and defines the event that
// carries one. It is specified in docs/bitcoin.md.
//
// A proof is a tree. It starts from a digest, and each edge is an operation, such as
// "append these bytes" or "SHA-256". An attestation at a node says where that node's
// message can be found: in a Bitcoin block's header, or for now only at a calendar.
package ots

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A Proof is the content of one .ots file. It is never changed.
type Proof struct {
	// fileHash made the root's message from the file that was stamped.
	fileHash opTag
	root     *node
}

type node struct {
	message      []byte
	attestations []attestation
	edges        []edge
}

type edge struct {
	op   operation
	next *node
}

// A Block is a claim that a proof leads to a Bitcoin block. Anyone can write one: it
// holds only if the header at that height has this Merkle root.
type Block struct {
	Height uint32
	// MerkleRoot is in the header's byte order. Explorers show it reversed.
	MerkleRoot digest.Digest
}

// A Promise is a calendar's word that it will put a message in a block. It is not
// signed, and proves nothing.
type Promise struct {
	// Calendar is the URL that the proof names. It is input from outside.
	Calendar   string
	Commitment []byte
}

// Blocks returns the blocks that the proof claims to lead to, lowest first. A proof
// with none is pending.
func (p *Proof) Blocks() (blocks []Block) {
	for n := range p.root.all() {
		for _, a := range n.attestations {
			if a.tag == bitcoinTag && len(n.message) == len(digest.Digest{}) {
				blocks = append(blocks, Block{Height: a.height, MerkleRoot: digest.Digest(n.message)})
			}
		}
	}
	slices.SortStableFunc(blocks, func(a, b Block) int { return cmp.Compare(a.Height, b.Height) })
	return blocks
}

// Promises returns the proof's pending attestations.
func (p *Proof) Promises() (promises []Promise) {
	for n := range p.root.all() {
		for _, a := range n.attestations {
			if a.tag == pendingTag {
				promises = append(promises, Promise{Calendar: a.url, Commitment: slices.Clone(n.message)})
			}
		}
	}
	return promises
}

// Extend returns the proof with a calendar's answer about one of its messages joined
// on. It fails if the answer is malformed, or would take the proof past a limit.
func (p *Proof) Extend(message, answer []byte) (*Proof, error) {
	branch, err := parseBranch(message, answer)
	if err != nil {
		return nil, err
	}
	extended := &Proof{fileHash: p.fileHash, root: p.root.clone()}
	for n := range extended.root.all() {
		if bytes.Equal(n.message, message) {
			n.merge(branch)
			return Parse(extended.Bytes())
		}
	}
	return nil, errors.New("the answer is about a message that the proof does not have")
}

// all yields the node, and then each one under it.
func (n *node) all() iter.Seq[*node] {
	return func(yield func(*node) bool) { n.walk(yield) }
}

func (n *node) walk(yield func(*node) bool) (more bool) {
	if !yield(n) {
		return false
	}
	for _, e := range n.edges {
		if !e.next.walk(yield) {
			return false
		}
	}
	return true
}

func (n *node) clone() *node {
	copied := &node{message: n.message, attestations: slices.Clone(n.attestations)}
	for _, e := range n.edges {
		copied.edges = append(copied.edges, edge{e.op, e.next.clone()})
	}
	return copied
}

// merge takes over all that another node says of the same message.
func (n *node) merge(other *node) {
	for _, a := range other.attestations {
		n.addAttestation(a)
	}
	for _, e := range other.edges {
		n.addEdge(e)
	}
}

// addAttestation and addEdge keep the order in which the reference software writes.
func (n *node) addAttestation(a attestation) {
	if i, known := slices.BinarySearchFunc(n.attestations, a, compareAttestations); !known {
		n.attestations = slices.Insert(n.attestations, i, a)
	}
}

func (n *node) addEdge(e edge) {
	i, known := slices.BinarySearchFunc(n.edges, e, func(a, b edge) int { return compareOperations(a.op, b.op) })
	if known {
		n.edges[i].next.merge(e.next)
	} else {
		n.edges = slices.Insert(n.edges, i, e)
	}
}
