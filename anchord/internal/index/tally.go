package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// To count by state, each record must know the state that it ends. Nearly every
// anchor is complete, so only the others are kept, under keys that grow with time.
var (
	unfinishedBucket = []byte("unfinished") // created_at, id: a standing
	othersBucket     = []byte("others")     // the same for those that have ended; batch, index for members
	countsKey        = []byte("counts")
)

type counts struct {
	States map[record.State]uint64 `json:"states"`
	// Recent holds the newest anchors, newest first.
	Recent []journal.Key `json:"recent"`
	// Signed counts the last hour's events, by Unix minute.
	Signed      map[int64]uint64   `json:"signed"`
	Completions overview.Histogram `json:"completions"`
}

// A standing is an anchor's state, and when the anchor was made.
type standing struct {
	made   time.Time
	state  record.State
	source anchor.Source
	bucket []byte // nil for an anchor that is not kept
}

func (s standing) encode() []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(s.made.UnixNano())), string(s.state)+" "+string(s.source)...)
}

func decodeStanding(bucket, v []byte) standing {
	state, source, _ := bytes.Cut(v[8:], []byte(" "))
	return standing{time.Unix(0, int64(binary.BigEndian.Uint64(v))).UTC(), record.State(state), anchor.Source(source), bucket}
}

// A move is what one commit does to one anchor's standing.
type move struct{ from, to standing }

// tally writes only each anchor's last standing in the group, which for most is none.
func tally(tx *bolt.Tx, group []*arrival) error {
	c, err := load[counts](tx, countsKey)
	if err != nil {
		return err
	}
	if c.States == nil {
		c.States = map[record.State]uint64{}
		c.Signed = map[int64]uint64{}
	}
	var latest time.Time
	moves := map[string]move{}
	for _, a := range group {
		if !a.isAnchor() {
			continue
		}
		if err := c.noteRecord(tx, a, moves); err != nil {
			return err
		}
		latest = a.At
	}
	for _, key := range slices.Sorted(maps.Keys(moves)) {
		m := moves[key]
		if m.from.bucket != nil && !bytes.Equal(m.from.bucket, m.to.bucket) {
			err = errors.Join(err, tx.Bucket(m.from.bucket).Delete([]byte(key)))
		}
		if m.to.bucket != nil {
			err = errors.Join(err, tx.Bucket(m.to.bucket).Put([]byte(key), m.to.encode()))
		}
	}
	if !latest.IsZero() {
		c.trim(latest)
	}
	return errors.Join(err, save(tx, countsKey, c))
}

func (c *counts) noteRecord(tx *bolt.Tx, a *arrival, moves map[string]move) error {
	key := standingKeyOf(a.Entry)
	m, moved := moves[key]
	if !moved {
		m.from = storedStanding(tx, key, a)
		m.to = m.from
	}
	was := m.to.state
	if a.Batch != nil && a.Batch.Compact {
		withItsBatch, err := detach(tx, a)
		if err != nil {
			return err
		}
		was = cmp.Or(withItsBatch, was)
	}
	c.note(a, was)
	if a.FirstComplete {
		c.Completions.Add(a.At.Sub(m.to.made))
	}
	m.to = standing{m.to.made, a.State, a.Source, bucketFor(a.Record)}
	moves[key] = m
	if a.List != nil {
		return c.noteCompactBatch(tx, a)
	}
	return nil
}

func standingKeyOf(e journal.Entry) string {
	if e.Batch != nil {
		return string(memberKey(*e.Batch))
	}
	return string(append(timeKey(Made(e)), e.AnchorID[:]...))
}

// Made returns when an anchor was made. That is the same in each record of an anchor that has an event.
func Made(e journal.Entry) time.Time {
	if e.Event == nil {
		return e.At
	}
	return e.Event.CreatedAt.Time()
}

func storedStanding(tx *bolt.Tx, key string, a *arrival) standing {
	if a.first {
		return standing{made: a.At}
	}
	for _, bucket := range [][]byte{unfinishedBucket, othersBucket} {
		if v := tx.Bucket(bucket).Get([]byte(key)); v != nil {
			return decodeStanding(bucket, v)
		}
	}
	return standing{made: Made(a.Entry), state: record.Complete}
}

func bucketFor(r record.Record) []byte {
	switch {
	case r.State == record.Complete, r.State == record.Rejected:
		return nil
	case r.Batch != nil:
		return othersBucket
	case r.State.Open(), r.State == record.Cancelling, lifecycle.Retriable(r) && r.Successor == nil:
		return unfinishedBucket
	}
	return othersBucket
}

func (c *counts) note(a *arrival, was record.State) {
	c.States[a.State]++
	if c.States[was] > 0 {
		c.States[was]--
	}
	if !a.first {
		return
	}
	c.noteRecent(journal.KeyOf(a.Record))
	if a.Event != nil {
		c.Signed[a.At.Unix()/60] += eventsOf(a.Record)
	}
}

// eventsOf counts an anchor's own event, and one for each kind of evidence that it is to get.
func eventsOf(r record.Record) uint64 {
	events := uint64(1)
	if r.Timestamp != nil {
		events++
	}
	if r.OTS != nil {
		events++
	}
	return events
}

const recentRows = overview.Rows

func (c *counts) noteRecent(key journal.Key) {
	c.Recent = slices.Insert(c.Recent[:min(len(c.Recent), recentRows-1)], 0, key)
}

func (c *counts) trim(now time.Time) {
	maps.DeleteFunc(c.Signed, func(minute int64, _ uint64) bool { return now.Sub(time.Unix(minute*60, 0)).Abs() > time.Hour })
}
