package index

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// These two are made with the first record that needs them.
var (
	unsubmittedBucket = []byte("ots-unsubmitted") // created_at, id: source
	pendingBucket     = []byte("ots-pending")     // submitted_at, window, id: source
)

// A Window names the anchors whose pending proofs came from the same requests.
type Window struct {
	SubmittedAt time.Time
	Digest      digest.Digest
}

func (w Window) prefix() []byte { return slices.Concat(timeKey(w.SubmittedAt), w.Digest[:]) }

func timeAt(key []byte) time.Time { return time.Unix(int64(binary.BigEndian.Uint64(key)), 0).UTC() }

func applyOTS(tx *bolt.Tx, e journal.Entry) error {
	if e.OTS == nil {
		return nil
	}
	unsubmitted, err := tx.CreateBucketIfNotExists(unsubmittedBucket)
	if err != nil {
		return err
	}
	pending, err := tx.CreateBucketIfNotExists(pendingBucket)
	if err != nil {
		return err
	}
	id, source := e.AnchorID[:], []byte(e.Source)
	if err := setIf(unsubmitted, slices.Concat(timeKey(e.Event.CreatedAt.Time()), id), source, e.AwaitsCalendar()); err != nil {
		return err
	}
	window := Window{e.OTS.SubmittedAt, e.OTS.Window}
	return setIf(pending, slices.Concat(window.prefix(), id), source, e.AwaitsBlock())
}

// viewIfMade calls read, unless the bucket has never been needed.
func (x *Index) viewIfMade(name []byte, read func(*bolt.Bucket)) {
	_ = x.db.View(func(tx *bolt.Tx) error { // fails only once the index is closed
		if b := tx.Bucket(name); b != nil {
			read(b)
		}
		return nil
	})
}

// Unsubmitted returns up to limit anchors that no calendar has been given, oldest first.
func (x *Index) Unsubmitted(limit int) (keys []journal.Key) {
	x.viewIfMade(unsubmittedBucket, func(b *bolt.Bucket) {
		c := b.Cursor()
		for k, v := c.First(); k != nil && len(keys) < limit; k, v = c.Next() {
			keys = append(keys, keyAt(k, v))
		}
	})
	return keys
}

// PendingWindows returns the windows that have a pending proof, oldest first.
func (x *Index) PendingWindows() (windows []Window) {
	x.viewIfMade(pendingBucket, func(b *bolt.Bucket) {
		pastEveryID := bytes.Repeat([]byte{0xff}, len(digest.Digest{})+1)
		c := b.Cursor()
		for k, _ := c.First(); k != nil; {
			w := Window{SubmittedAt: timeAt(k), Digest: digest.Digest(k[8:])}
			windows = append(windows, w)
			k, _ = c.Seek(slices.Concat(w.prefix(), pastEveryID))
		}
	})
	return windows
}

// PendingIn returns the anchors of a window whose proofs are pending.
func (x *Index) PendingIn(w Window) (keys []journal.Key) {
	x.viewIfMade(pendingBucket, func(b *bolt.Bucket) {
		prefix := w.prefix()
		c := b.Cursor()
		for k, v := c.Seek(prefix); bytes.HasPrefix(k, prefix); k, v = c.Next() {
			keys = append(keys, keyAt(k, v))
		}
	})
	return keys
}

// UnsubmittedBacklog returns how many anchors no calendar has been given, and the date
// of the oldest one's event.
func (x *Index) UnsubmittedBacklog() (n int, since time.Time) { return x.backlogIn(unsubmittedBucket) }

// PendingBacklog returns how many proofs are pending, and when the oldest was submitted.
func (x *Index) PendingBacklog() (n int, since time.Time) { return x.backlogIn(pendingBucket) }

// backlogIn is for a bucket whose keys start with a time.
func (x *Index) backlogIn(name []byte) (n int, since time.Time) {
	x.viewIfMade(name, func(b *bolt.Bucket) {
		if first, _ := b.Cursor().First(); first != nil {
			n = b.Stats().KeyN
			since = timeAt(first)
		}
	})
	return n, since
}
