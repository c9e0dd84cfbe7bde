package index

import (
	"iter"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
)

// unstampedPage bounds a read, since an open transaction stops the file from growing.
const unstampedPage = 256

// Unstamped yields the anchors that await a time-stamp, oldest first.
func (x *Index) Unstamped() iter.Seq[journal.Key] {
	return func(yield func(journal.Key) bool) {
		for from := []byte{}; from != nil; {
			var page []journal.Key
			page, from = x.unstampedFrom(from)
			for _, key := range page {
				if !yield(key) {
					return
				}
			}
		}
	}
}

func (x *Index) unstampedFrom(from []byte) (page []journal.Key, next []byte) {
	_ = x.db.View(func(tx *bolt.Tx) error { // fails only once the index is closed
		c := tx.Bucket(unstampedBucket).Cursor()
		for k, v := c.Seek(from); k != nil; k, v = c.Next() {
			if len(page) == unstampedPage {
				next = slices.Clone(k)
				break
			}
			page = append(page, keyAt(k, v))
		}
		return nil
	})
	return page, next
}

// UnstampedBacklog returns how many anchors await a time-stamp, and the date of
// the oldest one's event.
func (x *Index) UnstampedBacklog() (n int, since time.Time) { return x.backlogIn(unstampedBucket) }
