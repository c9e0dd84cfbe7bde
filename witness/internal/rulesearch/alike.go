package rulesearch

import (
	"cmp"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// A Change is one rule in which a passport differs from another.
type Change struct{ Rule, From, To string }

func (s *search) changes(from, to anchor.Passport) (changes []Change) {
	if from.LeafRule != to.LeafRule {
		changes = append(changes, Change{"leaf_rule", string(from.LeafRule), string(to.LeafRule)})
	}
	for _, r := range s.space.rules() {
		if *r.field(&from) != *r.field(&to) {
			changes = append(changes, Change{r.name, *r.field(&from), *r.field(&to)})
		}
	}
	return changes
}

// rootUnder computes one root, with nothing shared.
func (s *search) rootUnder(p anchor.Passport) (root digest.Digest, ok bool) {
	leaves, err := s.steps.Leaves(p.LeafRule, p.Encoding, s.steps.Count)
	if err != nil {
		return root, false
	}
	nodes, err := tree.LeafNodes(p.Rules, leaves)
	if err != nil {
		return root, false
	}
	roots, err := tree.Roots(p.Rules, nodes, p.OddNode)
	if err != nil {
		return root, false
	}
	return roots[0], true
}

// withoutReversal prefers the other byte order to a reversed root. That serves where
// each leaf reads the same in both directions.
func (s *search) withoutReversal(m match) match {
	if !m.reversed {
		return m
	}
	other := m.Passport
	other.ByteOrder = tree.Reversed
	if m.ByteOrder == tree.Reversed {
		other.ByteOrder = tree.Natural
	}
	if _, allowed := s.space.cost(other); allowed {
		if root, _ := s.rootUnder(other); root == s.root {
			return match{Passport: other}
		}
	}
	return m
}

// smallTree is the most leaves with which a change of order is likely to undo one of shape.
const smallTree = 8

// alike returns the match's passport, and then the others that give the same root.
// It looks where that can happen without a collision of hashes.
func (s *search) alike(m match, sources []source) []anchor.Passport {
	var candidates []anchor.Passport
	var placing []rule
	for _, r := range s.space.rules() {
		for _, c := range choices(m.Passport, *r) {
			candidates = append(candidates, c.Passport)
		}
		if slices.Contains([]string{"odd_node_rule", "leaf_order", "pair_order"}, r.name) {
			placing = append(placing, *r)
		}
	}
	if s.steps.Count <= smallTree {
		for _, c := range choices(m.Passport, placing...) {
			candidates = append(candidates, c.Passport)
		}
	}
	candidates = append(candidates, s.withSameFirstNode(m.Passport, sources)...)

	want := s.root
	if m.reversed {
		want = reversed(want)
	}
	alike := []anchor.Passport{m.Passport}
	seen := map[key]bool{keyOf(m.Passport): true}
	for _, p := range candidates {
		if seen[keyOf(p)] {
			continue
		}
		seen[keyOf(p)] = true
		if root, ok := s.rootUnder(p); ok && root == want {
			alike = append(alike, p)
		}
	}
	return alike
}

// A key is the rules of a passport that decide a root.
type key struct {
	tree.Rules
	leafRule anchor.LeafRule
	encoding anchor.Encoding
}

func keyOf(p anchor.Passport) key { return key{p.Rules, p.LeafRule, p.Encoding} }

// withSameFirstNode returns p with each other way to make its first leaf node. There
// is one where, for example, a step holds both some data and that data's hash.
func (s *search) withSameFirstNode(p anchor.Passport, sources []source) (same []anchor.Passport) {
	leaves, _ := s.steps.Leaves(p.LeafRule, p.Encoding, 1) // p gave a root, so neither call fails
	want, _ := tree.LeafNodes(p.Rules, leaves)
	for _, src := range sources {
		leaves, _ := s.steps.Leaves(src.rule, src.encoding, 1) // a source has a first leaf
		other := p
		other.LeafRule = src.rule
		other.Encoding = src.encoding
		for _, c := range choices(other, s.space.leaves...) {
			nodes, _ := tree.LeafNodes(c.Rules, leaves)
			if c.LeafOrder == p.LeafOrder && slices.Equal(nodes, want) {
				same = append(same, c.Passport)
			}
		}
	}
	return same
}

// leastChanges returns how each of the passports differs from p. It leaves out one
// that makes all the changes of another, and more.
func (s *search) leastChanges(p anchor.Passport, passports []anchor.Passport) (least [][]Change) {
	var all [][]Change
	for _, other := range passports {
		all = append(all, s.changes(p, other))
	}
	slices.SortStableFunc(all, func(a, b []Change) int { return cmp.Compare(len(a), len(b)) })
	for _, changes := range all {
		isWithin := func(fewer []Change) bool {
			return !slices.ContainsFunc(fewer, func(c Change) bool { return !slices.Contains(changes, c) })
		}
		if !slices.ContainsFunc(least, isWithin) {
			least = append(least, changes)
		}
	}
	return least
}
