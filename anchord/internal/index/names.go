package index

import (
	"context"
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A Name is something that only one list may have: a source's scope, or its series at
// one length. Rivals share one.
type Name struct {
	// table is scopeTable or headTable.
	table table
	hash  digest.Digest
	// source is in lower case, since sources that differ only in that can be rivals.
	source string
}

// IsScope is false for a series' head.
func (n Name) IsScope() bool { return n.table == scopeTable }

func (n Name) key() []byte { return slices.Concat([]byte{byte(n.table)}, n.hash[:], []byte(n.source)) }

func nameAt(key []byte) Name {
	const hashEnd = 1 + len(digest.Digest{})
	return Name{table(key[0]), digest.Digest(key[1:hashEnd]), string(key[hashEnd:])}
}

// headHash returns nil for a claim that has no series.
func headHash(series string, leafCount uint64) *digest.Digest {
	if series == "" {
		return nil
	}
	return new(digest.Sum(binary.BigEndian.AppendUint64([]byte(series), leafCount)))
}

func headOf(c *anchor.Claim) *digest.Digest {
	if c == nil {
		return nil
	}
	return headHash(c.Series, c.Passport.LeafCount)
}

// NamesOf returns a claim's names, of which there are at most two.
func NamesOf(c anchor.Claim) []Name {
	return appendNames(nil, anchorKeys{source: c.Source, scope: nameHash(c.Scope), head: headOf(&c)})
}

func appendNames(names []Name, a anchorKeys) []Name {
	source := strings.ToLower(string(a.source))
	if a.scope != nil {
		names = append(names, Name{scopeTable, *a.scope, source})
	}
	if a.head != nil {
		names = append(names, Name{headTable, *a.head, source})
	}
	return names
}

// An Other is the latest record of an anchor that shares a name with some other.
type Other struct {
	journal.Entry
	// Earlier is true if it came into the journal before that one.
	Earlier bool
}

// Others yields the anchors that have a name, apart from one, newest first. It knows
// only those that the index has read, and ends after an error.
func (x *Index) Others(ctx context.Context, name Name, apartFrom anchor.ID) iter.Seq2[Other, error] {
	return func(yield func(Other, error) bool) {
		own, err := x.locate(apartFrom)
		if err == nil {
			err = x.eachNamed(ctx, name, own.place, func(e journal.Entry, at place) bool {
				return yield(Other{e, at.packed() < own.packed()}, nil)
			})
		}
		if err != nil {
			yield(Other{}, err)
		}
	}
}

// Named returns the latest records of the newest anchors that have a name, up to limit.
func (x *Index) Named(ctx context.Context, name Name, limit int) (found []journal.Entry, err error) {
	err = x.eachNamed(ctx, name, place{}, func(e journal.Entry, _ place) bool {
		found = append(found, e)
		return len(found) < limit
	})
	return found, err
}

// eachNamed calls visit until that returns false. The anchor at skip is not read.
func (x *Index) eachNamed(ctx context.Context, name Name, skip place, visit func(journal.Entry, place) bool) error {
	const page = 64
	for before := afterAll; ; {
		hits, err := x.keys.hits(name.table, name.hash, "", before, page)
		if err != nil {
			x.noteDamage(err)
			return err
		}
		for _, hit := range hits {
			before = hit.place
			if hit.place == skip || !strings.EqualFold(string(hit.source), name.source) {
				continue
			}
			e, err := x.latestAt(ctx, hit)
			if err != nil {
				return err
			}
			hasName := e.Claim != nil && slices.Contains(NamesOf(*e.Claim), name)
			if hasName && !visit(e, hit.place) {
				return nil
			}
		}
		if len(hits) < page {
			return nil
		}
	}
}
