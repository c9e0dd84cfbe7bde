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
	"slices"
	"strings"
	"unique"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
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
	rules          unique.Handle[Rules]
	leafCount      uint64
	manifestDigest *digest.Digest
}

// Rules are the members of a passport that decide which root some steps give.
type Rules struct {
	tree     tree.Rules
	leafRule anchor.LeafRule
	encoding anchor.Encoding
}

// RulesOf returns a passport's rules, in a form that can be compared.
func RulesOf(p anchor.Passport) Rules { return Rules{p.Rules, p.LeafRule, p.Encoding} }

// Of returns the part of an operator's claim that the rule needs.
func Of(operator string, id anchor.ID, c *anchor.Claim) *Claim {
	return &Claim{
		Operator: operator, ID: id, Supersedes: c.Supersedes,
		source: c.Source, scope: c.Scope, series: c.Series,
		root: c.Root, rules: unique.Make(RulesOf(c.Passport)), leafCount: c.Passport.LeafCount, manifestDigest: c.Passport.ManifestDigest,
	}
}

// Root returns the claim's root.
func (c *Claim) Root() digest.Digest { return c.root }

func (c *Claim) whole() anchor.Claim {
	rules := c.rules.Value()
	p := anchor.Passport{
		Rules: rules.tree, LeafRule: rules.leafRule, Encoding: rules.encoding,
		LeafCount: c.leafCount, ManifestDigest: c.manifestDigest,
	}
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

// BindOtherSteps reports whether two claims would contest each other if they had
// one name.
func BindOtherSteps(a, b *anchor.Claim) bool {
	underOneName := func(c *anchor.Claim) anchor.Claim {
		return anchor.Claim{Scope: "any", Root: c.Root, Passport: c.Passport}
	}
	return underOneName(a).Contests(underOneName(b))
}
