package index

import (
	"context"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Tally is the journal in figures.
type Tally struct {
	States         map[record.State]uint64
	EventsLastHour uint64
	Completions    overview.Histogram
	// Recent holds the newest anchors, and Unfinished the oldest of those that
	// are pending, partial, cancelling, or failed with no successor. A batch
	// stands for its members there.
	Recent, Unfinished []journal.Key
	UnfinishedSince    time.Time
}

// Tally takes as long for a million anchors as for a hundred.
func (x *Index) Tally() (t Tally, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		c, err := load[counts](tx, countsKey)
		c.trim(x.journal.Now())
		t.States, t.Recent, t.Completions = c.States, c.Recent, c.Completions
		for _, n := range c.Signed {
			t.EventsLastHour += n
		}
		cursor := tx.Bucket(unfinishedBucket).Cursor()
		for k, v := cursor.First(); k != nil && len(t.Unfinished) < overview.Rows; k, v = cursor.Next() {
			s := decodeStanding(unfinishedBucket, v)
			if t.Unfinished = append(t.Unfinished, keyAt(k, []byte(s.source))); len(t.Unfinished) == 1 {
				t.UnfinishedSince = s.made
			}
		}
		return err
	})
	return t, err
}

// Progress returns how far the index has read, and whether the journal has more.
func (x *Index) Progress(ctx context.Context) (cursor uint64, behind bool, err error) {
	head, err := x.journal.Head(ctx)
	cursor, _ = x.position()
	return cursor, cursor < head, err
}
