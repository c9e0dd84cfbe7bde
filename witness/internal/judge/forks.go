package judge

import (
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
)

// forkProblems returns each proof that does not hold, and pairs of heads that cannot
// be one log. That one head supersedes the other excuses nothing.
func (c *check) forkProblems() (problems []Finding) {
	for _, bad := range c.proofs.bad {
		const format = "The head at %s, anchor %s, was signed with a bad proof: %v."
		detail := fmt.Sprintf(format, Count(bad.event.Claim.Passport.LeafCount, "step"), bad.event.AnchorID, bad.err)
		problems = append(problems, c.forkProblem(detail, bad.event))
	}
	for _, pair := range c.contradictions() {
		detail := fmt.Sprintf("Two signed trees cannot be one log: at %s, %s, and %s.", Count(pair.first.size, "step"), pair.first.describe(), pair.later.describe())
		problems = append(problems, c.forkProblem(detail, pair.first.event, pair.later.event))
	}
	return append(problems, c.forksShownByLog()...)
}

func (c *check) forkProblem(detail string, events ...*evidence.Event) Finding {
	if c.isCertainFork(events...) {
		return finding(Fail, "%s", detail)
	}
	return finding(Unknown, "%s %s", detail, c.whyNotCertain(events...))
}

func (c *check) isCertainFork(events ...*evidence.Event) bool {
	inDoubt := func(e *evidence.Event) bool { return !c.trusted(e) || !c.faultIsCertain(e) }
	return !slices.ContainsFunc(events, inDoubt)
}

func (p prefix) describe() string {
	count := p.head.Claim.Passport.LeafCount
	if p.size == count {
		return fmt.Sprintf("anchor %s has the root %s", p.head.AnchorID, p.root)
	}
	return fmt.Sprintf("the head at %d, anchor %s, is proved to extend the root %s", count, p.head.AnchorID, p.root)
}

// logRules are equal for two heads whose roots can be compared. Under other rules,
// as after a migration, one log has other roots.
type logRules struct {
	rules rival.Rules
	chain anchor.Construction
}

func rulesOfHead(h *head) logRules {
	p := h.Claim.Passport
	rules := logRules{rules: rival.RulesOf(p)}
	if p.OddNode == anchor.Chain {
		rules.chain = p.Construction
	}
	return rules
}

// A contradiction is two roots for one log at one size.
type contradiction struct{ first, later prefix }

func (c *check) contradictions() (found []contradiction) {
	type place struct {
		rules logRules
		size  uint64
	}
	// Each is compared with the first at its place, so that must be a certain one if any is.
	prefixes := slices.Clone(c.proofs.prefixes)
	slices.SortStableFunc(prefixes, func(a, b prefix) int { return trueFirst(c.isCertainFork(a.event), c.isCertainFork(b.event)) })
	firstAt := map[place]prefix{}
	for _, p := range prefixes {
		_, recomputed := c.proofs.fitsLog[p.head]
		if !recomputed && !p.head.Claim.Passport.HasRFC6962Tree() { // nothing is known of its rules
			continue
		}
		at := place{rulesOfHead(p.head), p.size}
		first, taken := firstAt[at]
		if !taken {
			firstAt[at] = p
		} else if first.root != p.root {
			found = append(found, contradiction{first, p})
		}
	}
	return found
}

// forksShownByLog finds each head that does not fit the auditor's log where a longer
// one does. If no longer one fits, the fault may be the log's.
func (c *check) forksShownByLog() (problems []Finding) {
	fitting := map[logRules]*head{}
	for _, h := range slices.Backward(c.heads) {
		fits, recomputed := c.proofs.fitsLog[h]
		if !recomputed || sorts(h.Claim.Passport) { // a sorted tree does not say which steps came first
			continue
		}
		rules := rulesOfHead(h)
		longer := fitting[rules]
		switch {
		case fits && (longer == nil || !c.isCertainFork(longer.Event)):
			fitting[rules] = h
		case !fits && longer != nil:
			const format = "Two signed trees cannot be one log: your log gives the head at %s, anchor %s, and not the one at %d, anchor %s."
			detail := fmt.Sprintf(format, Count(longer.Claim.Passport.LeafCount, "step"), longer.AnchorID, h.Claim.Passport.LeafCount, h.AnchorID)
			problems = append(problems, c.forkProblem(detail, longer.Event, h.Event))
		}
	}
	return problems
}
