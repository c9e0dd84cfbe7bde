package index

import (
	"errors"

	"github.com/go-json-experiment/json"
	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

var (
	compactBucket   = []byte("compact")   // batch id: a compactBatch
	uncountedBucket = []byte("uncounted") // batch id, until its record says which leaves are repeats
	// detachedBucket has the members of compact batches that have records of their own.
	detachedBucket = []byte("detached") // batch, index
)

// A compactBatch is what is counted of one, and of its members.
type compactBatch struct {
	State record.State `json:"state"`
	// Members leaves out the repeats. Derived is how many have no record of their own.
	Members uint64 `json:"members"`
	Derived uint64 `json:"derived"`
	Repeats []byte `json:"repeats,omitempty"`
}

func loadCompact(tx *bolt.Tx, id anchor.ID) (b compactBatch, err error) {
	if data := tx.Bucket(compactBucket).Get(id[:]); data != nil {
		err = json.Unmarshal(data, &b)
	}
	return b, err
}

func saveCompact(tx *bolt.Tx, id anchor.ID, b compactBatch) error {
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return tx.Bucket(compactBucket).Put(id[:], data)
}

// noteCompactBatch moves the members whose records are derived to their batch's state.
func (c *counts) noteCompactBatch(tx *bolt.Tx, a *arrival) error {
	b, err := loadCompact(tx, a.AnchorID)
	if err != nil {
		return err
	}
	if !a.first {
		c.States[b.State] -= b.Derived
	}
	for i, leaf := range a.leaves {
		if a.repeats.IsRepeat(i) {
			continue
		}
		b.Members++
		b.Derived++
		if i >= len(a.leaves)-recentRows {
			c.noteRecent(journal.Key{Source: leaf.source, ID: leaf.id})
		}
	}
	if a.first {
		b.Repeats = a.repeats.Repeats
	}
	b.State = a.State
	c.States[b.State] += b.Derived
	if a.FirstComplete {
		c.Completions.AddMany(a.At.Sub(Made(a.Entry)), b.Members)
	}
	return errors.Join(
		saveCompact(tx, a.AnchorID, b),
		setIf(tx.Bucket(uncountedBucket), a.AnchorID[:], []byte(a.Source), !a.List.Counted),
	)
}

// detach stops counting a member with its batch, if this is its first stored record.
// It returns the state in which it was counted, or else "".
func detach(tx *bolt.Tx, a *arrival) (record.State, error) {
	detached := tx.Bucket(detachedBucket)
	key := memberKey(*a.Batch)
	if a.first || detached.Get(key) != nil {
		return "", detached.Put(key, []byte{1})
	}
	b, err := loadCompact(tx, a.Batch.AnchorID)
	if err != nil || b.Derived == 0 {
		return "", err
	}
	b.Derived--
	return b.State, errors.Join(detached.Put(key, []byte{1}), saveCompact(tx, a.Batch.AnchorID, b))
}

// UncountedBatches returns up to limit compact batches whose records do not yet say
// which leaves are repeats.
func (x *Index) UncountedBatches(limit int) ([]journal.Key, error) {
	return x.firstKeys(uncountedBucket, limit)
}

// Repeats returns that for a batch, as [record.List] has it.
func (x *Index) Repeats(batch anchor.ID) (repeats []byte, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		b, err := loadCompact(tx, batch)
		repeats = b.Repeats
		return err
	})
	return repeats, err
}
