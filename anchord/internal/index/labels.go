package index

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode"

	"github.com/dgraph-io/badger/v4"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// An anchor's label is its source, scope and series, as a person would search for them.
// Labels are kept in the journal's order and are searched by reading them. That finds any
// part of one, newest first, and the members of a compact batch can share their keys.
const labelTable table = 'l' // inverted place of the first: the labels of consecutive places, one to a line

const (
	// labelBlockBytes keeps a block under the size at which Badger stores a value apart.
	labelBlockBytes = 1000
	// labelBlocksAtOnce bounds one read, so that a search can stop and go on later.
	labelBlocksAtOnce = 50_000
)

func label(source anchor.Source, scope, series string) string {
	return fold(string(source) + " " + scope + " " + series)
}

func labelOf(e journal.Entry) string {
	_, scope := subjectOf(e)
	return label(e.Source, scope, seriesOf(e))
}

// fold gives one spelling to texts that differ in letter case, in spacing, or in how
// their accents are composed. The result has no line feed.
func fold(s string) string {
	s = strings.Join(strings.Fields(s), " ")
	if !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(s)
	}
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(s)))
}

func labelKey(first uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{byte(labelTable)}, ^first)
}

// addLabels takes an anchor's first record. The places of its leaves follow its own.
func (w keyWriter) addLabels(a *arrival) error {
	first, block := a.place, []byte(labelOf(a.Entry))
	for i, leaf := range a.leaves {
		if len(block)+len(leaf.label) < labelBlockBytes {
			block = append(append(block, '\n'), leaf.label...)
			continue
		}
		if err := w.batch.Set(labelKey(first.packed()), block); err != nil {
			return err
		}
		first, block = place{a.Seq, i}, []byte(leaf.label)
	}
	return w.batch.Set(labelKey(first.packed()), block)
}

// withLabel returns the anchors whose labels hold the words, newest first, from before
// the given place. It stops once it has limit of them or has read its share, and then
// returns the last place that it looked at.
func withLabel(txn *badger.Txn, words string, before place, limit int) (found []place, reached place, err error) {
	wanted := []byte(words)
	it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{byte(labelTable)}})
	defer it.Close()
	blocks := 0
	for it.Seek(labelKey(before.packed() - 1)); it.Valid(); it.Next() {
		first := ^binary.BigEndian.Uint64(it.Item().Key()[1:])
		err := it.Item().Value(func(block []byte) error {
			if !bytes.Contains(block, wanted) {
				return nil
			}
			for i, line := range slices.Backward(bytes.Split(block, []byte("\n"))) {
				if at := first + uint64(i); at < before.packed() && bytes.Contains(line, wanted) {
					found = append(found, unpackPlace(at))
				}
			}
			return nil
		})
		blocks++
		if err != nil || len(found) >= limit || blocks == labelBlocksAtOnce {
			return found, unpackPlace(first), err
		}
	}
	return found, place{}, nil
}
