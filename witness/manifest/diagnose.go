package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/text"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// maxDiagnosed bounds a diagnosis, which computes some forty roots.
const maxDiagnosed = 100_000

// Diagnose says, in words, what would have given a root that the steps do not
// give under the passport: another built-in, one changed rule, or fewer steps.
// That may help to find a producer's mistake. It shows nothing about the claim.
func (m *Manifest) Diagnose(p anchor.Passport, want digest.Digest) string {
	if m.scanned != nil {
		return "other rules are not tried on a log that is read as a stream"
	}
	if m.Len() > maxDiagnosed {
		return fmt.Sprintf("other rules are not tried on more than %d steps", maxDiagnosed)
	}
	gives := func(other anchor.Passport) bool {
		root, err := m.Root(other)
		return err == nil && root == want
	}
	var causes []string
	for _, name := range anchor.BuiltIns() {
		other, _ := anchor.BuiltIn(name)
		if name == anchor.RFC6962 && p.LeafRule != "" && !gives(other) {
			other.LeafRule, other.Encoding = p.LeafRule, p.Encoding
		}
		if gives(other) {
			causes = append(causes, "construction "+string(name))
		}
	}
	for _, c := range m.changes(p) {
		if gives(c.passport) {
			causes = append(causes, c.description)
		}
	}
	if n := m.prefixThatGives(p, want); n > 0 {
		causes = append(causes, fmt.Sprintf("the first %d steps alone", n))
	}
	if len(causes) == 0 {
		return "no other built-in construction and no single changed rule gives it, so the steps may differ"
	}
	return "it would come from " + strings.Join(causes, ", or from ")
}

// A change is a passport with one rule replaced.
type change struct {
	description string
	passport    anchor.Passport
}

func (m *Manifest) changes(p anchor.Passport) []change {
	if p.LeafRule == "" || p.OddNode == anchor.Chain {
		return nil
	}
	return slices.Concat(
		vary(&p, "leaf_rule", &p.LeafRule, m.leafRules(p.LeafRule)...),
		vary(&p, "encoding", &p.Encoding, anchor.UTF8, anchor.Hex, anchor.Base64),
		vary(&p, "odd_node_rule", &p.OddNode, tree.Promote, tree.Duplicate, tree.Heap),
		vary(&p, "hash", &p.Hash, tree.SHA256, tree.SHA256d, tree.Keccak256),
		vary(&p, "leaf_hash", &p.LeafHash, tree.HashNone, tree.HashOnce, tree.HashTwice),
		vary(&p, "leaf_prefix", &p.LeafPrefix, "", "00", "01"),
		vary(&p, "node_prefix", &p.NodePrefix, "", "00", "01"),
		vary(&p, "leaf_order", &p.LeafOrder, tree.LeavesGiven, tree.LeavesSorted),
		vary(&p, "pair_order", &p.PairOrder, tree.PairsPositional, tree.PairsSorted),
		vary(&p, "byte_order", &p.ByteOrder, tree.Natural, tree.Reversed),
	)
}

// vary tries each other value in a field of p, and puts the field back.
func vary[T ~string](p *anchor.Passport, name string, field *T, values ...T) (changes []change) {
	signed := *field
	for _, *field = range values {
		if *field != signed {
			changes = append(changes, change{fmt.Sprintf("%s %s in place of %q", name, text.Quote(string(*field)), signed), *p})
		}
	}
	*field = signed
	return changes
}

// leafRules returns the rules that a producer is likely to have used: one of
// the first step's members, with or without seq, or the signed members reversed.
func (m *Manifest) leafRules(signed anchor.LeafRule) []anchor.LeafRule {
	if len(m.steps) == 0 {
		return nil
	}
	parts := strings.Split(string(signed), ":")
	slices.Reverse(parts)
	rules := []anchor.LeafRule{anchor.Raw, anchor.LeafRule(strings.Join(parts, ":"))}
	names := slices.Sorted(maps.Keys(m.steps[0].members()))
	for _, name := range names[:min(len(names), 12)] {
		rules = append(rules, anchor.LeafRule(name), anchor.LeafRule("seq:"+name))
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

func (m *Manifest) prefixThatGives(p anchor.Passport, want digest.Digest) uint64 {
	f, err := newFold(p)
	// These rules recompute the whole tree at each length.
	slow := (p.OddNode == tree.Heap || p.LeafOrder == tree.LeavesSorted) && m.Len() > 1000
	for err == nil && f.count+1 < m.Len() {
		if err = f.visit(m.steps[f.count]); err == nil && (!slow || f.count == p.LeafCount) {
			if root, _ := f.root(); root == want {
				return f.count
			}
		}
	}
	return 0
}
