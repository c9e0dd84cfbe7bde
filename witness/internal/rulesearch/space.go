package rulesearch

import (
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// A rule is one member of a passport, with the values to try.
type rule struct {
	name    string
	field   func(*anchor.Passport) *string
	options []option
}

// An option is a rule's value. The higher its cost, the less likely it is.
type option struct {
	value string
	cost  int
}

// A space is the passports to try: any choice of one option for each rule. It
// leaves the leaf rule open, since the steps supply those.
type space struct {
	encoding, shape rule
	// leaves decide the leaf nodes and their order, and parents how two nodes are joined.
	leaves, parents []rule
}

// usualSpace has every value that the schema lists, and the prefixes of RFC 6962 in
// either role. The costs are a judgement of how rare each is.
func usualSpace() space {
	return space{
		encoding: rule{"encoding", func(p *anchor.Passport) *string { return (*string)(&p.Encoding) },
			[]option{{"utf-8", 0}, {"hex", 0}, {"base64", 1}}},
		shape: rule{"odd_node_rule", func(p *anchor.Passport) *string { return (*string)(&p.OddNode) },
			[]option{{"promote", 0}, {"duplicate", 0}, {"zero", 1}, {"pad", 1}, {"heap", 2}}},
		leaves: []rule{
			{"hash", func(p *anchor.Passport) *string { return (*string)(&p.Hash) },
				[]option{{"sha256", 0}, {"keccak256", 1}, {"sha256d", 2}}},
			{"leaf_hash", func(p *anchor.Passport) *string { return (*string)(&p.LeafHash) },
				[]option{{"once", 0}, {"none", 1}, {"twice", 2}}},
			{"leaf_prefix", func(p *anchor.Passport) *string { return (*string)(&p.LeafPrefix) },
				[]option{{"", 0}, {"00", 1}, {"01", 3}}},
			{"leaf_order", func(p *anchor.Passport) *string { return (*string)(&p.LeafOrder) },
				[]option{{"given", 0}, {"sorted", 1}}},
			{"byte_order", func(p *anchor.Passport) *string { return (*string)(&p.ByteOrder) },
				[]option{{"natural", 0}, {"reversed", 3}}},
		},
		parents: []rule{
			{"node_prefix", func(p *anchor.Passport) *string { return (*string)(&p.NodePrefix) },
				[]option{{"", 0}, {"01", 1}, {"00", 3}}},
			{"node_encoding", func(p *anchor.Passport) *string { return (*string)(&p.NodeEncoding) },
				[]option{{"bytes", 0}, {"hex", 1}}},
			{"pair_order", func(p *anchor.Passport) *string { return (*string)(&p.PairOrder) },
				[]option{{"positional", 0}, {"sorted", 1}}},
		},
	}
}

// rules returns each rule of the space, for the caller to read or change.
func (s *space) rules() []*rule {
	rules := []*rule{&s.encoding, &s.shape}
	for _, list := range [][]rule{s.leaves, s.parents} {
		for i := range list {
			rules = append(rules, &list[i])
		}
	}
	return rules
}

// spaceWith is the usual space, with only one option for each rule that known has.
func spaceWith(known anchor.Passport) space {
	s := usualSpace()
	for _, r := range s.rules() {
		if value := *r.field(&known); value != "" {
			r.options = []option{{value, 0}}
		}
	}
	return s
}

// spaceAround is the usual space, where a passport costs as many as the rules in which it differs from p.
func spaceAround(p anchor.Passport) space {
	s := usualSpace()
	for _, r := range s.rules() {
		options := []option{{*r.field(&p), 0}}
		for _, o := range r.options {
			if o.value != options[0].value {
				options = append(options, option{o.value, 1})
			}
		}
		r.options = options
	}
	return s
}

// cost returns the cost of p's rules, apart from its leaf rule, and whether the space has them.
func (s *space) cost(p anchor.Passport) (cost int, ok bool) {
	for _, r := range s.rules() {
		value := *r.field(&p)
		i := slices.IndexFunc(r.options, func(o option) bool { return o.value == value })
		if i < 0 {
			return 0, false
		}
		cost += r.options[i].cost
	}
	return cost, true
}

// A choice is a passport with some of its rules chosen, and what those cost.
type choice struct {
	anchor.Passport
	cost int
}

// choices returns base with each combination of the rules' options, cheapest first.
func choices(base anchor.Passport, rules ...rule) []choice {
	all := []choice{{Passport: base}}
	for _, r := range rules {
		longer := make([]choice, 0, len(all)*len(r.options))
		for _, c := range all {
			for _, o := range r.options {
				longer = append(longer, choice{c.Passport, c.cost + o.cost})
				*r.field(&longer[len(longer)-1].Passport) = o.value
			}
		}
		all = longer
	}
	slices.SortStableFunc(all, func(a, b choice) int { return a.cost - b.cost })
	return all
}

// A build is one pass over the leaf nodes, which gives the root of each of its shapes.
type build struct {
	nodePrefix   tree.Prefix
	nodeEncoding tree.NodeEncoding
	pairOrder    tree.PairOrder
	shapes       []tree.OddNodeRule
	cost         int
}

// over returns the rules of the leaves with the build's rules for parents.
func (b build) over(leaves tree.Rules) tree.Rules {
	leaves.NodePrefix = b.nodePrefix
	leaves.NodeEncoding = b.nodeEncoding
	leaves.PairOrder = b.pairOrder
	leaves.OddNode = b.shapes[0]
	return leaves
}

// builds returns each way to go from leaf nodes to roots, cheapest first. Shapes
// that pair from the left share a pass, so they are all tried with the likeliest.
func (s *space) builds() []build {
	var fromLeft, heap build
	for _, o := range s.shape.options {
		b := &fromLeft
		if o.value == string(tree.Heap) {
			b = &heap
		}
		if b.shapes == nil {
			b.cost = o.cost
		}
		b.shapes = append(b.shapes, tree.OddNodeRule(o.value))
	}
	var builds []build
	for _, c := range choices(anchor.Passport{}, s.parents...) {
		for _, b := range []build{fromLeft, heap} {
			if b.shapes != nil {
				builds = append(builds, build{c.NodePrefix, c.NodeEncoding, c.PairOrder, b.shapes, c.cost + b.cost})
			}
		}
	}
	slices.SortStableFunc(builds, func(a, b build) int { return a.cost - b.cost })
	return builds
}
