package index

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A batch is known here by the first half of its id.
const batchKeyLen = 16

var (
	memberBucket  = []byte("members") // batch, index: the standing that it last copied, its latest sequence
	batchBucket   = []byte("batches") // batch: its standing
	laggingBucket = []byte("lagging") // batch id, while any member has another standing
)

const standingLen = len(digest.Digest{})

func standingKey(r record.Record) []byte {
	standing := lifecycle.StandingOf(r)
	return standing[:]
}

func memberKey(m record.Membership) []byte {
	return binary.BigEndian.AppendUint32(slices.Clone(m.AnchorID[:batchKeyLen]), uint32(m.Index))
}

// applyMembership returns the batch whose members may have changed their standing.
func applyMembership(tx *bolt.Tx, e journal.Entry) (touched *anchor.ID, err error) {
	switch {
	case e.Source == record.BatchSource:
		return &e.AnchorID, tx.Bucket(batchBucket).Put(e.AnchorID[:batchKeyLen], standingKey(e.Record))
	case e.Batch == nil:
		return nil, nil
	}
	members := tx.Bucket(memberBucket)
	members.FillPercent = 0.9 // a batch's keys come in order, and no more come between them
	return &e.Batch.AnchorID, setIf(members, memberKey(*e.Batch), binary.BigEndian.AppendUint64(standingKey(e.Record), e.Seq), lifecycle.Follows(e.Record))
}

// lagging yields the latest sequence of each member that has not copied the batch's standing.
func lagging(tx *bolt.Tx, batch anchor.ID) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		prefix := batch[:batchKeyLen]
		standing, c := tx.Bucket(batchBucket).Get(prefix), tx.Bucket(memberBucket).Cursor()
		for k, v := c.Seek(prefix); standing != nil && bytes.HasPrefix(k, prefix); k, v = c.Next() {
			if !bytes.Equal(v[:standingLen], standing) && !yield(binary.BigEndian.Uint64(v[standingLen:])) {
				return
			}
		}
	}
}

func markLagging(tx *bolt.Tx, batch anchor.ID) error {
	lags := false
	for range lagging(tx, batch) {
		lags = true
		break
	}
	return setIf(tx.Bucket(laggingBucket), batch[:], []byte(record.BatchSource), lags)
}

// LaggingBatches returns up to limit batches that have a member to bring up to date.
func (x *Index) LaggingBatches(limit int) ([]journal.Key, error) {
	return x.firstKeys(laggingBucket, limit)
}

// LaggingMembers returns the sequences of those members' latest records.
func (x *Index) LaggingMembers(batch anchor.ID) (seqs []uint64, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		seqs = slices.Collect(lagging(tx, batch))
		return nil
	})
	return seqs, err
}
