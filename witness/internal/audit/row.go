package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A problem is one reason for an outcome other than [Met].
type problem struct {
	outcome Outcome
	detail  string
}

// passed says which of the things that an audit need not show were shown of an anchor.
type passed struct{ expectedRoot, recomputedRoot, wholeSteps bool }

func (e *entry) note(outcome Outcome, format string, args ...any) {
	e.problems = append(e.problems, problem{outcome, fmt.Sprintf(format, args...)})
}

// noteFound notes what a search found against an anchor. What is not certain leaves the
// row unsettled whatever the policy requires, since an operator can arrange that.
func (e *entry) noteFound(f judge.Finding, outcome Outcome, prefix string) {
	switch f.Status {
	case judge.Fail:
		e.note(outcome, "%s%s", prefix, f.Detail)
	case judge.Unknown:
		e.note(Unsettled, "%s%s", prefix, f.Detail)
	}
}

// examine notes an entry's problems, unless it returns queries that must be asked first.
func (a *Audit) examine(x *judge.Examiner, e *entry) []evidence.Query {
	e.problems = nil
	asked, required := a.caseOf(e)
	v := x.Examine(e.Last, asked)
	if len(v.Unanswered) > 0 {
		return v.Unanswered
	}
	e.event = cmp.Or(v.Event, e.Last)
	e.existedBy = v.ExistedBy
	e.signerIsUnsettled = v.Findings[judge.Signer].Status == judge.Unknown
	e.passed.recomputedRoot = v.Findings[judge.Root].Status == judge.Pass
	e.passed.wholeSteps = v.BindsWholeSteps

	e.noteFound(v.Rival, Rival, "")
	e.noteFound(v.Deletion, Deleted, "")
	e.noteFound(v.Successor, Failed, "")
	isHistoryNoted := len(e.problems) > 0
	for _, earlier := range e.Contested {
		ofEarlier := x.Examine(earlier, judge.Case{Offline: a.Offline})
		if len(ofEarlier.Unanswered) > 0 {
			return ofEarlier.Unanswered
		}
		prefix := fmt.Sprintf("Of the earlier anchor %s: ", earlier.AnchorID)
		e.noteFound(ofEarlier.Rival, Rival, prefix)
		e.noteFound(ofEarlier.Deletion, Deleted, prefix)
	}
	e.compareRoot()
	a.noteUnlistedEarlier(x, e)
	// A head's root covers only the start of its log, and the list asks for all of it.
	if f := v.Findings[judge.Manifest]; f.Status == judge.Unknown && e.passed.recomputedRoot {
		required = append(required, judge.Manifest)
	}
	required = e.takeSeries(v.Findings, required)
	for _, q := range judge.Questions() {
		switch f := v.Findings[q]; {
		case q == judge.History && isHistoryNoted:
		case q == judge.Time && v.IsLate:
			e.note(Late, "%s", f.Detail)
		case f.Status == judge.Fail:
			e.note(Failed, "The finding %q failed. %s", q, f.Detail)
		case f.Status != judge.Pass && slices.Contains(required, q):
			e.note(Unsettled, "The finding %q is required, and is %s. %s", q, f.Status, f.Detail)
		}
	}
	return nil
}

// caseOf returns what to ask the judge about an entry, and the findings that must pass.
func (a *Audit) caseOf(e *entry) (asked judge.Case, required []judge.Question) {
	asked.Offline = a.Offline
	// Whatever the policy requires, what a thief may have signed is not the operator's anchor.
	required = append(slices.Clip(a.Required), judge.Signer)
	if a.Trust.MaxGap > 0 && e.series != nil {
		required = append(required, judge.Time)
	}
	if !e.isHeldToItem() {
		return asked, required
	}
	asked.Target.Scope = e.item.Scope
	asked.Before = e.item.Due
	if !e.item.Due.IsZero() {
		required = append(required, judge.Time)
	}
	if e.item.Manifest == "" && e.item.File == "" {
		return asked, required
	}
	if err := a.GiveSteps(e.item, e.Last.Claim, &asked); err != nil {
		e.note(Unsettled, "The manifest on line %d of the list cannot be read as this anchor's steps: %v.", e.item.Line, err)
		return asked, required
	}
	return asked, append(required, judge.Root)
}

// isHeldToItem reports whether the list's root, steps and time are known to be for this entry.
func (e *entry) isHeldToItem() bool { return e.item != nil && e.ambiguity == "" && e.Last.Claim != nil }

func (e *entry) compareRoot() {
	if !e.isHeldToItem() || e.item.Root == nil {
		return
	}
	e.passed.expectedRoot = *e.item.Root == e.Last.Claim.Root
	if e.passed.expectedRoot {
		return
	}
	detail := fmt.Sprintf("The anchored root is %s, and the list has %s.", e.Last.Claim.Root, e.item.Root)
	if slices.ContainsFunc(e.Earlier, func(earlier *evidence.Event) bool { return earlier.Claim.Root == *e.item.Root }) {
		detail += " The list's root was anchored earlier, and then superseded."
	}
	e.note(Failed, "%s", detail)
}

// noteUnlistedEarlier finds a run of the period that is on no list, and whose anchor was
// superseded under a scope that is. The operator could otherwise hide any run so.
func (a *Audit) noteUnlistedEarlier(x *judge.Examiner, e *entry) {
	if e.item == nil || len(e.Earlier) == 0 {
		return
	}
	for _, signing := range e.Signings {
		scope := signing.Claim.Scope
		if scope == "" || scope == e.Last.Claim.Scope || slices.Contains(e.listedScopes, scope) {
			continue
		}
		if bound, _ := x.Bound(signing); a.isInPeriod(signing.Date()) || !bound.IsZero() && a.isInPeriod(bound) {
			e.note(Unexpected, "The earlier anchor %s has the scope %s, which is not on the list.", signing.AnchorID, text.Quote(scope))
			return
		}
	}
}

// takeSeries gives a head its series' answer to "consistency", which a check of one head
// cannot pass. A fork fails only the last row of the series, and not thousands.
func (e *entry) takeSeries(findings map[judge.Question]judge.Finding, required []judge.Question) []judge.Question {
	if e.series == nil || findings[judge.Consistency].Status == judge.Fail {
		return required
	}
	whole := e.series.verdict
	isLast := e == e.series.last
	if whole.Consistency.Status == judge.Fail && !isLast {
		whole.Consistency = judge.Finding{Status: judge.Unknown, Detail: "Its series is not one log, as the series' last row says."}
	}
	findings[judge.Consistency] = whole.Consistency
	// Otherwise, an operator who forks a log could simply leave that head's proof out.
	if isLast && whole.HasProofs {
		return append(required, judge.Consistency)
	}
	return required
}

// finish returns the row of an entry that was examined. isComplete says whether coverage passed.
func (a *Audit) finish(e *entry, isComplete bool) Row {
	row := Row{AnchorID: e.Last.AnchorID, EventID: e.event.ID, CreatedAt: e.event.Date(), ExistedBy: e.existedBy}
	if claim := e.Last.Claim; claim != nil {
		row.Scope, row.Source, row.Root = claim.Scope, claim.Source, &claim.Root
		row.Series, row.LeafCount = claim.Series, claim.Passport.LeafCount
	}
	for _, g := range e.gaps {
		row.Gaps = append(row.Gaps, g.Span)
		switch {
		case g.restsOnDate:
			e.note(Unsettled, "%s Its heads may have been anchored afterwards, or your evidence of time may start too late.", g.description)
		case !isComplete:
			e.note(Unsettled, "%s But the search was not complete, so a head may have been missed.", g.description)
		case e.series.unsettledTime != "":
			e.note(Unsettled, "%s But a head may have a bound that is not known, since %s.", g.description, e.series.unsettledTime)
		default:
			e.note(Late, "%s", g.description)
		}
	}
	switch {
	case e.item != nil:
		row.Scope, row.Line, row.Due = e.item.Scope, e.item.Line, e.item.Due
		if e.ambiguity != "" {
			e.note(Unsettled, "%s", e.ambiguity)
		}
	case a.List != nil && !strings.HasPrefix(string(row.Source), "_"):
		e.note(Unexpected, "It was anchored, and is not on the list.")
	}
	row.Outcome, row.Detail = e.outcome()
	if row.Outcome == Met && !isComplete { // a spreadsheet shows the row without the coverage
		row.Detail += " But the search was not complete, so a rival may have been missed."
	}
	if !row.Due.IsZero() && row.ExistedBy.IsZero() && row.CreatedAt.After(row.Due) {
		row.Detail += " The signer's own date for it is after its due time."
	}
	row.Detail += e.describeCopy(row.Outcome) + a.describeLine(e)
	return row
}

// outcome returns the first that applies, and all the problems in that order.
func (e *entry) outcome() (Outcome, string) {
	if len(e.problems) == 0 {
		switch {
		case e.passed.recomputedRoot:
			return Met, "It meets the policy, and your copy gives its root."
		case e.passed.expectedRoot:
			return Met, "It meets the policy, and has the root on the list."
		default:
			return Met, "It meets the policy."
		}
	}
	slices.SortStableFunc(e.problems, func(a, b problem) int { return a.outcome.rank() - b.outcome.rank() })
	var details []string
	for _, p := range e.problems {
		details = append(details, p.detail)
	}
	detail := strings.Join(details, " ")
	// Otherwise, whoever stole an old key could fail the audit.
	if e.signerIsUnsettled && e.problems[0].outcome.Fails() {
		return Unsettled, "It was not shown that the operator signed this anchor, so what follows may not be their fault. " + detail
	}
	return e.problems[0].outcome, detail
}

// describeCopy tells the auditor which of two rivals is theirs, and which file to look
// at. It returns a sentence with a space before it, or "".
func (e *entry) describeCopy(outcome Outcome) string {
	if outcome == Met || !e.isHeldToItem() {
		return ""
	}
	path := cmp.Or(e.item.Manifest, e.item.File)
	switch {
	case e.passed.recomputedRoot:
		return fmt.Sprintf(" Your copy %s gives this anchor's root.", text.Quote(path))
	case e.passed.expectedRoot:
		return " This anchor has the root on the list."
	case path != "":
		return fmt.Sprintf(" Your copy is %s.", text.Quote(path))
	default:
		return ""
	}
}

// maxEarlierNamed bounds a detail, since a line may be very long.
const maxEarlierNamed = 20

// describeLine returns sentences to add to a detail, each with a space before it.
func (a *Audit) describeLine(e *entry) (sentences string) {
	claim := e.Last.Claim
	if claim == nil {
		return ""
	}
	if e.item != nil && a.sourceOf(e.item) != "" && a.sourceOf(e.item) != claim.Source {
		sentences += fmt.Sprintf(" Its source is spelled %q.", claim.Source)
	}
	var names []string
	origin := claim
	for _, earlier := range e.Earlier {
		origin = earlier.Claim
		if len(names) < maxEarlierNamed {
			names = append(names, fmt.Sprintf("anchor %s of %s", earlier.AnchorID, moment(earlier.Date())))
		}
	}
	if more := len(e.Earlier) - len(names); more > 0 {
		names = append(names, fmt.Sprint(more, " more"))
	}
	if origin.Supersedes != nil {
		names = append(names, fmt.Sprintf("anchor %s, which was not found", origin.Supersedes))
	}
	if len(names) > 0 {
		sentences += " It supersedes " + strings.Join(names, ", and ") + "."
	}
	return sentences
}
