package evidence

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// Lists are the claims lists that an auditor holds. Each is filed under the batch
// that its own claims give, so none is trusted. A nil Lists has none.
//
// They may hold millions of claims. After [Lists.Seal], they are only read.
type Lists struct {
	all     []*list
	byBatch map[anchor.ID]*list
	// shapes has one copy of each shape, by its JSON.
	shapes map[string]*anchor.Claim
	// index is sorted by key. A map would take three times the memory.
	index []indexEntry
	seed  maphash.Seed

	refusals []Refusal
}

// A Refusal says why a list was not used. Batch is the one that it names, or zero.
type Refusal struct {
	Batch anchor.ID
	Err   error
}

type list struct {
	batch  anchor.ID
	leaves []leaf
	tree   *tree.Tree
}

// A leaf is a claim, kept small. Its shape is what most claims have in common: the
// source, and the passport without its count and digest.
type leaf struct {
	shape          *anchor.Claim
	id             anchor.ID
	root           digest.Digest
	scope, series  string
	supersedes     *anchor.ID
	leafCount      uint64
	manifestDigest *digest.Digest
}

// An indexEntry leads from the hash of a [Lookup] to a leaf.
type indexEntry struct {
	key        uint64
	list, leaf uint32
}

// NewLists returns an empty set of lists.
func NewLists() *Lists {
	return &Lists{byBatch: map[anchor.ID]*list{}, shapes: map[string]*anchor.Claim{}, seed: maphash.MakeSeed()}
}

// Add takes a list, if its claims give the batch that it names. ids are the claims'.
func (ls *Lists) Add(batch anchor.ID, claims []anchor.Claim, ids []anchor.ID) error {
	t, err := treeOf(batch, ids)
	if err != nil || ls.Has(batch) {
		return err
	}
	l := &list{batch: batch, tree: t, leaves: make([]leaf, len(claims))}
	for i, c := range claims {
		l.leaves[i] = leaf{ls.shapeOf(c), ids[i], c.Root, c.Scope, c.Series, c.Supersedes, c.Passport.LeafCount, c.Passport.ManifestDigest}
		for _, lookup := range LookupsOf(&c, ids[i]) {
			ls.index = append(ls.index, indexEntry{maphash.Comparable(ls.seed, lookup), uint32(len(ls.all)), uint32(i)})
		}
	}
	ls.all = append(ls.all, l)
	ls.byBatch[batch] = l
	return nil
}

// treeOf returns the tree over the ids, if it is the batch's.
func treeOf(batch anchor.ID, ids []anchor.ID) (*tree.Tree, error) {
	passport, err := record.DigestsPassport(uint64(len(ids)))
	if err != nil {
		return nil, err
	}
	t, err := tree.New(passport.Rules)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if _, err := t.Add(id[:]); err != nil {
			return nil, err
		}
	}
	// Root builds the levels, so that proofs only read the tree.
	id, err := anchor.Claim{Source: record.BatchSource, Root: t.Root(), Passport: passport}.ID()
	if err != nil || id != batch || len(ids) == 0 {
		return nil, fmt.Errorf("its claims do not give the root and count of batch %s, so it was cut or altered", batch)
	}
	return t, nil
}

func (ls *Lists) shapeOf(c anchor.Claim) *anchor.Claim {
	shape := &anchor.Claim{Source: c.Source, Passport: c.Passport}
	shape.Passport.LeafCount = 0
	shape.Passport.ManifestDigest = nil
	key, _ := json.Marshal(shape) // it was read from JSON
	if ls.shapes[string(key)] == nil {
		ls.shapes[string(key)] = shape
	}
	return ls.shapes[string(key)]
}

// Refuse notes a list that was not used.
func (ls *Lists) Refuse(r Refusal) { ls.refusals = append(ls.refusals, r) }

// Seal ends the adding of lists.
func (ls *Lists) Seal() {
	ls.shapes = nil
	slices.SortFunc(ls.index, func(a, b indexEntry) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Or(cmp.Compare(a.list, b.list), cmp.Compare(a.leaf, b.leaf))
	})
}

// Refusals returns those that were noted, in order.
func (ls *Lists) Refusals() []Refusal {
	if ls == nil {
		return nil
	}
	return ls.refusals
}

// Has reports whether the batch has a good list.
func (ls *Lists) Has(batch anchor.ID) bool { return ls != nil && ls.byBatch[batch] != nil }

// Explain reports whether the lists leave nothing to ask about a batch's event. One
// that expires is never explained, since others like it may be gone.
func (ls *Lists) Explain(batch *Event) bool {
	return batch.AnchorID != nil && ls.Has(*batch.AnchorID) && batch.Tags.Find("expiration") == nil
}

// Find returns the members that a lookup finds.
func (ls *Lists) Find(lookup Lookup) (members []*Member) {
	if ls == nil || len(ls.index) == 0 {
		return nil
	}
	key := maphash.Comparable(ls.seed, lookup)
	first, _ := slices.BinarySearchFunc(ls.index, key, func(e indexEntry, key uint64) int { return cmp.Compare(e.key, key) })
	for _, e := range ls.index[first:] {
		if e.key != key {
			break
		}
		m := ls.all[e.list].member(int(e.leaf))
		if slices.Contains(LookupsOf(&m.Claim, m.ID), lookup) { // two lookups can share a key
			members = append(members, m)
		}
	}
	return members
}

// Members returns a batch's members of a source, in any letter case, or with none
// given, all of them.
func (ls *Lists) Members(batch anchor.ID, source anchor.Source) (members []*Member) {
	if !ls.Has(batch) {
		return nil
	}
	l := ls.byBatch[batch]
	for i, leaf := range l.leaves {
		if source == "" || strings.EqualFold(string(leaf.shape.Source), string(source)) {
			members = append(members, l.member(i))
		}
	}
	return members
}

func (l *list) member(i int) *Member {
	leaf := l.leaves[i]
	c := *leaf.shape
	c.Root = leaf.root
	c.Scope = leaf.scope
	c.Series = leaf.series
	c.Supersedes = leaf.supersedes
	c.Passport.LeafCount = leaf.leafCount
	c.Passport.ManifestDigest = leaf.manifestDigest
	return &Member{Claim: c, ID: leaf.id, Batch: l.batch, prove: func() tree.Proof { return l.tree.Prove(uint64(i)) }}
}
