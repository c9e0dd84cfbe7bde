package rulesearch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// A Difference says how a passport would have to change to give a root.
type Difference struct {
	// Ways has one list of changes for each passport that gives it.
	Ways [][]Change
	// Reversed is set if those give the root only with its bytes in reverse order.
	// A list of changes may then be empty.
	Reversed bool
}

// Near looks for the passports that differ least from a tree's and give the root, and
// returns nil if it finds none. It tries each change of one rule, and then changes of
// two or three until it has spent the budget, which is counted in hashes. It has no clock or
// goroutine, so its result depends only on its arguments.
func Near(steps Steps, p anchor.Passport, root digest.Digest, budget int) *Difference {
	p.NodeEncoding = cmp.Or(p.NodeEncoding, tree.NodesBytes)
	s := newSearch(steps, root, spaceAround(p))
	sources := append(s.sources(0, p.LeafRule), s.sources(1, leafRulesNear(p.LeafRule, steps.Members)...)...)

	m := s.run(stage{sources, 0, 1}, func() bool { return false })
	limit := s.hashes + budget
	for _, st := range []stage{{sources, 2, 2}, {sources, 3, 3}} {
		if m == nil {
			m = s.run(st, func() bool { return s.hashes >= limit })
		}
	}
	if m == nil {
		return nil
	}
	found := s.withoutReversal(*m)
	ways := s.leastChanges(p, s.alike(found, sources))
	fewest := len(ways[0])
	ways = slices.DeleteFunc(ways, func(changes []Change) bool { return len(changes) > fewest })
	return &Difference{Ways: ways, Reversed: found.reversed}
}

// leafRulesNear returns the other rules that a producer is likely to have used: raw,
// the signed members reversed, or one member with or without seq.
func leafRulesNear(signed anchor.LeafRule, members []string) []anchor.LeafRule {
	parts := strings.Split(string(signed), ":")
	slices.Reverse(parts)
	rules := []anchor.LeafRule{anchor.Raw, anchor.LeafRule(strings.Join(parts, ":"))}
	for _, name := range members[:min(len(members), maxJoinable)] {
		rules = append(rules, anchor.LeafRule(name))
		if name != "seq" && slices.Contains(members, "seq") {
			rules = append(rules, anchor.LeafRule("seq:"+name))
		}
	}
	slices.Sort(rules)
	return slices.DeleteFunc(slices.Compact(rules), func(r anchor.LeafRule) bool { return r == signed })
}
