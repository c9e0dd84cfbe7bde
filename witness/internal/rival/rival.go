// Package rival is the one rule for which claims are rivals. Checks, listings,
// the audit of a journal and the watcher's alerts all use it.
//
// Two claims of one operator are rivals if they contest each other (see
// [anchor.Claim.Contests]) and neither supersedes the other, directly or
// through others.
//
// Each claim supersedes at most one, so the claims form trees. One walk numbers
// them, and after that it takes constant time to say whether a line joins two.
package rival

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A Claim is as much of a signed claim as the rule needs. It is small, since a
// watcher or a journal may have millions.
type Claim struct {
	Operator   string
	ID         anchor.ID
	Supersedes *anchor.ID

	source         anchor.Source
	scope, series  string
	root           digest.Digest
	leafCount      uint64
	manifestDigest *digest.Digest
}

// Of returns the part of an operator's claim that the rule needs.
func Of(operator string, id anchor.ID, c *anchor.Claim) *Claim {
	return &Claim{
		Operator: operator, ID: id, Supersedes: c.Supersedes,
		source: c.Source, scope: c.Scope, series: c.Series,
		root: c.Root, leafCount: c.Passport.LeafCount, manifestDigest: c.Passport.ManifestDigest,
	}
}

// Root returns the claim's root.
func (c *Claim) Root() digest.Digest { return c.root }

func (c *Claim) whole() anchor.Claim {
	p := anchor.Passport{LeafCount: c.leafCount, ManifestDigest: c.manifestDigest}
	return anchor.Claim{Source: c.source, Scope: c.scope, Series: c.series, Root: c.root, Passport: p}
}

// A Name is something that only one list may have: a scope, or a series at one length.
type Name struct {
	operator, source string
	scope, series    string
	leafCount        uint64
}

// Names returns the claim's names. Any rival shares one of them.
func (c *Claim) Names() (names []Name) {
	source := strings.ToLower(string(c.source))
	if c.scope != "" {
		names = append(names, Name{operator: c.Operator, source: source, scope: c.scope})
	}
	if c.series != "" {
		names = append(names, Name{operator: c.Operator, source: source, series: c.series, leafCount: c.leafCount})
	}
	return names
}

// Rivals returns the rivals of one of the set's claims. If over a hundred claims
// share a name, it may return only some, but never none if there is one.
func (s *Set[T]) Rivals(item T) (rivals []T) {
	a := s.node(item)
	var found []*node[T]
	for _, name := range a.Names() {
		for _, b := range s.suspects[name] {
			if !joined(a, b) && a.whole().Contests(b.whole()) && !slices.Contains(found, b) {
				found = append(found, b)
				rivals = append(rivals, b.item)
			}
		}
	}
	return rivals
}

// maxCompared is how many claims of one name are all compared with each other.
const maxCompared = 100

// suspectsAmong returns the claims of one name with which the others must be
// compared. A signer chooses how many there are, so that must be few.
//
// A claim that is not joined to another was left by the walk before the other
// was entered, or entered after it was left. So if any claim with a certain root
// is a rival, the first to be left or the last to be entered is one too.
func suspectsAmong[T any](group []*node[T]) []*node[T] {
	if len(group) <= maxCompared {
		return group
	}
	firstLeft := slices.SortedFunc(slices.Values(group), func(a, b *node[T]) int { return cmp.Compare(a.left, b.left) })
	lastEntered := slices.SortedFunc(slices.Values(group), func(a, b *node[T]) int { return cmp.Compare(b.entered, a.entered) })
	var suspects []*node[T]
	for _, ordered := range [][]*node[T]{firstLeft, lastEntered} {
		suspects = slices.Concat(suspects,
			firstTwoValues(ordered, func(c *Claim) (digest.Digest, bool) { return c.root, true }),
			firstTwoValues(ordered, func(c *Claim) (uint64, bool) { return c.leafCount, c.leafCount != 0 }),
			firstTwoValues(ordered, (*Claim).listDigest),
		)
	}
	return suspects
}

func (c *Claim) listDigest() (d digest.Digest, stated bool) {
	if c.manifestDigest == nil {
		return d, false
	}
	return *c.manifestDigest, true
}

// firstTwoValues returns the first claim that states a value, and the first that
// states another. Whatever value a third claim has, it differs from one of them.
func firstTwoValues[T any, V comparable](ordered []*node[T], valueOf func(*Claim) (V, bool)) (found []*node[T]) {
	var first V
	for _, n := range ordered {
		value, stated := valueOf(n.Claim)
		switch {
		case !stated:
		case len(found) == 0:
			first = value
			found = append(found, n)
		case value != first:
			return append(found, n)
		}
	}
	return found
}
