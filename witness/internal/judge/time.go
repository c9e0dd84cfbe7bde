package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// noticeableLag is how much later than claimed an anchor may first be seen without remark.
const noticeableLag = 10 * time.Minute

// time answers whether anyone but the signer bounds when the anchor existed.
func (c *check) time() Finding {
	switch {
	case c.event == nil || c.File.Forged != nil:
		return finding(Unchecked, "There is no one event to date.")
	case c.subject == nil:
		return c.nothingSigned()
	}
	f := c.withPendingProof(c.timeOf(c.event, c.copies, c.ownCopyQueries()))
	if len(c.heads) < 2 {
		return f
	}
	passed := filter(c.heads, func(h *head) bool { return c.timeOfHead(h).Status == Pass })
	f = f.with(c.describeHeads(len(passed)))
	if f.Status == Pass && len(passed) < len(c.heads) {
		f = f.and("The steps are dated only by a head that passed, however early the other heads claim to be.")
	}
	return f
}

// timeOf dates one event. Its copies are the signings of its claim that the
// queries found.
func (c *check) timeOf(e *evidence.Event, copies []*evidence.Event, copyQueries []evidence.Query) Finding {
	bound := c.earliestBound(e, copies)
	if bound.At.IsZero() {
		return c.withRefusals(c.withoutBound(e), e)
	}
	if c.isPostdated(e) {
		return finding(Fail, "It existed %s, yet the signer dates it later, at %s.", c.describeBound(c.timeEvidence(e).bound), date(e.Date()))
	}
	f := finding(Pass, "It existed %s.", c.describeBound(bound))
	if bound != c.timeEvidence(e).bound {
		f = f.and("That evidence is of another signing of the same claim.")
	}
	if lag := bound.At.Sub(e.Date()); lag > noticeableLag {
		f = f.and("The signer dates it %s earlier, and nothing supports that.", Roughly(lag))
	}

	var missed []Finding
	for _, d := range c.deadlines(e) {
		if bound.At.After(d.at) {
			missed = append(missed, c.missedDeadline(d, append([]*evidence.Event{e}, copies...), copyQueries))
		}
	}
	if worst, found := Worst(missed); found {
		f = worst.with(f.Detail)
	} else if !c.Before.IsZero() {
		f = finding(Pass, "It existed by %s, as you require. %s", zoned(c.Before), f.Detail)
	}
	return c.withRefusals(f, e)
}

// isPostdated reports whether an event is dated later than it is known to have existed.
func (s *search) isPostdated(e *evidence.Event) bool {
	own := s.timeEvidence(e).bound.At
	return !own.IsZero() && e.Date().Sub(own) > anchor.ClockTolerance
}

// earliestBound returns the earliest bound of the event or of any trusted copy.
// A claim that is signed again after a restore is still the same claim.
func (s *search) earliestBound(e *evidence.Event, copies []*evidence.Event) Moment {
	earliest := s.timeEvidence(e).bound
	for _, other := range filter(copies, s.trusted) {
		bound := s.timeEvidence(other).bound
		if !bound.At.IsZero() && (earliest.At.IsZero() || bound.At.Before(earliest.At)) {
			earliest = bound
		}
	}
	return earliest
}

func (c *check) withoutBound(e *evidence.Event) Finding {
	d := c.timeEvidence(e)
	// Strangers can spoil the search for others' tokens, so that is mentioned only
	// where something hangs on it.
	gap := c.gapInAnswers(c.namedTimeQueries(e))
	if len(c.deadlines(e)) > 0 {
		gap = cmp.Or(c.gapInAnswers(c.timeQueries(e)), c.whyUnsettled(e))
	}
	shortfall := c.describeShortfall(d)
	f := finding(Unchecked, "No independent evidence that you trust was found.")
	switch {
	case !c.trust.seeksTime():
		f = finding(Unchecked, "You named no %s to trust.", describeParties())
	case shortfall != "":
		f = finding(Unknown, "%s", shortfall)
	case gap != "":
		f = finding(Unknown, "No evidence that you trust was found, but %s.", gap)
	case len(d.moments) > 0: // what the auditor was waiting for came, and was refused
		f.Status = Unknown
	}
	if !c.Before.IsZero() {
		f = finding(f.Status, "Nothing shows that it existed by %s. %s", zoned(c.Before), f.Detail)
	}
	return f.and("Its date is only the signer's claim. A relay that serves it shows only that it exists now.")
}

// describeShortfall says that some trusted parties dated the event, and too few.
func (c *check) describeShortfall(d *timeEvidence) string {
	for _, r := range timeReaders {
		agreeing, quorum := len(d.agreeing[r.source]), r.quorum(c.trust)
		if agreeing > 0 && agreeing < quorum {
			return fmt.Sprintf("Only %d of the %s that must agree saw it.", agreeing, Count(quorum, r.party))
		}
	}
	return ""
}

// withRefusals says why the evidence that the auditor expected did not count.
func (c *check) withRefusals(f Finding, e *evidence.Event) Finding {
	refused := filter(c.timeEvidence(e).moments, func(m Moment) bool { return m.Refused != "" })
	for _, r := range timeReaders {
		i := slices.IndexFunc(refused, func(m Moment) bool { return m.Source == r.source })
		if i >= 0 && !strings.Contains(f.Detail, refused[i].Refused) {
			f = f.and("The %s in event %s was not counted: %s.", r.statement, text.Clip(refused[i].EventID, 12), refused[i].Refused)
		}
	}
	return f
}

// A deadline is a time by which the anchor must be shown to have existed.
type deadline struct {
	at          time.Time
	description string
}

func (c *check) deadlines(e *evidence.Event) (deadlines []deadline) {
	if !c.Before.IsZero() {
		deadlines = append(deadlines, deadline{c.Before, "by " + zoned(c.Before)})
	} else if stated := c.File.Asked.Before; !stated.IsZero() && c.bundleStatesFailure(Time) {
		deadlines = append(deadlines, deadline{stated, "by " + zoned(stated) + ", as the bundle's author required"})
	}
	if delay := c.trust.MaxDelay; delay > 0 {
		deadlines = append(deadlines, deadline{e.Date().Add(delay), fmt.Sprintf("within %s of its date, as your policy requires", SpelledOut(delay))})
	}
	return deadlines
}

// missedDeadline fails only if no earlier evidence can have been overlooked.
func (c *check) missedDeadline(d deadline, signings []*evidence.Event, copyQueries []evidence.Query) Finding {
	queries := slices.Clone(copyQueries)
	unsettled := ""
	for _, e := range signings {
		if bound := c.timeEvidence(e).bound.At; !bound.IsZero() && !bound.After(d.at) {
			return finding(Unknown, "Only a signing by a key whose period has ended shows that it existed %s.", d.description)
		}
		// No honest witness can have seen an event long before its own date.
		if e.Date().Sub(d.at) <= anchor.ClockTolerance {
			queries = append(queries, c.timeQueries(e)...)
			unsettled = cmp.Or(unsettled, c.whyUnsettled(e))
		}
	}
	if gap := cmp.Or(c.gapInAnswers(queries), unsettled); gap != "" {
		return finding(Unknown, "Nothing that was found shows that it existed %s, but %s.", d.description, gap)
	}
	return finding(Fail, "It did not provably exist %s.", d.description)
}

func (c *check) describeBound(bound Moment) string {
	return "no later than " + bound.At.Format(time.RFC3339Nano) + ", " + readerOfSource(bound.Source).describe(c.trust, bound)
}

// zoned writes a time with the zone in which it was read.
func zoned(t time.Time) string {
	return t.Format(time.RFC3339Nano) + " (UTC" + strings.TrimPrefix(t.Format("Z07:00"), "Z") + ")"
}

// Roughly writes a duration in its largest fitting unit, rounded down.
func Roughly(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return Count(int(d.Hours()/24), "day")
	case d >= 2*time.Hour:
		return Count(int(d.Hours()), "hour")
	default:
		return Count(int(d.Minutes()), "minute")
	}
}

// SpelledOut writes "10 minutes" for what a policy gives as "10m".
func SpelledOut(d time.Duration) string {
	switch {
	case d%time.Hour == 0:
		return Count(int(d/time.Hour), "hour")
	case d%time.Minute == 0:
		return Count(int(d/time.Minute), "minute")
	default:
		return d.String()
	}
}
