package rival

import "github.com/nostranchor/nostr-anchor/witness/anchor"

// A Set is some claims, arranged in their lines of successors. T is whatever
// the caller keeps for each. Its methods take only items that it was given.
type Set[T any] struct {
	claimOf  func(T) *Claim
	nodes    map[key]*node[T]
	suspects map[Name][]*node[T]
}

type key struct {
	operator string
	id       anchor.ID
}

type node[T any] struct {
	*Claim
	item        T
	predecessor *node[T]
	successors  []*node[T]
	// origin is the earliest claim of its line that the set has.
	origin *node[T]
	// entered and left count the steps of the walk. A claim's successors are all
	// entered and left between the two.
	entered, left int
}

// NewSet arranges the items' claims. Of several items with one claim, the first
// stands for all.
func NewSet[T any](items []T, claimOf func(T) *Claim) *Set[T] {
	s := &Set[T]{claimOf: claimOf, nodes: make(map[key]*node[T], len(items)), suspects: map[Name][]*node[T]{}}
	var nodes []*node[T]
	for _, item := range items {
		c := claimOf(item)
		if s.nodes[key{c.Operator, c.ID}] == nil {
			n := &node[T]{Claim: c, item: item}
			s.nodes[key{c.Operator, c.ID}] = n
			nodes = append(nodes, n)
		}
	}
	for _, n := range nodes {
		s.link(n)
		for _, name := range n.Names() {
			s.suspects[name] = append(s.suspects[name], n)
		}
	}
	// An id is a hash over the id that it supersedes, so no line can loop.
	step := 0
	for _, n := range nodes {
		if n.predecessor == nil {
			step = walk(n, n, step)
		}
	}
	for name, group := range s.suspects {
		s.suspects[name] = suspectsAmong(group)
	}
	return s
}

// link joins a claim to its predecessor, which must have exactly its source.
func (s *Set[T]) link(n *node[T]) {
	if n.Supersedes == nil {
		return
	}
	earlier := s.nodes[key{n.Operator, *n.Supersedes}]
	if earlier != nil && earlier.source == n.source {
		n.predecessor = earlier
		earlier.successors = append(earlier.successors, n)
	}
}

func walk[T any](n, origin *node[T], step int) int {
	n.origin = origin
	n.entered = step
	step++
	for _, later := range n.successors {
		step = walk(later, origin, step)
	}
	n.left = step
	return step + 1
}

func (s *Set[T]) node(item T) *node[T] {
	c := s.claimOf(item)
	return s.nodes[key{c.Operator, c.ID}]
}

// follows reports whether later is earlier, or supersedes it.
func follows[T any](later, earlier *node[T]) bool {
	return earlier.entered <= later.entered && later.left <= earlier.left
}

// joined reports whether a line of successors leads from either claim to the other.
func joined[T any](a, b *node[T]) bool { return follows(a, b) || follows(b, a) }

// Follows reports whether later supersedes earlier, directly or through others,
// or has the same claim.
func (s *Set[T]) Follows(later, earlier T) bool { return follows(s.node(later), s.node(earlier)) }

// Predecessor returns the claim that the item supersedes, if the set has it.
func (s *Set[T]) Predecessor(item T) (earlier T, ok bool) {
	if n := s.node(item).predecessor; n != nil {
		return n.item, true
	}
	return earlier, false
}

// Successors returns all that supersede the item, nearest first. A line may fork.
func (s *Set[T]) Successors(item T) (later []T) {
	line := []*node[T]{s.node(item)}
	for i := 0; i < len(line); i++ {
		line = append(line, line[i].successors...)
	}
	for _, n := range line[1:] {
		later = append(later, n.item)
	}
	return later
}

// Origin returns the earliest claim of the item's line that the set has. If that
// supersedes another, the line has a missing link.
func (s *Set[T]) Origin(item T) T { return s.node(item).origin.item }

// MissingLinks returns the claims, absent from the set, that could turn out to
// join two rivals.
func (s *Set[T]) MissingLinks(a, b T) (missing []anchor.ID) {
	first, second := s.node(a).origin, s.node(b).origin
	if first == second {
		return nil
	}
	for _, origin := range []*node[T]{first, second} {
		if origin.Supersedes != nil {
			missing = append(missing, *origin.Supersedes)
		}
	}
	return missing
}
