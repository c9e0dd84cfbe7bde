package index

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"
	bloom "github.com/dgraph-io/badger/v4/y"
	bolt "go.etcd.io/bbolt"
)

// Nearly every new anchor has names that no other has. A search of the key store would
// cost each of them a seek in every segment, so fingerprints rule that out first.

// filterBucket maps the number of a full segment to a Bloom filter of its names' fingerprints.
var filterBucket = []byte("name-filters")

// filterBits for each name make about one false match in 5,000 for each segment.
const filterBits = 20

// seenNames has the fingerprints of the segment that is being filled. Only the index's
// writer uses it.
type seenNames struct {
	segment      uint32
	fingerprints map[uint32]struct{}
}

// fingerprint takes no more of a name than the key store keeps.
func fingerprint(hash []byte, lowerSource string) uint32 {
	return binary.BigEndian.Uint32(hash) ^ bloom.Hash([]byte(lowerSource))
}

// fingerprints reads those of one segment's names.
func (s *keyStore) fingerprints(segment uint32) (found map[uint32]struct{}, err error) {
	found = map[uint32]struct{}{}
	err = s.view(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{})
		defer it.Close()
		for _, t := range []table{headTable, scopeTable} {
			prefix := append(binary.BigEndian.AppendUint32([]byte{byte(hitTable)}, segment), byte(t))
			for it.Seek(prefix); it.ValidForPrefix(prefix); it.Next() {
				source, err := it.Item().ValueCopy(nil)
				if err != nil {
					return err
				}
				found[fingerprint(it.Item().Key()[len(prefix):], strings.ToLower(string(source)))] = struct{}{}
			}
		}
		return nil
	})
	return found, err
}

// hasName reports whether an anchor of one segment, of any source, may have the name.
func (s *keyStore) hasName(segment uint32, name Name) (found bool, err error) {
	err = s.view(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: hitKey(segment, name.table, name.hash, place{})[:hitPrefixLen]})
		defer it.Close()
		it.Rewind()
		found = it.Valid()
		return nil
	})
	return found, err
}

// loadSeenNames comes before a commit's keys are stored, or each would find itself.
func (x *Index) loadSeenNames() (err error) {
	segment := uint32(x.keys.anchors.Load() / segmentSize)
	if x.seen.fingerprints == nil || x.seen.segment != segment {
		x.seen.segment = segment
		x.seen.fingerprints, err = x.keys.fingerprints(segment)
	}
	return err
}

// maybeShared notes the names of new anchors, and returns those that another may have.
func (x *Index) maybeShared(tx *bolt.Tx, names []Name) (shared []Name, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	fingerprints := make([]uint32, len(names))
	for i, name := range names {
		fingerprints[i] = fingerprint(name.hash[:], name.source)
		if _, seen := x.seen.fingerprints[fingerprints[i]]; seen {
			shared = append(shared, name)
		}
		x.seen.fingerprints[fingerprints[i]] = struct{}{}
	}
	// One filter at a time, so that it stays in the processor's cache.
	for segment := range x.seen.segment {
		filter, err := x.filterOf(tx, segment)
		if err != nil {
			return nil, err
		}
		for i, name := range names {
			if !filter.MayContain(fingerprints[i]) {
				continue
			}
			// False matches grow with the journal, and a review of one would unpack a whole batch.
			if found, err := x.keys.hasName(segment, name); err != nil {
				return nil, err
			} else if found {
				shared = append(shared, name)
			}
		}
	}
	return shared, nil
}

// filterOf makes a full segment's filter when it is first needed.
func (x *Index) filterOf(tx *bolt.Tx, segment uint32) (bloom.Filter, error) {
	// A bucket for each, or a new filter would have its neighbours written again.
	b, err := tx.Bucket(filterBucket).CreateBucketIfNotExists(seqKey(uint64(segment)))
	if err != nil {
		return nil, err
	}
	if filter := b.Get(filterBucket); filter != nil {
		return filter, nil
	}
	fingerprints, err := x.keys.fingerprints(segment)
	if err != nil {
		return nil, err
	}
	filter := bloom.NewFilter(slices.Collect(maps.Keys(fingerprints)), filterBits)
	return filter, b.Put(filterBucket, filter)
}
