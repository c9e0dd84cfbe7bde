package index

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// ByID returns the latest record of the anchor that has the id, or
// [journal.ErrNotFound].
func (x *Index) ByID(ctx context.Context, id anchor.ID) (journal.Entry, error) {
	source := x.sourceOf(id)
	if source == "" { // an index that lags must not pass for an anchor that is missing
		if err := x.Sync(ctx); err != nil {
			return journal.Entry{}, err
		}
		if source = x.sourceOf(id); source == "" {
			return journal.Entry{}, journal.ErrNotFound
		}
	}
	return x.journal.Known(ctx, journal.Key{Source: source, ID: id})
}

// Has reports whether the index has read a record of the id. It may lag.
func (x *Index) Has(id anchor.ID) bool { return x.sourceOf(id) != "" }

func (x *Index) sourceOf(id anchor.ID) (source anchor.Source) {
	_ = x.db.View(func(tx *bolt.Tx) error { // fails only once the index is closed
		source = anchor.Source(tx.Bucket(idBucket).Get(id[:]))
		return nil
	})
	return source
}

// ByRoot returns the latest records of up to limit anchors of a root, newest
// anchor first. An empty source means any.
func (x *Index) ByRoot(ctx context.Context, root digest.Digest, source anchor.Source, limit int) ([]journal.Entry, error) {
	return x.find(ctx, rootBucket, root, source, limit, func(r *digest.Digest, _ string) bool { return r != nil && *r == root })
}

// ByScope is [Index.ByRoot] for a scope.
func (x *Index) ByScope(ctx context.Context, scope string, source anchor.Source, limit int) ([]journal.Entry, error) {
	return x.find(ctx, scopeBucket, digest.Sum([]byte(scope)), source, limit, func(_ *digest.Digest, s string) bool { return s == scope })
}

func (x *Index) find(ctx context.Context, bucket []byte, d digest.Digest, source anchor.Source, limit int, fits func(*digest.Digest, string) bool) (found []journal.Entry, err error) {
	for from := d[:shortKey]; len(found) < limit; {
		key := x.nextHit(bucket, from, source)
		if key == nil {
			break
		}
		from = slices.Concat(key, []byte{0})
		e, err := x.journal.At(ctx, ^binary.BigEndian.Uint64(key[shortKey:]))
		if err == nil && fits(subjectOf(e)) {
			e, err = x.journal.Latest(ctx, journal.KeyOf(e.Record))
			found = append(found, e)
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// nextHit returns the first key from there on that has the same start, or nil.
func (x *Index) nextHit(bucket, from []byte, source anchor.Source) (key []byte) {
	_ = x.db.View(func(tx *bolt.Tx) error { // fails only once the index is closed
		c := tx.Bucket(bucket).Cursor()
		for k, v := c.Seek(from); key == nil && bytes.HasPrefix(k, from[:shortKey]); k, v = c.Next() {
			if source == "" || source == anchor.Source(v) {
				key = bytes.Clone(k)
			}
		}
		return nil
	})
	return key
}
