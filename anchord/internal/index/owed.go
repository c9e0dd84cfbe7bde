package index

import (
	"bytes"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// owedBucket has a bucket for each relay. Its keys are the source, a zero byte,
// created_at and the id, so that each source's backlog can be read by itself.
var owedBucket = []byte("owed")

// relayPrefix starts the name of a relay's bucket, which bbolt needs non-empty.
const relayPrefix = "relay "

func owedKey(source anchor.Source, created time.Time) []byte {
	return slices.Concat([]byte(source), []byte{0}, timeKey(created))
}

// pastSource is the first key after all of a source's.
func pastSource(source anchor.Source) []byte { return append([]byte(source), 1) }

func applyOwed(tx *bolt.Tx, e journal.Entry) error {
	key := append(owedKey(e.Source, e.Event.CreatedAt.Time()), e.AnchorID[:]...)
	for _, r := range e.Relays {
		owed, err := tx.Bucket(owedBucket).CreateBucketIfNotExists([]byte(relayPrefix + r.URL))
		if err == nil {
			err = setIf(owed, key, []byte(e.Source), lifecycle.Owed(e.Record, r))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// viewOwed calls read, unless nothing was ever owed to the relay.
func (x *Index) viewOwed(url string, read func(*bolt.Bucket)) {
	_ = x.db.View(func(tx *bolt.Tx) error { // fails only once the index is closed
		if owed := tx.Bucket(owedBucket).Bucket([]byte(relayPrefix + url)); owed != nil {
			read(owed)
		}
		return nil
	})
}

// SourcesOwed returns the sources that have an anchor that a relay is owed.
func (x *Index) SourcesOwed(url string) (sources []anchor.Source) {
	x.viewOwed(url, func(owed *bolt.Bucket) {
		c := owed.Cursor()
		for k, v := c.First(); k != nil; k, v = c.Seek(pastSource(anchor.Source(v))) {
			sources = append(sources, anchor.Source(v))
		}
	})
	return sources
}

// An OwedScan reads what one relay is owed of one source, oldest first. It reads a
// page at a time, since an open transaction stops the file from growing.
type OwedScan struct {
	index *Index
	url   string
	// from is nil once the scan is done. end is the first key that is left out.
	from, end []byte
}

// Owed begins a scan of the anchors whose events are dated from since up to until.
// A zero until sets no bound.
func (x *Index) Owed(url string, source anchor.Source, since, until time.Time) *OwedScan {
	s := &OwedScan{index: x, url: url, from: owedKey(source, since), end: pastSource(source)}
	if !until.IsZero() {
		s.end = owedKey(source, until.Add(time.Second))
	}
	return s
}

// Done reports whether the scan has read its last anchor.
func (s *OwedScan) Done() bool { return s.from == nil }

// Next returns up to limit more anchors.
func (s *OwedScan) Next(limit int) (page []journal.Key) {
	from := s.from
	s.from = nil
	s.index.viewOwed(s.url, func(owed *bolt.Bucket) {
		c := owed.Cursor()
		for k, v := c.Seek(from); k != nil && bytes.Compare(k, s.end) < 0; k, v = c.Next() {
			if len(page) == limit {
				s.from = slices.Clone(k)
				return
			}
			page = append(page, keyAt(k, v))
		}
	})
	return page
}

// Backlog returns how many anchors are owed to a relay. It reads only the
// headers of their pages.
func (x *Index) Backlog(url string) (n int) {
	x.viewOwed(url, func(owed *bolt.Bucket) { n = owed.Stats().KeyN })
	return n
}

// RelaysWithBacklog returns the relays to which any anchor is owed.
func (x *Index) RelaysWithBacklog() (urls []string) {
	_ = x.db.View(func(tx *bolt.Tx) error { // fails only once the index is closed
		return tx.Bucket(owedBucket).ForEachBucket(func(name []byte) error {
			if first, _ := tx.Bucket(owedBucket).Bucket(name).Cursor().First(); first != nil {
				urls = append(urls, string(bytes.TrimPrefix(name, []byte(relayPrefix))))
			}
			return nil
		})
	})
	return urls
}
