package rulesearch

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// maxJoinable bounds the members that are tried in twos and threes.
const maxJoinable = 12

// A Result is what came of [Find].
type Result struct {
	// Rules is nil if nothing was found. It is not in a passport's signed form.
	Rules *anchor.Passport
	// Reversed is set if they give the root only with its bytes in reverse order.
	Reversed bool
	// Alternatives are the changes to Rules under which these steps give the same root.
	Alternatives [][]Change
	// Tried counts the passports whose roots were computed.
	Tried int
	// Done says in words what was tried in full, and Left what was not.
	Done, Left []string
}

// A part is a stage of [Find], with the words for what has been tried at its end.
type part struct {
	stage
	completes string
}

// Find tries the likeliest passports first, on all cores, until one gives the root or
// ctx ends. It takes each rule that known has as it is. progress may be nil.
func Find(ctx context.Context, steps Steps, root digest.Digest, known anchor.Passport, progress func(done, total int)) Result {
	s := newSearch(steps, root, spaceWith(known))
	s.workers = runtime.GOMAXPROCS(0)
	plan := s.plan(known.LeafRule)
	if progress != nil {
		done, total := 0, s.buildsIn(plan)
		s.progress = func(builds int) {
			done += builds
			progress(done, total)
		}
	}

	var result Result
	stop := func() bool { return ctx.Err() != nil }
	m := s.tryBuiltIns(plan[0].sources)
	isBuiltIn := m != nil
	for _, p := range plan {
		if m == nil {
			m = s.run(p.stage, stop)
		}
		switch {
		case p.completes == "" || len(p.sources) == 0:
		case m == nil && !stop():
			result.Done = append(result.Done, p.completes)
		default:
			result.Left = append(result.Left, p.completes)
		}
	}
	result.Tried = s.tried
	if m == nil {
		return result
	}
	found := s.withoutReversal(*m)
	alike := s.alike(found, plan[0].sources)
	if likeliest := s.cheapest(alike); !isBuiltIn && keyOf(likeliest) != keyOf(found.Passport) {
		alike = append(s.alike(match{likeliest, found.reversed}, plan[0].sources), found.Passport)
	}
	result.Rules = &alike[0]
	result.Reversed = found.reversed
	result.Alternatives = s.leastChanges(alike[0], alike[1:])
	return result
}

// plan puts every passport with one member ahead of all but the likeliest with
// two, since there are many more of those.
func (s *search) plan(known anchor.LeafRule) []part {
	const everyRule = ", with every combination of the other rules"
	if known != "" {
		sources := s.sources(0, known)
		return []part{{stage{sources, 0, 3}, ""}, {stage{sources, 4, 7}, ""}, {stage{sources, 8, anyCost}, fmt.Sprintf("leaf_rule %q", known) + everyRule}}
	}
	members := s.steps.Members
	joinable := members[:min(len(members), maxJoinable)]
	ones := s.sources(0, append(joinings(members, 1), anchor.Raw)...)
	twos := s.sources(0, joinings(joinable, 2)...)
	threes := s.sources(0, joinings(joinable, 3)...)
	var alone []string
	if len(s.sources(0, anchor.Raw)) > 0 {
		alone = append(alone, "raw leaves")
	}
	if len(members) > 0 {
		alone = append(alone, "each one of "+strings.Join(members, ", "))
	}
	of := "of " + strings.Join(joinable, ", ")
	return []part{
		{stage{ones, 0, 3}, ""},
		{stage{twos, 0, 1}, ""},
		{stage{ones, 4, 7}, ""},
		{stage{ones, 8, anyCost}, strings.Join(alone, " and ") + everyRule},
		{stage{twos, 2, 4}, "any two " + of + ", with the likelier rules"},
		{stage{threes, 0, 2}, "any three of those, with the likeliest rules"},
		{stage{twos, 5, anyCost}, "any two of those" + everyRule},
	}
}

// joinings returns each leaf rule that names count different members.
func joinings(members []string, count int) (rules []anchor.LeafRule) {
	for i, first := range members {
		if count == 1 {
			rules = append(rules, anchor.LeafRule(first))
			continue
		}
		for _, rest := range joinings(slices.Concat(members[:i], members[i+1:]), count-1) {
			rules = append(rules, anchor.LeafRule(first)+":"+rest)
		}
	}
	return rules
}

func (s *search) buildsIn(plan []part) (total int) {
	for _, p := range plan {
		for _, src := range p.sources {
			_, builds := s.groups(p.stage, src)
			total += builds
		}
	}
	return total
}

// tryBuiltIns tries the trees of Bitcoin and OpenZeppelin. They are common as a
// whole, though each has several rules that are rare alone.
func (s *search) tryBuiltIns(sources []source) *match {
	if s.steps.Count == 1 { // Bitcoin's would fit any lone hash
		return nil
	}
	for _, name := range []anchor.Construction{anchor.Bitcoin, anchor.OpenZeppelin} {
		builtIn, _ := anchor.BuiltIn(name)
		for _, src := range sources {
			p := anchor.Passport{LeafRule: src.rule, Encoding: src.encoding, Rules: builtIn.Rules}
			p.NodeEncoding = tree.NodesBytes
			if _, allowed := s.space.cost(p); !allowed || src.encoding != builtIn.Encoding {
				continue
			}
			root, ok := s.rootUnder(p)
			if ok {
				s.tried++
			}
			if ok && root == s.root {
				return &match{Passport: p}
			}
		}
	}
	return nil
}

func (s *search) cheapest(passports []anchor.Passport) anchor.Passport {
	return slices.MinFunc(passports, func(a, b anchor.Passport) int {
		costA, _ := s.space.cost(a)
		costB, _ := s.space.cost(b)
		return costA - costB
	})
}
