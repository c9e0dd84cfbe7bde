package judge

import (
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// history answers whether the relays show no rival, no deletion request, and no
// successor that the policy forbids.
func (c *check) history() Finding {
	problems := c.deletionProblems()
	if c.family != nil {
		// Events of unsettled signers are left out here, to see what holds without them.
		sure := c.linesOf(filter(c.family.claims, func(e *evidence.Event) bool { return e == c.subject || c.trusted(e) }))
		problems = slices.Concat(c.rivalProblems(sure), problems, c.successorProblems(sure))
	}
	f, found := Worst(problems)
	if !found {
		f = c.noProblemFound()
	}
	if c.family == nil {
		return f
	}
	return f.and("%s", c.describePredecessor()).and("%s", c.describeSuccessor()).and("%s", c.describeOtherSources())
}

// noProblemFound passes only if the search could have found one.
func (c *check) noProblemFound() Finding {
	switch {
	case c.subject == nil:
		return finding(Unchecked, "There is no one event whose history to search.")
	case !c.counts(c.subject):
		return finding(Unchecked, "Its history was not searched, since no key that you trust signed it.")
	case len(c.heard.Relays) == 0 && c.archiveGap() == "":
		return finding(Unchecked, "No relay was searched for rivals or deletion requests.")
	}
	var queries []evidence.Query
	if c.family != nil {
		queries = c.family.queries
	}
	const none = "No rival or request to delete it was found"
	if reason := c.mayBeHidden(queries); reason != "" {
		return finding(Unknown, "%s, but %s.", none, reason)
	}
	switch {
	case c.family == nil:
		return finding(Unchecked, "No request to delete it was found on these relays. Only an anchor can have a rival.")
	case c.family.tooLong:
		return finding(Unknown, "%s, but its line of successors is longer than the limit of %d.", none, maxLinks)
	case len(c.family.unreadable) > 0:
		return finding(Unknown, "%s, but the signer has %s of this scope, series or line that cannot be read.", none, Count(len(c.family.unreadable), "event"))
	case len(c.subject.Claim.NameTags()) == 0:
		return finding(Pass, "These relays show no request to delete it. It has no scope or series, so no rival could be searched for.")
	default:
		return finding(Pass, "These relays were searched to the end, and show no rival and no request to delete it.")
	}
}

// answersFor reports whether a fault in this anchor is certainly a fault of what
// the auditor asked about.
func (c *check) answersFor(e *evidence.Event) bool {
	isOurs := e == c.subject || e == c.event || slices.Contains(c.copies, e)
	return e.ID == c.event.ID || c.trusted(e) && (isOurs || c.coversEveryHead())
}

func (c *check) rivalProblems(sure *rival.Set[*evidence.Event]) (problems []Finding) {
	for _, e := range c.subjects() {
		for _, other := range c.family.lines.Rivals(e) {
			problems = append(problems, c.rivalProblem(e, other))
		}
		if e != c.subject && !c.trusted(e) {
			continue
		}
		for _, other := range sure.Rivals(e) {
			problems = append(problems, finding(Unknown, "%s Only an anchor by a key whose period has ended joins the two.", describeRival(e, other)))
		}
	}
	return problems
}

func (c *check) rivalProblem(e, other *evidence.Event) Finding {
	described := describeRival(e, other)
	if !c.trusted(other) || !c.answersFor(e) {
		return finding(Unknown, "%s %s", described, c.whyNotCertain(other, e))
	}
	var links []evidence.Query
	for _, id := range c.family.lines.MissingLinks(e, other) {
		links = append(links, c.anchorsInPeriod(e.PubKey, anchor.IDTag(id))...)
	}
	switch gap := c.knownGap(links); {
	case len(links) > 0 && c.family.tooLong:
		return finding(Unknown, "%s A line of more than %d successors may join the two.", described, maxLinks)
	case gap != "":
		return finding(Unknown, "%s An anchor that was not found may join the two, since %s.", described, gap)
	default:
		return finding(Fail, "%s", described)
	}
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
		if d.covered != nil && d.covered.Content != c.event.Content {
			what = "the head at " + Count(d.covered.Claim.Passport.LeafCount, "step")
		}
		f := finding(Fail, "The signer asked relays to delete %s, in event %s.", what, d.request.ID)
		if !c.trusted(d.request) || d.covered != nil && !c.answersFor(d.covered) {
			f = finding(Unknown, "%s %s", f.Detail, c.whyNotCertain(d.request, d.covered))
		}
		problems = append(problems, f)
	}
	return problems
}

// successorProblems holds each link of the subjects' lines to the policy.
func (c *check) successorProblems(sure *rival.Set[*evidence.Event]) (problems []Finding) {
	if c.trust.Successors != policy.NoSuccessor && c.trust.Successors != policy.MigrationOnly {
		return nil
	}
	ours, certainlyOurs := map[*evidence.Event]bool{}, map[*evidence.Event]bool{}
	for _, e := range c.subjects() {
		ours[c.family.lines.Origin(e)] = true
		if c.answersFor(e) {
			certainlyOurs[sure.Origin(e)] = true
		}
	}
	for _, later := range c.family.claims {
		if later.Claim.Supersedes == nil || !ours[c.family.lines.Origin(later)] {
			continue
		}
		f := c.linkProblem(later)
		certain := (later == c.subject || c.trusted(later)) && certainlyOurs[sure.Origin(later)]
		if f.Status == Fail && !certain {
			f = finding(Unknown, "%s It was not shown that the operator made it a part of this anchor's line.", f.Detail)
		}
		problems = append(problems, f)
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
	if p.Rules != q.Rules || p.LeafRule != q.LeafRule || p.Encoding != q.Encoding || p.RootFormat != q.RootFormat {
		return true
	}
	// A chain's name is all that says how it is built.
	return p.Construction != q.Construction && (p.OddNode == anchor.Chain || !bindsOtherSteps(earlier, later))
}

func bindsOtherSteps(a, b *anchor.Claim) bool {
	return anchor.Claim{Scope: "s", Root: a.Root, Passport: a.Passport}.Contests(anchor.Claim{Scope: "s", Root: b.Root, Passport: b.Passport})
}

func (c *check) describePredecessor() string {
	id := c.subject.Claim.Supersedes
	earlier, found := c.family.lines.Predecessor(c.subject)
	switch {
	case id == nil:
		return ""
	case !found:
		return fmt.Sprintf("It supersedes anchor %s, which was not found.", id)
	case isMigration(earlier.Claim, c.subject.Claim):
		return fmt.Sprintf("It supersedes anchor %s of %s, which has another construction.", id, date(earlier.Date()))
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

func (c *check) describeOtherSources() string {
	others := c.underOtherSources()
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("The signer also uses this name under another source, %q, which is no rival.", others[0].Claim.Source)
}
