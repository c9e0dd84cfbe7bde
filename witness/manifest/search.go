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
	"github.com/nostranchor/nostr-anchor/witness/text"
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
	// Passport is nil if none was found. It names a construction only where the root
	// depends on that name, as a chain's does.
	Passport *anchor.Passport `json:"passport,omitzero"`
	// SameAs is a built-in construction that has those rules, and that the steps meet.
	SameAs anchor.Construction `json:"same_as,omitzero"`
	// Undecided lists what these steps cannot show.
	Undecided []Undecided `json:"undecided,omitempty"`
	// IfReversed is set in place of Passport, if it gives the root's bytes in reverse order.
	IfReversed *anchor.Passport `json:"if_reversed,omitzero"`
	// Tried counts the trees whose roots were computed.
	Tried int `json:"tried"`
	// If nothing was found, Done says in words what was tried in full, and Left what was not.
	Done []string `json:"finished,omitempty"`
	Left []string `json:"not_finished,omitempty"`
	// Warnings say what in the file may be the reason that nothing was found.
	Warnings []string `json:"warnings,omitempty"`
}

// An Undecided is a rule, or a few together, whose other values give the same root.
type Undecided struct {
	Rules []string `json:"rules"`
	// Others has, for each alternative, a value for each of the rules.
	Others [][]string `json:"others"`
	// Sample describes the steps that would tell them apart.
	Sample string `json:"sample"`
}

var errNoSample = errors.New("it has no steps, so it cannot show how a tree is built")

// FindPassport searches for the rules under which the steps give the root.
// It tries the likeliest first, and ends early with ctx.
func (m *Manifest) FindPassport(ctx context.Context, root digest.Digest, o SearchOptions) (SearchResult, error) {
	if m.scanned != nil {
		return SearchResult{}, errNotKept
	}
	if len(m.steps) == 0 {
		return SearchResult{}, errNoSample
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
	if _, err := steps.Leaves(anchor.Raw, anchor.UTF8, 1); err != nil && len(steps.Members) == 0 {
		if m.file.format == CSV {
			return SearchResult{}, errors.New("the table must start with a header, and it has no column that a leaf rule could name")
		}
		if others := m.steps[0].describeOtherMembers(); len(others) > 0 {
			return SearchResult{}, fmt.Errorf("step 1 has no member that a leaf rule could take: %s; for a row of values, give --leaf-types", others[0])
		}
		return SearchResult{}, errors.New("step 1 is not text, and has no member that a leaf rule could name; for a row of values, give --leaf-types")
	}
	if chain := m.chainThatGives(root, o.Known); chain != nil {
		return SearchResult{Passport: chain}, nil
	}
	if o.Known.OddNode == anchor.Chain {
		return SearchResult{Done: []string{"the built-in chains"}}, nil
	}
	found := rulesearch.Find(ctx, steps, root, o.Known, o.Progress)
	if found.Rules == nil {
		return SearchResult{Tried: found.Tried, Done: found.Done, Left: found.Left, Warnings: m.searchWarnings()}, nil
	}
	p, err := signedForm(*found.Rules)
	if found.Reversed {
		return SearchResult{Tried: found.Tried, IfReversed: &p}, err
	}
	return SearchResult{Tried: found.Tried, Passport: &p, SameAs: m.builtInLike(p), Undecided: undecided(found.Alternatives)}, err
}

// searchWarnings returns the signs that the producer's leaves were not among those tried.
func (m *Manifest) searchWarnings() (warnings []string) {
	if m.file.format != Lines {
		return m.steps[0].describeOtherMembers()
	}
	asText := anchor.Passport{LeafRule: anchor.Raw, Encoding: anchor.UTF8}
	for _, objection := range m.sample(asText).objections() {
		warnings = append(warnings, objection.Reason)
	}
	return warnings
}

// chainThatGives returns the built-in chain whose head is the root, or nil.
func (m *Manifest) chainThatGives(root digest.Digest, known anchor.Passport) *anchor.Passport {
	if known.OddNode != "" && known.OddNode != anchor.Chain {
		return nil
	}
	for _, name := range anchor.BuiltIns() {
		p, _ := anchor.BuiltIn(name)
		if p.OddNode != anchor.Chain {
			continue
		}
		if head, err := m.Root(p); err == nil && head == root {
			return &p
		}
	}
	return nil
}

func (m *Manifest) builtInLike(p anchor.Passport) anchor.Construction {
	for _, name := range anchor.BuiltIns() {
		builtIn, _ := anchor.BuiltIn(name)
		sameRules := builtIn.Rules == p.Rules && builtIn.LeafRule == p.LeafRule && builtIn.Encoding == p.Encoding
		if sameRules && m.CheckConstruction(builtIn) == nil && m.CheckBinding(builtIn) == nil {
			return name
		}
	}
	return ""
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

// describeOtherMembers says which members could hold a leaf that no leaf rule can take.
func (s step) describeOtherMembers() (warnings []string) {
	const maxNamed = 8
	members := s.members()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		kind := members[name].Kind()
		_, notText := memberText(name, members[name])
		var why string
		switch {
		case kind != '"' && kind != '0' && kind != '{', len(warnings) == maxNamed:
			continue
		case kind == '{':
			why = "a leaf rule cannot reach into an object"
		case !isLeafRule(name):
			why = "a leaf rule cannot have that name"
		case notText != nil && strings.HasSuffix(name, "_hash"):
			why = `a member whose name ends in "_hash" must be hex without "0x"`
		case notText != nil:
			why = "it is not a whole number"
		default:
			continue
		}
		warnings = append(warnings, fmt.Sprintf("the member %s was not tried, since %s; if the leaves are there, give them alone, one to a line", text.Quote(name), why))
	}
	return warnings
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
