package tree

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"golang.org/x/crypto/sha3"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// Rules are the choices that fix a tree's root for a list of leaves.
type Rules struct {
	OddNode    OddNodeRule `json:"odd_node_rule"`
	Hash       Hash        `json:"hash"`
	LeafHash   LeafHash    `json:"leaf_hash"`
	LeafPrefix Prefix      `json:"leaf_prefix"`
	NodePrefix Prefix      `json:"node_prefix"`
	LeafOrder  LeafOrder   `json:"leaf_order"`
	PairOrder  PairOrder   `json:"pair_order"`
	ByteOrder  ByteOrder   `json:"byte_order"`
	// NodeEncoding may be empty, which means [NodesBytes].
	NodeEncoding NodeEncoding `json:"node_encoding,omitzero"`
}

// An OddNodeRule is the tree's shape: what becomes of an unpaired node.
type OddNodeRule string

// The shapes.
const (
	Promote   OddNodeRule = "promote"   // it moves up unchanged, as in RFC 6962
	Duplicate OddNodeRule = "duplicate" // it is paired with itself
	Heap      OddNodeRule = "heap"      // leaves fill a binary heap from its end
	Zero      OddNodeRule = "zero"      // it is paired with 32 zero bytes
	Pad       OddNodeRule = "pad"       // leaf nodes of 32 zero bytes fill the list up to a power of two
)

// A Hash is the hash function.
type Hash string

// The hash functions.
const (
	SHA256    Hash = "sha256"
	SHA256d   Hash = "sha256d"   // SHA-256 twice
	Keccak256 Hash = "keccak256" // Ethereum's, which is not SHA3-256
)

// A LeafHash is how often a prefixed leaf is hashed to make its node.
type LeafHash string

// The counts.
const (
	HashNone  LeafHash = "none"
	HashOnce  LeafHash = "once"
	HashTwice LeafHash = "twice"
)

// A Prefix is bytes put ahead of what is hashed, as lower-case hex.
type Prefix string

// A LeafOrder is the order of the leaf nodes.
type LeafOrder string

// The orders of leaves.
const (
	LeavesGiven  LeafOrder = "given"
	LeavesSorted LeafOrder = "sorted" // ascending bytes, after hashing
)

// A PairOrder is the order of two children under their parent's hash.
type PairOrder string

// The orders of pairs.
const (
	PairsPositional PairOrder = "positional"
	PairsSorted     PairOrder = "sorted" // the smaller first
)

// A ByteOrder says whether leaves and root are written backwards.
type ByteOrder string

// The byte orders.
const (
	Natural  ByteOrder = "natural"
	Reversed ByteOrder = "reversed" // as Bitcoin displays hashes
)

// A NodeEncoding says in what form two children are hashed to make their parent.
type NodeEncoding string

// The encodings of nodes.
const (
	NodesBytes NodeEncoding = "bytes"
	NodesHex   NodeEncoding = "hex" // as lower-case hex text
)

var hashes = map[Hash]func([]byte) digest.Digest{
	SHA256: digest.Sum,
	SHA256d: func(b []byte) digest.Digest {
		first := sha256.Sum256(b)
		return sha256.Sum256(first[:])
	},
	Keccak256: func(b []byte) digest.Digest {
		var sum digest.Digest
		h := sha3.NewLegacyKeccak256()
		h.Write(b)
		h.Sum(sum[:0])
		return sum
	},
}

func (r Rules) check() error {
	for _, err := range []error{
		checkShape(r.OddNode),
		oneOf("hash", r.Hash, SHA256, SHA256d, Keccak256),
		oneOf("leaf_hash", r.LeafHash, HashNone, HashOnce, HashTwice),
		oneOf("leaf_order", r.LeafOrder, LeavesGiven, LeavesSorted),
		oneOf("pair_order", r.PairOrder, PairsPositional, PairsSorted),
		oneOf("byte_order", r.ByteOrder, Natural, Reversed),
		oneOf("node_encoding", r.NodeEncoding, "", NodesBytes, NodesHex),
	} {
		if err != nil {
			return err
		}
	}
	return nil
}

func checkShape(shape OddNodeRule) error {
	return oneOf("odd_node_rule", shape, Promote, Duplicate, Heap, Zero, Pad)
}

func oneOf[T ~string](name string, value T, known ...T) error {
	if slices.Contains(known, value) {
		return nil
	}
	return fmt.Errorf("no tree can be computed with %s %q", name, value)
}

func (p Prefix) bytes() ([]byte, error) {
	b, err := hex.DecodeString(string(p))
	if err != nil {
		return nil, fmt.Errorf("no tree can be computed with the prefix %q", p)
	}
	return b, nil
}
