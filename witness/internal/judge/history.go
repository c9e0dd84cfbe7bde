package judge

import (
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
)

// history answers whether the relays show no rival, no deletion request, and no
// successor that the policy forbids.
func (c *check) history() Finding {
	c.problems = c.historyProblems()
	f, found := Worst(c.problems.all())
	if !found {
		f = c.noProblemFound()
	}
	if c.family == nil {
		return f
	}
	if len(c.subject.Claim.NameTags()) == 0 {
		f = f.with("It has no scope or series, so no rival could be searched for.")
	}
	return f.with(c.describePredecessor()).with(c.describeSuccessor()).with(c.describeOtherSources())
}

// historyProblems are what a search found against an anchor, by kind.
type historyProblems struct{ rivals, deletions, successors []Finding }

func (p historyProblems) all() []Finding { return slices.Concat(p.rivals, p.deletions, p.successors) }

func (c *check) historyProblems() historyProblems {
	problems := historyProblems{deletions: c.deletionProblems()}
	if c.family != nil {
		// Events of unsettled signers are left out here, to see what holds without them.
		sure := c.linesOf(filter(c.family.claims, func(e *evidence.Event) bool { return e == c.subject || c.trusted(e) }))
		problems.rivals = c.rivalProblems(sure)
		problems.successors = c.successorProblems(sure)
	}
	return problems
}

// noProblemFound passes only if the search could have found one.
func (c *check) noProblemFound() Finding {
	switch {
	case c.subject == nil:
		return finding(Unchecked, "There is no one event whose history to search.").with(c.describeRivalCandidates())
	case !c.counts(c.subject):
		return finding(Unchecked, "Its history was not searched, since no key that you trust signed it.")
	case len(c.heard.Relays) == 0 && c.archiveGap() == "":
		return finding(Unchecked, "No relay was searched for rivals or deletion requests.")
	}
	var queries []evidence.Query
	if c.family != nil {
		queries = c.family.queries
	}
	canHaveRival := c.family != nil && len(c.subject.Claim.NameTags()) > 0
	none := "No request to delete it was found"
	if canHaveRival {
		none = "No rival or request to delete it was found"
	}
	if reason := c.whyAbsenceIsUnproven(queries); reason != "" {
		return finding(Unknown, "%s, but %s.", none, reason)
	}
	switch {
	case c.family == nil:
		return finding(Unchecked, "No request to delete it was found on these relays. Only an anchor can have a rival.")
	case c.family.tooLong:
		return finding(Unknown, "%s, but its line of successors is longer than the limit of %d.", none, maxLinks)
	case len(c.family.unreadable) > 0:
		events := Count(len(c.family.unreadable), "event")
		return finding(Unknown, "%s, but the signer has %s of this scope, series or line that cannot be read.", none, events)
	case !canHaveRival:
		return finding(Pass, "These relays show no request to delete it.")
	default:
		return finding(Pass, "These relays were searched to the end, and show no rival and no request to delete it.")
	}
}

// describeRivalCandidates says if the target names no one anchor because it has rivals.
func (c *check) describeRivalCandidates() string {
	anchors := filter(c.candidates, func(e *evidence.Event) bool { return e.Claim != nil && c.trusted(e) })
	lines := c.linesOf(anchors)
	for _, e := range anchors {
		if rivals := lines.Rivals(e); len(rivals) > 0 {
			return fmt.Sprintf("Anchors %s and %s contest one name. Check either by its id to see whether they are rivals.", e.AnchorID, rivals[0].AnchorID)
		}
	}
	return ""
}

// faultIsCertain reports whether a fault in this anchor is certainly a fault of what
// the auditor asked about.
func (c *check) faultIsCertain(e *evidence.Event) bool {
	if e.ID == c.event.ID && c.isCopy(e) {
		return true
	}
	if !c.trusted(e) {
		return false
	}
	return c.isCopy(e) || c.coversEveryHead()
}

// isCopy reports whether an event signs the subject's claim, or the batch that has it.
func (c *check) isCopy(e *evidence.Event) bool {
	return claimOf(e) == claimOf(c.event) || c.subject != nil && claimOf(e) == claimOf(c.subject)
}

func (c *check) rivalProblems(sure *rival.Set[*evidence.Event]) (problems []Finding) {
	for _, e := range c.subjects() {
		rivals := c.family.lines.Rivals(e)
		for _, other := range rivals {
			problems = append(problems, c.rivalProblem(e, other))
		}
		isSure := e == c.subject || c.trusted(e)
		if len(rivals) > 0 || !isSure {
			continue
		}
		// It has no rival if every link counts. It may have one without the unsettled links.
		for _, other := range sure.Rivals(e) {
			f := finding(Unknown, "%s Only an anchor by a key whose period has ended joins the two.", describeRival(e, other))
			problems = append(problems, f)
		}
	}
	return problems
}

func (c *check) rivalProblem(e, other *evidence.Event) Finding {
	described := describeRival(e, other)
	if !c.trusted(other) || !c.faultIsCertain(e) {
		return finding(Unknown, "%s %s", described, c.whyNotCertain(other, e))
	}
	var links []evidence.Query
	for _, id := range c.family.lines.MissingLinks(e, other) {
		links = append(links, c.anchorsInPeriod(e.PubKey, anchor.IDTag(id))...)
	}
	// This comes first, since looking a link up marks it as followed.
	if !c.allLookedUp(links) {
		return finding(Unknown, "%s A line of more than %d successors may join the two.", described, maxLinks)
	}
	if doubt := c.whyLinkMayExist(links); doubt != "" {
		return finding(Unknown, "%s An anchor that was not found may join the two, since %s.", described, doubt)
	}
	return finding(Fail, "%s", described)
}

func describeRival(e, other *evidence.Event) string {
	name := describeName("scope", e.Claim.Scope)
	if e.Claim.Scope == "" || e.Claim.Scope != other.Claim.Scope {
		name = fmt.Sprintf("%s at %s", describeName("series", e.Claim.Series), Count(e.Claim.Passport.LeafCount, "step"))
	}
	what := fmt.Sprint("another root, ", other.Claim.Root)
	if e.Claim.Root == other.Claim.Root {
		what = "the same root over another list of steps"
	}
	where := fmt.Sprintf("in anchor %s of %s", other.AnchorID, date(other.Date()))
	if e.Claim.Source != other.Claim.Source {
		where += fmt.Sprintf(", under the source %q", other.Claim.Source)
	}
	return fmt.Sprintf("There is a rival: the signer gave %s %s, %s.", name, what, where)
}

// whyNotCertain explains a fault that leaves a finding unknown.
func (c *check) whyNotCertain(events ...*evidence.Event) string {
	for _, e := range events {
		if e != nil && !c.trusted(e) {
			return fmt.Sprintf("It was not shown that the operator signed event %s while you trusted its key.", e.ID)
		}
	}
	return "That is about another head in the bundle, so check the whole series to settle it."
}

func (c *check) deletionProblems() (problems []Finding) {
	for _, d := range c.deletions() {
		what := "it"
		if d.covered != nil && !c.isCopy(d.covered) {
			what = "the head at " + Count(d.covered.Claim.Passport.LeafCount, "step")
		}
		f := finding(Fail, "The signer asked relays to delete %s, in event %s.", what, d.request.ID)
		if !c.trusted(d.request) || d.covered != nil && !c.faultIsCertain(d.covered) {
			f = finding(Unknown, "%s %s", f.Detail, c.whyNotCertain(d.request, d.covered))
		}
		problems = append(problems, f)
	}
	return problems
}

func (c *check) describeOtherSources() string {
	others := c.underOtherSources()
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("The signer also uses this name under another source, %q, which is no rival.", others[0].Claim.Source)
}
