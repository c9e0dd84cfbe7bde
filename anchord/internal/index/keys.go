package index

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/nostranchor/nostr-anchor/anchord/internal/checksum"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A keyStore holds the keys by which an anchor is found: its id, its root, its scope
// and its series. They are random and written once, so a B-tree would rewrite a page for each.
// They are kept in a log-structured store, which appends them and merges later.
//
// The other tables stay in bbolt. They are queues, whose deleted keys such a store
// would step over at each read.
type keyStore struct {
	db  *badger.DB
	dir string
	// anchors counts those up to the index's cursor, and so numbers the next one's segment.
	anchors atomic.Uint64
}

// The first byte of a key names its table.
type table byte

const (
	idTable table = 'i' // start of the id: the place, the source
	// hitTable has the next five, each after the number of a segment.
	hitTable    table = 'x'
	rootTable   table = 'r' // start of the root, inverted place: the source
	eventTable  table = 'v' // the same for the id of the anchor's own event
	scopeTable  table = 's' // the same for the scope's SHA-256
	seriesTable table = 'e' // the same for that of the series
	headTable   table = 'h' // the same for that of the series and its length
)

// segmentSize is how many anchors have their roots and scopes sorted together. A full
// segment is never merged with newer keys, so these cost the same to store at any size.
// The price is one seek for each segment in a search, which no request waits for.
const segmentSize = 1 << 19

// keysCursor holds the last sequence whose keys are all stored.
var keysCursor = []byte("cursor")

const (
	// idPrefixLen is enough of an id that no two share it.
	idPrefixLen = 16
	// shortKeyLen is how much of a root or a scope's hash is kept. Each hit is checked
	// against its record.
	shortKeyLen = 8
)

// A place is where an anchor first appears in the journal.
type place struct {
	seq uint64
	// leaf is its index in the compact batch that has that sequence, or ownRecord.
	leaf int
}

const ownRecord = -1

// packed keeps the order of places. A sequence has 48 bits, and a leaf 16.
func (p place) packed() uint64 { return p.seq<<16 | uint64(p.leaf+1) }

func unpackPlace(n uint64) place { return place{seq: n >> 16, leaf: int(n&0xffff) - 1} }

// anchorKeys are what the store keeps of one anchor.
type anchorKeys struct {
	id     anchor.ID
	source anchor.Source
	// Each of these is nil if it has none.
	root, event, scope, series, head *digest.Digest
	label                            string
}

// The sizes are for a daemon that shares its machine. Tables are mapped, so what is
// read of them is page cache.
func keyStoreOptions(dir string) badger.Options {
	opts := badger.DefaultOptions(dir)
	opts.TableSizeMultiplier = 1 // a merge holds several tables in memory
	return opts.
		WithLogger(nil).
		WithMetricsEnabled(false).
		WithSyncWrites(true). // the keys must be on disk before the cursor in bbolt is
		WithDetectConflicts(false).
		WithChecksumVerificationMode(options.OnBlockRead).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithMemTableSize(12 << 20).
		WithNumMemtables(3).
		WithNumCompactors(2).
		WithNumLevelZeroTables(8).
		WithNumLevelZeroTablesStall(20).
		WithBaseTableSize(4 << 20).
		WithBaseLevelSize(64 << 20).
		WithValueThreshold(1 << 10).
		WithValueLogFileSize(1 << 20)
}

// openKeyStore opens a store that shows no damage, or creates one.
func openKeyStore(dir string) (*keyStore, error) {
	if _, err := checksum.Verify(dir); err != nil {
		return nil, err
	}
	// Badger panics on some damage, in a goroutine of its own. That must not happen twice.
	marker := openingMarker(dir)
	f, err := os.OpenFile(marker, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil, errors.New("the last start ended while it was being opened")
	} else if err != nil {
		return nil, err
	}
	if err := f.Close(); err != nil {
		return nil, err
	}
	db, err := badger.Open(keyStoreOptions(dir))
	if err != nil {
		return nil, err
	}
	return &keyStore{db: db, dir: dir}, os.Remove(marker)
}

func openingMarker(dir string) string { return dir + ".opening" }

func removeKeyStore(dir string) error {
	return errors.Join(checksum.Remove(dir), os.RemoveAll(dir), os.RemoveAll(openingMarker(dir)))
}

// close leaves a store that has no room as a crash would.
func (s *keyStore) close() error {
	if err := checkRoom(s.dir, s.anchors.Load()); err != nil {
		return err
	}
	if err := s.db.Close(); err != nil {
		return err
	}
	return checksum.Write(s.dir)
}

// view marks any failure to read as damage, since nothing else can cause one.
func (s *keyStore) view(read func(*badger.Txn) error) error {
	if err := s.db.View(read); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}

// get returns nil if there is no such key.
func get(txn *badger.Txn, key []byte) ([]byte, error) {
	item, err := txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return item.ValueCopy(nil)
}

func (s *keyStore) cursor() (seq uint64, err error) {
	err = s.view(func(txn *badger.Txn) error {
		value, err := get(txn, keysCursor)
		if len(value) == 8 {
			seq = binary.BigEndian.Uint64(value)
		}
		return err
	})
	return seq, err
}

func idKey(id anchor.ID) []byte { return slices.Concat([]byte{byte(idTable)}, id[:idPrefixLen]) }

// A location is an anchor's place and source. The zero value is that of no anchor.
type location struct {
	place
	source anchor.Source
}

func (l location) found() bool { return l.seq > 0 }

// foundIn takes an empty source for any.
func (l location) foundIn(source anchor.Source) bool {
	return l.found() && (source == "" || source == l.source)
}

// locate returns the location of each id.
func (s *keyStore) locate(ids ...anchor.ID) ([]location, error) {
	locations := make([]location, len(ids))
	err := s.view(func(txn *badger.Txn) error {
		for i, id := range ids {
			value, err := get(txn, idKey(id))
			if err != nil {
				return err
			}
			if value != nil {
				locations[i] = location{unpackPlace(binary.BigEndian.Uint64(value)), anchor.Source(value[8:])}
			}
		}
		return nil
	})
	return locations, err
}

const hitPrefixLen = 1 + 4 + 1 + shortKeyLen

// hitKey inverts the place, so that the newest comes first.
func hitKey(segment uint32, t table, d digest.Digest, p place) []byte {
	key := append(make([]byte, 0, hitPrefixLen+8+1), byte(hitTable))
	key = binary.BigEndian.AppendUint32(key, segment)
	key = append(key, byte(t))
	key = append(key, d[:shortKeyLen]...)
	return binary.BigEndian.AppendUint64(key, ^p.packed())
}

// hits returns up to limit anchors that may have the root or scope, newest first,
// from before the given place. An empty source means any.
func (s *keyStore) hits(t table, d digest.Digest, source anchor.Source, before place, limit int) (found []location, err error) {
	err = s.view(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{})
		defer it.Close()
		for segment := int64(s.anchors.Load() / segmentSize); segment >= 0; segment-- {
			from := hitKey(uint32(segment), t, d, before)
			for it.Seek(append(from, 0)); it.ValidForPrefix(from[:hitPrefixLen]) && len(found) < limit; it.Next() {
				value, err := it.Item().ValueCopy(nil)
				if err != nil {
					return err
				}
				if source == "" || source == anchor.Source(value) {
					at := unpackPlace(^binary.BigEndian.Uint64(it.Item().Key()[hitPrefixLen:]))
					found = append(found, location{at, anchor.Source(value)})
				}
			}
		}
		return nil
	})
	return found, err
}

// afterAll is later than any place.
var afterAll = unpackPlace(1<<64 - 1)

// A keyWriter adds keys. To add the same ones again is harmless.
type keyWriter struct {
	batch   *badger.WriteBatch
	anchors *atomic.Uint64
}

func (w keyWriter) add(a anchorKeys, at place) error {
	location := append(binary.BigEndian.AppendUint64(make([]byte, 0, 8+len(a.source)), at.packed()), a.source...)
	source := location[8:]
	segment := uint32((w.anchors.Add(1) - 1) / segmentSize)
	err := w.batch.Set(idKey(a.id), location)
	if err == nil && a.root != nil {
		err = w.batch.Set(hitKey(segment, rootTable, *a.root, at), source)
	}
	if err == nil && a.event != nil {
		err = w.batch.Set(hitKey(segment, eventTable, *a.event, at), source)
	}
	if err == nil && a.scope != nil {
		err = w.batch.Set(hitKey(segment, scopeTable, *a.scope, at), source)
	}
	if err == nil && a.series != nil {
		err = w.batch.Set(hitKey(segment, seriesTable, *a.series, at), source)
	}
	if err == nil && a.head != nil {
		err = w.batch.Set(hitKey(segment, headTable, *a.head, at), source)
	}
	return err
}

// write stores what add adds, which is the keys of at most so many anchors, and then the cursor.
func (s *keyStore) write(cursor, atMost uint64, add func(keyWriter) error) error {
	if err := checkRoom(s.dir, s.anchors.Load()+atMost); err != nil {
		return err
	}
	batch := s.db.NewWriteBatch()
	defer batch.Cancel()
	if err := add(keyWriter{batch, &s.anchors}); err != nil {
		return err
	}
	// A batch's writes reach the log in their order.
	if err := batch.Set(keysCursor, binary.BigEndian.AppendUint64(nil, cursor)); err != nil {
		return err
	}
	return batch.Flush()
}
