package index

import (
	"time"

	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/rfc6962"
	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Tree is the right edge of the RFC 6962 tree whose leaves are the SHA-256 of
// each record in turn, and what the checkpoints among them have covered.
type Tree struct {
	Size uint64   `json:"size"`
	Edge [][]byte `json:"edge"`
	// News is the size at the last record that is not a checkpoint's own.
	News uint64 `json:"news"`

	// Series is that of the last checkpoint, and Covered its leaf count.
	Series  string `json:"series"`
	Covered uint64 `json:"covered"`
	// Since is when that was made, or if there is none, the first record.
	Since time.Time `json:"since"`
}

var (
	treeKey = []byte("tree")
	ranges  = &compact.RangeFactory{Hash: rfc6962.DefaultHasher.HashChildren}
)

func growTree(tx *bolt.Tx, group []*arrival) error {
	t, err := load[Tree](tx, treeKey)
	if err != nil {
		return err
	}
	edge, err := ranges.NewRange(0, t.Size, t.Edge)
	if err != nil {
		return err
	}
	for _, e := range group {
		if e.Revision == 0 {
			continue // not a record
		}
		leaf := digest.Sum(e.Bytes)
		if err := edge.Append(rfc6962.DefaultHasher.HashLeaf(leaf[:]), nil); err != nil {
			return err
		}
		if t.Size++; t.Size == 1 {
			t.Since = e.At
		}
		if e.Source != record.JournalSource {
			t.News = t.Size
		} else if e.Revision == 1 && e.Claim != nil {
			t.Series, t.Covered, t.Since = e.Claim.Series, max(t.Covered, e.Claim.Passport.LeafCount), e.At
		}
	}
	t.Edge = edge.Hashes()
	return save(tx, treeKey, t)
}

// Tree returns the tree over the records that the index has read.
func (x *Index) Tree() (Tree, error) { return view[Tree](x, treeKey) }

// Root returns the root of a tree that is not empty.
func (t Tree) Root() (root digest.Digest, err error) {
	edge, err := ranges.NewRange(0, t.Size, t.Edge)
	if err != nil {
		return root, err
	}
	hash, err := edge.GetRootHash(nil)
	copy(root[:], hash)
	return root, err
}
