// Package rulesearch finds the rules under which some steps give a root.
//
// The work is nested, so that what passports have in common is done once. A source
// is a leaf rule and an encoding, and gives the leaves' bytes. A group adds the rules
// that make leaf nodes of those. A build adds the rules for parents, and gives the
// roots of several odd-node rules at once.
//
// Each value of a rule has a cost, which is higher if it is rarer. A stage takes some
// sources, and tries the passports whose total cost is in its range.
package rulesearch

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// Steps are what a search reads. There is at least one.
type Steps struct {
	Count int
	// Members are the names that a leaf rule can take from the first step.
	Members []string
	// Leaves returns the leaves' bytes of the first count steps.
	Leaves func(rule anchor.LeafRule, encoding anchor.Encoding, count int) ([][]byte, error)
}

// A source is a way to make leaves of the steps.
type source struct {
	rule     anchor.LeafRule
	encoding anchor.Encoding
	cost     int
}

// A stage is the passports of some sources whose cost is from least to most.
type stage struct {
	sources     []source
	least, most int
}

// anyCost is more than any passport costs.
const anyCost = 100

// A group is the builds that share their leaf nodes.
type group struct {
	leaves tree.Rules
	builds []build
}

// A match is a passport that gives the root. It has only the rules that decide one.
type match struct {
	anchor.Passport
	// reversed is set if it gives the root only with its bytes in reverse order.
	reversed bool
}

type search struct {
	steps Steps
	root  digest.Digest
	space space
	// leafRules and builds are the space's, cheapest first.
	leafRules []choice
	builds    []build

	// With one worker, no goroutine is started.
	workers int
	// progress, unless it is nil, hears of each group of builds that is done with.
	progress func(builds int)

	mu sync.Mutex
	// tried counts the passports that gave a root, and hashes about how many hashes that took.
	tried, hashes int
}

func newSearch(steps Steps, root digest.Digest, in space) *search {
	// Leaf nodes do not depend on the rules for parents, but those must be valid.
	base := anchor.Passport{Rules: tree.Rules{OddNode: tree.Promote, PairOrder: tree.PairsPositional}}
	return &search{steps: steps, root: root, space: in, leafRules: choices(base, in.leaves...), builds: in.builds(), workers: 1}
}

// sources returns the leaf rules in each encoding that the first step has a leaf in.
func (s *search) sources(cost int, rules ...anchor.LeafRule) (sources []source) {
	for _, rule := range rules {
		for _, o := range s.space.encoding.options {
			encoding := anchor.Encoding(o.value)
			if _, err := s.steps.Leaves(rule, encoding, 1); err == nil {
				sources = append(sources, source{rule, encoding, cost + o.cost})
			}
		}
	}
	slices.SortStableFunc(sources, func(a, b source) int { return a.cost - b.cost })
	return sources
}

// groups returns a stage's work on one source, cheapest first, and its number of builds.
func (s *search) groups(st stage, src source) (groups []group, builds int) {
	firstThatCosts := func(cost int) int {
		i, _ := slices.BinarySearchFunc(s.builds, cost, func(b build, cost int) int { return b.cost - cost })
		return i
	}
	for _, leaves := range s.leafRules {
		spent := src.cost + leaves.cost
		inRange := s.builds[firstThatCosts(st.least-spent):firstThatCosts(st.most-spent+1)]
		if len(inRange) > 0 {
			groups = append(groups, group{leaves.Rules, inRange})
			builds += len(inRange)
		}
	}
	return groups, builds
}

// run returns the stage's first match, or nil. It ends early once stop returns true.
func (s *search) run(st stage, stop func() bool) *match {
	for _, src := range st.sources {
		groups, builds := s.groups(st, src)
		if builds == 0 || stop() {
			continue
		}
		leaves, err := s.steps.Leaves(src.rule, src.encoding, s.steps.Count)
		if err != nil {
			s.note(builds, 0, s.steps.Count)
			continue
		}
		if m := s.tryGroups(groups, leaves, stop); m != nil {
			m.LeafRule = src.rule
			m.Encoding = src.encoding
			return m
		}
	}
	return nil
}

// tryGroups returns the match of the earliest group that has one. Groups are begun
// in order and always finished, so the number of workers does not change the result.
func (s *search) tryGroups(groups []group, leaves [][]byte, stop func() bool) *match {
	queue := make(chan int, len(groups))
	for i := range groups {
		queue <- i
	}
	close(queue)
	matches := make([]*match, len(groups))
	matched, noteMatch := context.WithCancel(context.Background())
	defer noteMatch()
	work := func() {
		for matched.Err() == nil && !stop() {
			i, ok := <-queue
			if !ok {
				return
			}
			matches[i] = s.tryGroup(groups[i], leaves, stop)
			if matches[i] != nil {
				noteMatch()
			}
		}
	}
	var others sync.WaitGroup
	for range s.workers - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	return cmp.Or(matches...)
}

// buildOverhead is what a build costs beside its leaves' parents, in hashes.
const buildOverhead = 20

func (s *search) tryGroup(g group, leaves [][]byte, stop func() bool) *match {
	if _, err := tree.LeafNodes(g.leaves, leaves[:1]); err != nil { // this spares a large list's memory
		s.note(len(g.builds), 0, 0)
		return nil
	}
	nodes, err := tree.LeafNodes(g.leaves, leaves)
	if err != nil {
		s.note(len(g.builds), 0, len(leaves))
		return nil
	}
	s.note(0, 0, hashesFor(leaves))
	backwards := reversed(s.root)
	for _, b := range g.builds {
		if stop() {
			return nil
		}
		rules := b.over(g.leaves)
		roots, _ := tree.Roots(rules, nodes, b.shapes...) // rules that give no tree give no match
		s.note(1, len(roots), len(nodes)+buildOverhead)
		for i, root := range roots {
			if root == s.root || root == backwards {
				rules.OddNode = b.shapes[i]
				return &match{anchor.Passport{Rules: rules}, root != s.root}
			}
		}
	}
	return nil
}

// hashesFor counts a long leaf as several, since it takes as long to hash.
func hashesFor(leaves [][]byte) (hashes int) {
	for _, leaf := range leaves {
		hashes += 1 + len(leaf)/128
	}
	return hashes
}

func (s *search) note(builds, passports, hashes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tried += passports
	s.hashes += hashes
	if s.progress != nil {
		s.progress(builds)
	}
}

func reversed(root digest.Digest) digest.Digest {
	slices.Reverse(root[:])
	return root
}
