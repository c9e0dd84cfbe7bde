package index

import (
	"encoding/binary"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

var (
	metaBucket = []byte("meta")
	// eventBucket lists the anchors that have an event of their own.
	eventBucket = []byte("events") // first sequence, id: source

	cancellingBucket = []byte("cancelling") // id: source
	unstampedBucket  = []byte("unstamped")  // created_at, id: source
)

// keyAt reads an entry whose key ends in an id, and whose value is the source.
func keyAt(k, v []byte) journal.Key {
	return journal.Key{Source: anchor.Source(v), ID: anchor.ID(k[len(k)-len(anchor.ID{}):])}
}

func seqKey(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }

func timeKey(t time.Time) []byte { return seqKey(uint64(max(t.Unix(), 0))) }

func apply(tx *bolt.Tx, a *arrival) error {
	if err := applyUse(tx, a); err != nil || a.Event == nil {
		return err
	}
	id, source := a.AnchorID[:], []byte(a.Source)
	if a.first {
		events := tx.Bucket(eventBucket)
		events.FillPercent = 1 // its keys come in order
		if err := events.Put(slices.Concat(seqKey(a.Seq), id), source); err != nil {
			return err
		}
	}
	if err := setIf(tx.Bucket(cancellingBucket), id, source, a.State == record.Cancelling); err != nil {
		return err
	}
	key := slices.Concat(timeKey(a.Event.CreatedAt.Time()), id)
	if err := setIf(tx.Bucket(stuckBucket), key, source, overview.IsStuck(a.Record)); err != nil {
		return err
	}
	if a.Timestamp != nil {
		if err := setIf(tx.Bucket(unstampedBucket), key, source, a.AwaitsTimestamp()); err != nil {
			return err
		}
	}
	if err := applyOTS(tx, a.Entry); err != nil {
		return err
	}
	return applyOwed(tx, a.Entry)
}

func setIf(b *bolt.Bucket, key, value []byte, present bool) error {
	if present {
		return b.Put(key, value)
	}
	return b.Delete(key)
}

// Page returns up to limit anchors that have an event of their own, in the journal's
// order. It starts past after, or with nil at the first.
func (x *Index) Page(after *anchor.ID, limit int) ([]journal.Key, error) {
	if after == nil {
		return x.firstKeys(eventBucket, limit)
	}
	at, err := x.locate(*after)
	if err != nil {
		return nil, err
	}
	return x.keysFrom(eventBucket, seqKey(at.seq+1), limit)
}

// Cancelling returns up to limit anchors whose cancellation is unfinished.
func (x *Index) Cancelling(limit int) ([]journal.Key, error) {
	return x.firstKeys(cancellingBucket, limit)
}

func (x *Index) firstKeys(bucket []byte, limit int) ([]journal.Key, error) {
	return x.keysFrom(bucket, nil, limit)
}

func (x *Index) keysFrom(bucket, from []byte, limit int) (keys []journal.Key, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		c := tx.Bucket(bucket).Cursor()
		for k, v := c.Seek(from); k != nil && len(keys) < limit; k, v = c.Next() {
			keys = append(keys, keyAt(k, v))
		}
		return nil
	})
	return keys, err
}
