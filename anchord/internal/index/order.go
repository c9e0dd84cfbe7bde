package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"
	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// These tables let a list go from the newest anchor to the oldest, and pass over
// most of those that do not fit. A compact batch stands for its members in each,
// so that a member costs them nothing.

// orderTable is in the key store. It has each anchor under its source, and again
// under the empty source.
const orderTable table = 'o' // source, 0, inverted sequence: one byte if it is a compact batch

var (
	incompleteBucket = []byte("incomplete") // place: state, space, source
	minuteBucket     = []byte("minutes")    // Unix minute: the first and last sequence of the anchors made in it
)

// A candidate is an anchor that may fit a filter.
type candidate struct {
	place
	// withMembers marks a compact batch whose members are candidates too.
	withMembers bool
}

func orderKey(source anchor.Source, seq uint64) []byte {
	return slices.Concat([]byte{byte(orderTable)}, []byte(source), []byte{0}, seqKey(^seq))
}

// addOrder takes an anchor's first record.
func (w keyWriter) addOrder(a *arrival) error {
	sources := map[anchor.Source]bool{"": true, a.Source: true}
	var compact []byte
	for _, leaf := range a.leaves {
		sources[leaf.source] = true
		compact = []byte{1}
	}
	for source := range sources {
		if err := w.batch.Set(orderKey(source, a.Seq), compact); err != nil {
			return err
		}
	}
	return nil
}

// inOrder returns up to limit of a source's anchors, newest first, from before the
// given place. An empty source means any.
func (s *keyStore) inOrder(source anchor.Source, before place, limit int) (found []candidate, err error) {
	from := orderKey(source, unpackPlace(before.packed()-1).seq)
	prefix := from[:len(from)-8]
	err = s.view(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
		defer it.Close()
		for it.Seek(from); it.Valid() && len(found) < limit; it.Next() {
			value, err := it.Item().ValueCopy(nil)
			if err != nil {
				return err
			}
			seq := ^binary.BigEndian.Uint64(it.Item().Key()[len(prefix):])
			found = append(found, candidate{place{seq, ownRecord}, len(value) > 0})
		}
		return nil
	})
	return found, err
}

// applyOrder writes only each anchor's last state in the group, which for most is complete.
func applyOrder(tx *bolt.Tx, group []*arrival) error {
	latest := map[uint64]*arrival{}
	minutes := map[int64]seqRange{}
	for _, a := range group {
		if !a.isAnchor() {
			continue
		}
		latest[a.place.packed()] = a
		if a.first {
			minute := Made(a.Entry).Unix() / 60
			minutes[minute] = minutes[minute].join(seqRange{a.Seq, a.Seq})
		}
	}
	var err error
	incomplete := tx.Bucket(incompleteBucket)
	for _, at := range slices.Sorted(maps.Keys(latest)) {
		a := latest[at]
		source := a.Source
		if a.List != nil {
			source = "" // its members may be of any
		}
		err = errors.Join(err, setIf(incomplete, seqKey(at), incompleteValue(a.State, source), a.State != record.Complete))
	}
	for minute, added := range minutes {
		key := minuteKey(time.Unix(minute*60, 0))
		all := added.join(decodeSeqRange(tx.Bucket(minuteBucket).Get(key)))
		err = errors.Join(err, tx.Bucket(minuteBucket).Put(key, slices.Concat(seqKey(all.first), seqKey(all.last))))
	}
	return err
}

func incompleteValue(state record.State, source anchor.Source) []byte {
	return []byte(string(state) + " " + string(source))
}

// inState is [keyStore.inOrder] for the anchors in a state other than complete.
func (x *Index) inState(state record.State, source anchor.Source, before place, limit int) (found []candidate, err error) {
	compactBatch, ofSource := incompleteValue(state, ""), incompleteValue(state, source)
	err = x.db.View(func(tx *bolt.Tx) error {
		incomplete := tx.Bucket(incompleteBucket)
		c := incomplete.Cursor()
		for k, v := seekBefore(c, seqKey(before.packed())); k != nil && len(found) < limit; k, v = c.Prev() {
			at := unpackPlace(binary.BigEndian.Uint64(k))
			switch {
			case bytes.Equal(v, compactBatch):
				found = append(found, candidate{at, true})
			case !bytes.HasPrefix(v, compactBatch), source != "" && !bytes.Equal(v, ofSource):
				// It has another state or another source.
			case at.leaf != ownRecord && bytes.Equal(incomplete.Get(seqKey(place{at.seq, ownRecord}.packed())), compactBatch):
				// It comes with its batch.
			default:
				found = append(found, candidate{at, false})
			}
		}
		return nil
	})
	return found, err
}

// seekBefore moves to the last key that is less than the given one.
func seekBefore(c *bolt.Cursor, key []byte) (k, v []byte) {
	if k, _ := c.Seek(key); k == nil {
		return c.Last()
	}
	return c.Prev()
}

// A seqRange is a part of the journal, with both its ends. The zero value is empty.
type seqRange struct{ first, last uint64 }

func decodeSeqRange(v []byte) seqRange {
	if v == nil {
		return seqRange{}
	}
	return seqRange{binary.BigEndian.Uint64(v), binary.BigEndian.Uint64(v[8:])}
}

func (r seqRange) join(other seqRange) seqRange {
	if r.first == 0 || other.first == 0 {
		return seqRange{max(r.first, other.first), max(r.last, other.last)}
	}
	return seqRange{min(r.first, other.first), max(r.last, other.last)}
}

func minuteKey(t time.Time) []byte { return timeKey(t.Truncate(time.Minute)) }

// madeWithin returns the part of the journal in which the anchors of a period begin.
// Clocks can be set back, so every minute of the period is looked at.
func (x *Index) madeWithin(since, until time.Time) (within seqRange, err error) {
	if since.IsZero() && until.IsZero() {
		return seqRange{1, afterAll.seq - 1}, nil
	}
	end := seqKey(math.MaxUint64)
	if !until.IsZero() {
		end = minuteKey(until)
	}
	err = x.db.View(func(tx *bolt.Tx) error {
		c := tx.Bucket(minuteBucket).Cursor()
		for k, v := c.Seek(minuteKey(since)); k != nil && bytes.Compare(k, end) <= 0; k, v = c.Next() {
			within = within.join(decodeSeqRange(v))
		}
		return nil
	})
	return within, err
}
