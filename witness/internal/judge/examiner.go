package judge

import (
	"time"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

// An Examiner checks anchors of one history, each as [Judge] would. It reads each
// piece of evidence of time once, so it is not safe for concurrent use.
type Examiner struct {
	heard      evidence.Evidence
	trust      *Trust
	now        time.Time
	statements map[statementKey][]Moment
}

// NewExaminer returns one that has read nothing yet.
func NewExaminer(e evidence.Evidence, t *Trust, now time.Time) *Examiner {
	return &Examiner{heard: e, trust: t, now: now, statements: map[statementKey][]Moment{}}
}

func (x *Examiner) newSearch() *search {
	s := newSearch(File{}, x.heard, x.trust, x.now)
	s.statements = x.statements
	return s
}

// A Verdict is as much of a report as an audit needs.
type Verdict struct {
	// Unanswered are queries that must be asked first. If there are any, nothing else is set.
	Unanswered []evidence.Query

	Findings map[Question]Finding
	// Event is the signing that was judged, and ExistedBy is as in a report.
	Event     *evidence.Event
	ExistedBy time.Time
	// Each of these is the worst problem of its kind that "history" found, or zero.
	Rival, Deletion, Successor Finding
	// IsLate is set if "time" failed for no other cause than a deadline.
	IsLate bool
}

// Examine checks an anchor of the history. The case's target gives at most a scope.
func (x *Examiner) Examine(anchor *evidence.Event, asked Case) Verdict {
	asked.Target.signer = anchor.PubKey
	if anchor.AnchorID != nil {
		asked.Target.AnchorID = (*digest.Digest)(anchor.AnchorID)
	} else {
		id, _ := digest.Parse(anchor.ID) // it was verified
		asked.Target.EventID = &id
	}
	c := x.newSearch().newCheck(asked)
	if unanswered := c.unanswered(c.queries); len(unanswered) > 0 {
		return Verdict{Unanswered: unanswered}
	}
	c.compareSteps()
	c.readProofs()
	v := Verdict{Findings: c.findings(), Event: c.subject}
	v.Rival, _ = Worst(c.problems.rivals)
	v.Deletion, _ = Worst(c.problems.deletions)
	v.Successor, _ = Worst(c.problems.successors)
	if c.subject != nil {
		v.ExistedBy = c.earliestBound(c.event, c.copies).At
		v.IsLate = v.Findings[Time].Status == Fail && !c.isPostdated(c.event)
	}
	return v
}

// A SeriesVerdict is the answer to "consistency" for a whole series.
type SeriesVerdict struct {
	// Unanswered is as in a [Verdict].
	Unanswered  []evidence.Query
	Consistency Finding
	// HasProofs is set if the operator has signed a consistency proof.
	HasProofs bool
}

// ExamineSeries checks every head of the series that an anchor is a head of.
func (x *Examiner) ExamineSeries(head *evidence.Event) SeriesVerdict {
	c := x.newSearch().newCheck(Case{Target: Target{Series: head.Claim.Series, signer: head.PubKey}, Source: head.Claim.Source})
	if unanswered := c.unanswered(c.queries); len(unanswered) > 0 {
		return SeriesVerdict{Unanswered: unanswered}
	}
	c.readProofs()
	return SeriesVerdict{Consistency: c.consistency(), HasProofs: c.basis().HasConsistencyTags()}
}

// WhyUnsettled says why some evidence of an event's time could be neither counted nor
// ruled out. It returns a clause, or "" if there is no such evidence.
func (x *Examiner) WhyUnsettled(e *evidence.Event) string { return x.newSearch().whyUnsettled(e) }

// Bound returns when independent evidence shows that an event existed, or zero. It also
// reports whether the event's signer passes.
func (x *Examiner) Bound(e *evidence.Event) (at time.Time, trusted bool) {
	s := x.newSearch()
	return s.timeEvidence(e).bound.At, s.trusted(e)
}
