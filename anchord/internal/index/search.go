package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A Search fits an anchor if either of its parts does. The zero value fits all.
type Search struct {
	// Prefix starts the anchor's id, its root, or the id of its own event.
	Prefix digest.Prefix
	// words are folded, and are part of its label.
	words string
}

// ParseSearch takes what a person typed for everything that it could be.
func ParseSearch(typed string) Search {
	s := Search{words: fold(strings.Trim(strings.TrimSpace(typed), "\"'`“”‘’"))}
	if s.words == "" {
		s.words = fold(typed) // it is only quotes, or nothing
	}
	if pointer, err := relay.ParsePointer(strings.TrimPrefix(s.words, "nostr:")); err == nil {
		typed = pointer.ID
	}
	s.Prefix, _ = digest.ParsePrefix(typed) // most words are not hex
	return s
}

func (s Search) fits(e journal.Entry) bool {
	if s == (Search{}) {
		return true
	}
	root, _ := subjectOf(e)
	for _, d := range []*digest.Digest{(*digest.Digest)(&e.AnchorID), root, eventIDOf(e)} {
		if d != nil && s.Prefix.Matches(*d) {
			return true
		}
	}
	return s.words != "" && strings.Contains(labelOf(e), s.words)
}

func eventIDOf(e journal.Entry) *digest.Digest {
	if e.Event == nil {
		return nil
	}
	id, _ := digest.Parse(e.Event.ID) // the daemon computed it
	return &id
}

// surePrefix is so many digits that a match is no accident. The labels are then not read,
// so the oldest anchor's id is found as quickly as the newest's.
const surePrefix = 8

// search returns up to limit anchors that may fit, newest first, from before the given
// place. If it stopped short of the oldest anchor, reached is the last that it looked at.
func (s *keyStore) search(wanted Search, source anchor.Source, before place, limit int) (found []candidate, reached place, err error) {
	var places []place
	err = s.view(func(txn *badger.Txn) error {
		places, err = s.withPrefix(txn, wanted.Prefix, source)
		isID := len(wanted.Prefix) >= surePrefix && len(places) > 0
		if err != nil || isID || wanted.words == "" {
			return err
		}
		var labelled []place
		labelled, reached, err = withLabel(txn, wanted.words, before, limit)
		places = append(places, labelled...)
		return err
	})
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(b.packed(), a.packed()) })
	for _, at := range slices.Compact(places) {
		if at.packed() < before.packed() && at.packed() >= reached.packed() && len(found) < limit {
			found = append(found, candidate{place: at})
		}
	}
	return found, reached, err
}

// withPrefix returns every anchor whose id, root or event id may start so, in no order.
// Very many can share a root, so another source's are passed over here, before any record
// is read. An empty source means any.
func (s *keyStore) withPrefix(txn *badger.Txn, p digest.Prefix, source anchor.Source) (places []place, err error) {
	if p == "" {
		return nil, nil
	}
	add := func(packed uint64, owner []byte) {
		if source == "" || string(source) == string(owner) {
			places = append(places, unpackPlace(packed))
		}
	}
	err = eachStartingWith(txn, []byte{byte(idTable)}, p, idPrefixLen, func(item *badger.Item) error {
		return item.Value(func(location []byte) error {
			add(binary.BigEndian.Uint64(location), location[8:])
			return nil
		})
	})
	addHit := func(item *badger.Item) error {
		return item.Value(func(owner []byte) error {
			add(^binary.BigEndian.Uint64(item.Key()[hitPrefixLen:]), owner)
			return nil
		})
	}
	for segment := range uint32(s.anchors.Load()/segmentSize) + 1 {
		for _, t := range []table{rootTable, eventTable} {
			head := hitKey(segment, t, digest.Digest{}, place{})[:hitPrefixLen-shortKeyLen]
			err = cmp.Or(err, eachStartingWith(txn, head, p, shortKeyLen, addHit))
		}
	}
	return places, err
}

// eachStartingWith visits the keys that have head, and then a digest that starts with p
// as far as its first kept bytes show.
func eachStartingWith(txn *badger.Txn, head []byte, p digest.Prefix, kept int, visit func(*badger.Item) error) error {
	digits := string(p[:min(len(p), 2*kept)])
	wholeBytes, _ := hex.DecodeString(digits[:len(digits)/2*2]) // a prefix is hex
	it := txn.NewIterator(badger.IteratorOptions{Prefix: slices.Concat(head, wholeBytes)})
	defer it.Close()
	for it.Rewind(); it.Valid(); it.Next() {
		start := hex.AppendEncode(nil, it.Item().Key()[len(head):][:kept])
		if !bytes.HasPrefix(start, []byte(digits)) {
			continue // it differs in an odd last digit
		}
		if err := visit(it.Item()); err != nil {
			return err
		}
	}
	return nil
}
