package judge

import (
	"fmt"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// successorProblems holds each link of the subjects' lines to the policy.
func (c *check) successorProblems(sure *rival.Set[*evidence.Event]) (problems []Finding) {
	if c.trust.Successors != policy.NoSuccessor && c.trust.Successors != policy.MigrationOnly {
		return nil
	}
	ours, certainlyOurs := map[*evidence.Event]bool{}, map[*evidence.Event]bool{}
	for _, e := range c.subjects() {
		ours[c.family.lines.Origin(e)] = true
		if c.faultIsCertain(e) {
			certainlyOurs[sure.Origin(e)] = true
		}
	}
	// note keeps a problem, which fails only if all the anchors in it are certainly ours.
	note := func(f Finding, anchors ...*evidence.Event) {
		for _, e := range anchors {
			certain := (e == c.subject || c.trusted(e)) && certainlyOurs[sure.Origin(e)]
			if f.Status == Fail && !certain {
				f = finding(Unknown, "%s It was not shown that the operator made it a part of this anchor's line.", f.Detail)
			}
		}
		problems = append(problems, f)
	}
	line := filter(c.family.claims, func(e *evidence.Event) bool { return ours[c.family.lines.Origin(e)] })
	for _, later := range line {
		if later.Claim.Supersedes != nil {
			note(c.linkProblem(later), later)
		}
	}

	// Two migrations, there and back, could otherwise replace the steps.
	type lineUnder struct {
		origin *evidence.Event
		rules  rival.Rules
	}
	firstUnder := map[lineUnder]*evidence.Event{}
	for _, e := range line {
		key := lineUnder{c.family.lines.Origin(e), rival.RulesOf(e.Claim.Passport)}
		if first := firstUnder[key]; first == nil {
			firstUnder[key] = e
		} else if !isMigration(first.Claim, e.Claim) && rival.BindOtherSteps(first.Claim, e.Claim) {
			note(finding(Fail, "Anchors %s and %s are of one line and have other steps under one construction, which is no migration.", first.AnchorID, e.AnchorID), first, e)
		}
	}
	return problems
}

func (c *check) linkProblem(later *evidence.Event) Finding {
	link := fmt.Sprintf("Anchor %s supersedes anchor %s", later.AnchorID, later.Claim.Supersedes)
	if c.trust.Successors == policy.NoSuccessor {
		return finding(Fail, "%s, and your policy allows no successor.", link)
	}
	switch earlier, found := c.family.lines.Predecessor(later); {
	case !found:
		return finding(Unknown, "%s, which was not found, so it cannot be told whether that is a migration.", link)
	case earlier != c.subject && !c.trusted(earlier):
		return finding(Unknown, "%s, and your policy allows only migrations. %s", link, c.whyNotCertain(earlier))
	case !isMigration(earlier.Claim, later.Claim):
		return finding(Fail, "%s under the same construction, and your policy allows only migrations.", link)
	default:
		return Finding{Status: Pass}
	}
}

// isMigration reports whether a successor changes the construction. A new name
// for the same rules and another root is only another list of steps.
func isMigration(earlier, later *anchor.Claim) bool {
	p, q := earlier.Passport, later.Passport
	if rival.RulesOf(p) != rival.RulesOf(q) {
		return true
	}
	// A chain's name is all that says how it is built.
	return p.Construction != q.Construction && (p.OddNode == anchor.Chain || !rival.BindOtherSteps(earlier, later))
}

func (c *check) describePredecessor() string {
	id := c.subject.Claim.Supersedes
	earlier, found := c.family.lines.Predecessor(c.subject)
	switch {
	case id == nil:
		return ""
	case !found:
		return fmt.Sprintf("It supersedes anchor %s, which is not in the evidence that was read.", id)
	case isMigration(earlier.Claim, c.subject.Claim):
		return fmt.Sprintf("It supersedes anchor %s of %s, which has another construction.", id, date(earlier.Date()))
	case !rival.BindOtherSteps(earlier.Claim, c.subject.Claim):
		return fmt.Sprintf("It supersedes anchor %s of %s, which has the same construction and root.", id, date(earlier.Date()))
	default:
		return fmt.Sprintf("It supersedes anchor %s of %s under the same construction, so what was first anchored has been replaced.", id, date(earlier.Date()))
	}
}

func (c *check) describeSuccessor() string {
	later := prefer(c.family.lines.Successors(c.subject), c.trusted)
	if len(later) == 0 {
		return ""
	}
	described := fmt.Sprintf("It is superseded by anchor %s of %s", later[0].AnchorID, date(later[0].Date()))
	if !c.trusted(later[0]) {
		return described + ", if the operator signed that: its key's period has ended."
	}
	return described + "."
}
