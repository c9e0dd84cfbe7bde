package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/rulesearch"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// SearchOptions guide [Manifest.FindPassport].
type SearchOptions struct {
	// Known has the rules that need no search. The others are empty.
	Known anchor.Passport
	// Progress, unless it is nil, hears how much of the search is done. Calls never overlap.
	Progress func(done, total int)
}

// A SearchResult is a passport for some steps and a root, or how far the search went.
// It is a suggestion for the producer, and shows nothing about any claim.
type SearchResult struct {
	// Passport is nil if none was found. It names no construction.
	Passport *anchor.Passport
	// Reversed is set if it gives the root only with its bytes in reverse order.
	Reversed bool
	// Undecided lists what these steps cannot show.
	Undecided []Undecided
	// Tried counts the passports whose roots were computed.
	Tried int
	// Done says in words what was tried in full, and Left what was not.
	Done, Left []string
}

// An Undecided is a rule, or a few together, whose other values give the same root.
type Undecided struct {
	Rules []string `json:"rules"`
	// Others has, for each alternative, a value for each of the rules.
	Others [][]string `json:"others"`
	// Sample describes the steps that would tell them apart.
	Sample string `json:"sample"`
}

// FindPassport searches for the rules of a tree under which the steps give the root.
// It tries the likeliest first, and ends early with ctx.
func (m *Manifest) FindPassport(ctx context.Context, root digest.Digest, o SearchOptions) (SearchResult, error) {
	if m.scanned != nil {
		return SearchResult{}, errNotKept
	}
	if len(m.steps) == 0 {
		return SearchResult{}, errors.New("it has no steps, so it cannot show how a tree is built")
	}
	if rule, own := o.Known.OwnRule(); own {
		return SearchResult{}, fmt.Errorf("%w: %s is the producer's own", ErrNotRecomputable, rule)
	}
	steps := m.searchable(anchor.Passport{})
	if o.Known.LeafRule != "" {
		if _, err := steps.Leaves(o.Known.LeafRule, cmp.Or(o.Known.Encoding, anchor.UTF8), steps.Count); err != nil {
			return SearchResult{}, err
		}
	}
	found := rulesearch.Find(ctx, steps, root, o.Known, o.Progress)
	result := SearchResult{
		Reversed: found.Reversed, Undecided: undecided(found.Alternatives),
		Tried: found.Tried, Done: found.Done, Left: found.Left,
	}
	if found.Rules == nil {
		return result, nil
	}
	p, err := signedForm(*found.Rules)
	result.Passport = &p
	return result, err
}

// signedForm fills in a passport's defaults, and gives it the schema that it needs.
func signedForm(p anchor.Passport) (anchor.Passport, error) {
	p.SchemaVersion = anchor.NewestSchemaVersion
	data, err := json.Marshal(p)
	if err != nil {
		return p, err
	}
	return anchor.ParsePassport(data)
}

// searchable returns the steps as a search reads them. Under base, a log's lines keep their meaning.
func (m *Manifest) searchable(base anchor.Passport) rulesearch.Steps {
	leaves := func(rule anchor.LeafRule, encoding anchor.Encoding, count int) ([][]byte, error) {
		p := base
		p.LeafRule = rule
		p.Encoding = encoding
		leaves := make([][]byte, 0, min(count, 1024))
		for i, s := range m.steps[:count] {
			leaf, err := s.leaf(p)
			if err != nil {
				return nil, &StepError{Step: uint64(i + 1), Err: err}
			}
			leaves = append(leaves, leaf)
		}
		return leaves, nil
	}
	return rulesearch.Steps{Count: len(m.steps), Members: m.steps[0].leafMembers(), Leaves: leaves}
}

// maxLeafMembers bounds the members of a step that a search takes for leaves.
const maxLeafMembers = 100

// leafMembers returns the names of the members that a leaf rule can name and write as text.
func (s step) leafMembers() (names []string) {
	members := s.members()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if _, err := memberText(name, members[name]); err == nil && isLeafRule(name) {
			names = append(names, name)
		}
		if len(names) == maxLeafMembers {
			break
		}
	}
	return names
}

// isLeafRule reports whether a passport would take the name to mean that one member.
func isLeafRule(name string) bool {
	p, err := signedForm(anchor.Passport{LeafRule: anchor.LeafRule(name), Encoding: anchor.UTF8, Rules: tree.Rules{OddNode: tree.Promote}})
	_, own := p.OwnRule()
	return err == nil && !own && p.LeafRule != anchor.Raw && string(p.LeafRule) == name && !strings.Contains(name, ":")
}

// undecided gathers the alternatives that change the same rules.
func undecided(alternatives [][]rulesearch.Change) (list []Undecided) {
	for _, changes := range alternatives {
		var rules, values []string
		for _, c := range changes {
			rules = append(rules, c.Rule)
			values = append(values, c.To)
		}
		i := slices.IndexFunc(list, func(u Undecided) bool { return slices.Equal(u.Rules, rules) })
		if i < 0 {
			i = len(list)
			list = append(list, Undecided{Rules: rules, Sample: sampleThatShows(rules)})
		}
		list[i].Others = append(list[i].Others, values)
	}
	return list
}

func sampleThatShows(rules []string) string {
	switch {
	case slices.Contains(rules, "leaf_rule"):
		return "steps in which neither leaf can be worked out from the other"
	case slices.Contains(rules, "leaf_order") || slices.Contains(rules, "pair_order"):
		return "13 different steps whose leaf hashes are in no order"
	default: // five is the fewest at which no two odd-node rules give one tree
		return "5 different steps"
	}
}
