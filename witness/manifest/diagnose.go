package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/rulesearch"
	"github.com/nostranchor/nostr-anchor/witness/text"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

const (
	// maxDiagnosed bounds a diagnosis, which computes some forty roots.
	maxDiagnosed = 100_000
	// diagnosisBudget bounds the hashes that it then spends on changes of two or three rules.
	diagnosisBudget = 250_000
)

// Diagnose says, in words, what would have given a root that the steps do not give
// under the passport: another built-in, changed rules, reversed bytes, or fewer steps.
// That may help to find a producer's mistake. It shows nothing about the claim.
func (m *Manifest) Diagnose(p anchor.Passport, want digest.Digest) string {
	if m.scanned != nil {
		return m.diagnoseUnsearched(p, want, "other rules are not tried on a log that is read as a stream")
	}
	if m.Len() > maxDiagnosed {
		return m.diagnoseUnsearched(p, want, fmt.Sprintf("other rules are not tried on more than %d steps", maxDiagnosed))
	}
	if slip := m.slipThatGives(p, want); slip != "" {
		return "it would come from " + slip
	}
	causes := m.builtInsThatGive(p, want)
	prefix := m.prefixThatGives(p, want)
	isExplained := len(causes) > 0 || prefix > 0
	budget := diagnosisBudget
	if isExplained {
		budget = 0
	}
	switch d := m.difference(p, want, budget); {
	case d == nil, d.Reversed && isExplained, !d.Reversed && len(d.Ways[0]) == 0:
	case d.Reversed && len(d.Ways[0]) == 0:
		return rootIsReversed
	case d.Reversed:
		return "the root's bytes are reversed, and in the right order it would come from " + strings.Join(describeWays(d.Ways), orFrom)
	case len(d.Ways[0]) == 1 || !isExplained:
		causes = append(causes, describeWays(d.Ways)...)
	}
	if prefix > 0 {
		causes = append(causes, fmt.Sprintf("the first %d steps alone", prefix))
	}
	if len(causes) == 0 {
		return "no other built-in construction and no single changed rule gives it, so the steps may differ; witness passport tries more rules" + m.describeDoubts(p)
	}
	return "it would come from " + strings.Join(causes, orFrom)
}

const (
	orFrom         = ", or from "
	rootIsReversed = "the root's bytes are reversed, and in the right order it is the one that the steps give"
)

// diagnoseUnsearched looks only for a reversed root, which costs no other tree.
func (m *Manifest) diagnoseUnsearched(p anchor.Passport, want digest.Digest, otherwise string) string {
	slices.Reverse(want[:])
	if root, err := m.Root(p); err == nil && root == want {
		return rootIsReversed
	}
	return otherwise
}

func (m *Manifest) builtInsThatGive(p anchor.Passport, want digest.Digest) (causes []string) {
	gives := func(other anchor.Passport) bool {
		root, err := m.Root(other)
		return err == nil && root == want && checkCount(m.Len(), other) == nil
	}
	for _, name := range anchor.BuiltIns() {
		other, _ := anchor.BuiltIn(name)
		if name == anchor.RFC6962 && p.LeafRule != "" && !gives(other) {
			other.LeafRule, other.Encoding = p.LeafRule, p.Encoding
		}
		if gives(other) && checkCount(m.Len(), other) == nil {
			causes = append(causes, "construction "+string(name))
		}
	}
	return causes
}

// difference returns nil if it finds no changes of rules that give the root.
func (m *Manifest) difference(p anchor.Passport, want digest.Digest, budget int) *rulesearch.Difference {
	m, err := m.under(p)
	if err != nil || len(m.steps) == 0 || p.LeafRule == "" || p.OddNode == anchor.Chain {
		return nil
	}
	return rulesearch.Near(m.searchable(p), p, want, budget)
}

func describeWays(ways [][]rulesearch.Change) (causes []string) {
	for _, changes := range ways {
		parts := make([]string, len(changes))
		for i, c := range changes {
			parts[i] = fmt.Sprintf("%s %s in place of %q", c.Rule, text.Quote(c.To), c.From)
		}
		causes = append(causes, strings.Join(parts, " and "))
	}
	return causes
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
