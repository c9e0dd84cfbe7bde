package index

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// In these, bar meta, each value is an anchor's source.
var (
	metaBucket  = []byte("meta")
	idBucket    = []byte("ids")    // id
	rootBucket  = []byte("roots")  // start of the root, inverted sequence
	scopeBucket = []byte("scopes") // start of the scope's SHA-256, inverted sequence

	cancellingBucket = []byte("cancelling") // id
	unstampedBucket  = []byte("unstamped")  // created_at, id
)

// shortKey is how much of a root or a scope's hash is kept. Each hit is checked
// against its record, and short keys keep a large index in memory.
const shortKey = 8

func keyAt(k, v []byte) journal.Key {
	return journal.Key{Source: anchor.Source(v), ID: anchor.ID(k[len(k)-len(anchor.ID{}):])}
}

func apply(tx *bolt.Tx, e journal.Entry) (err error) {
	id, source := e.AnchorID[:], []byte(e.Source)
	if e.Revision == 1 {
		err = tx.Bucket(idBucket).Put(id, source)
		list := func(bucket []byte, d digest.Digest) {
			// Inverted, so that the newest comes first.
			err = errors.Join(err, tx.Bucket(bucket).Put(binary.BigEndian.AppendUint64(d[:shortKey], ^e.Seq), source))
		}
		root, scope := subjectOf(e)
		if root != nil {
			list(rootBucket, *root)
		}
		if scope != "" {
			list(scopeBucket, digest.Sum([]byte(scope)))
		}
	}
	if err = cmp.Or(err, applyUse(tx, e)); err != nil || e.Event == nil {
		return err
	}
	if err := setIf(tx.Bucket(cancellingBucket), id, source, e.State == record.Cancelling); err != nil {
		return err
	}
	key := append(timeKey(e.Event.CreatedAt.Time()), id...)
	if e.Timestamp != nil {
		if err := setIf(tx.Bucket(unstampedBucket), key, source, e.AwaitsTimestamp()); err != nil {
			return err
		}
	}
	return applyOwed(tx, e)
}

func setIf(b *bolt.Bucket, key, value []byte, present bool) error {
	if present {
		return b.Put(key, value)
	}
	return b.Delete(key)
}

// subjectOf includes rejections, so that a producer who only published can
// learn why there is no anchor.
func subjectOf(e journal.Entry) (root *digest.Digest, scope string) {
	switch {
	case e.Claim != nil:
		return &e.Claim.Root, e.Claim.Scope
	case e.Request == nil:
		return nil, ""
	}
	if d, err := digest.Parse(e.Request.Root); err == nil {
		root = &d
	}
	return root, e.Request.Scope
}

func timeKey(t time.Time) []byte { return binary.BigEndian.AppendUint64(nil, uint64(max(t.Unix(), 0))) }

// Page returns up to limit anchors and rejections in the order of their ids,
// starting past after, or with nil at the first.
func (x *Index) Page(after *anchor.ID, limit int) ([]journal.Key, error) {
	return x.page(idBucket, after, limit)
}

// Cancelling is [Index.Page] for the anchors whose cancellation is unfinished.
func (x *Index) Cancelling(limit int) ([]journal.Key, error) {
	return x.page(cancellingBucket, nil, limit)
}

func (x *Index) page(bucket []byte, after *anchor.ID, limit int) (keys []journal.Key, err error) {
	var from []byte
	if after != nil {
		from = slices.Concat(after[:], []byte{0})
	}
	err = x.db.View(func(tx *bolt.Tx) error {
		c := tx.Bucket(bucket).Cursor()
		for k, v := c.Seek(from); k != nil && len(keys) < limit; k, v = c.Next() {
			keys = append(keys, keyAt(k, v))
		}
		return nil
	})
	return keys, err
}
