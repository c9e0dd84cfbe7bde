package audit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A series is the heads of one log, oldest first by their dates.
type series struct {
	heads []*entry
	// next is the series in which the log went on after it was rotated, or nil.
	next *series
	// last is the latest head that has a row. What is found of the whole series goes there.
	last    *entry
	verdict judge.SeriesVerdict
	// unsettledTime is set with its gaps, if they may only be bounds that are not known.
	unsettledTime string
}

type seriesName struct{ operator, source, series string }

// seriesOf puts each head in its series, and returns those in order of their first heads.
func (a *Audit) seriesOf(entries []*entry) (all []*series) {
	byName := map[seriesName]*series{}
	for _, e := range entries {
		if !e.isHead() {
			continue
		}
		claim := e.Last.Claim
		name := seriesName{a.Trust.Operator(e.Last.PubKey), strings.ToLower(string(claim.Source)), claim.Series}
		if byName[name] == nil {
			byName[name] = &series{}
			all = append(all, byName[name])
		}
		e.series = byName[name]
		e.series.heads = append(e.series.heads, e)
	}
	for name := range byName {
		linkRotations(name, byName)
	}
	return all
}

// linkRotations follows the names that "anchord tail" gives a log: NAME, NAME/2, NAME/3
// and so on. Each begins only after the one before it has ended.
func linkRotations(first seriesName, byName map[seriesName]*series) {
	at := byName[first]
	for number := 2; ; number++ {
		name := first
		name.series += "/" + strconv.Itoa(number)
		next := byName[name]
		if next == nil {
			return
		}
		ended, began := at.heads[len(at.heads)-1].Last, next.heads[0].Last
		if began.Claim.Passport.Name() != anchor.LogLines || began.CreatedAt < ended.CreatedAt {
			return
		}
		at.next = next
		at = next
	}
}

// A gap is a time in which a series had no head, for longer than the policy allows.
type gap struct {
	Span
	description string
}

// findGaps notes each gap that reaches into the period on one of the heads beside it,
// and selects that head. A log that was silent for the whole period so has a row too.
func (a *Audit) findGaps(all []*series) {
	if a.Trust.MaxGap == 0 {
		return
	}
	end := a.Now
	if !a.Until.IsZero() && a.Until.Before(end) {
		end = a.Until
	}
	for _, s := range all {
		s.unsettledTime = s.whyUnsettled()
		heads := s.boundedBy(end)
		if len(heads) == 0 {
			continue
		}
		for i, later := range heads[1:] {
			a.noteGap(later, Span{heads[i].bound, later.bound}, "before this head")
		}
		last := heads[len(heads)-1]
		if next := s.next.boundedBy(end); len(next) > 0 {
			where := "between this head and the first of the series " + text.Quote(next[0].Last.Claim.Series)
			a.noteGap(last, Span{last.bound, next[0].bound}, where)
		} else {
			a.noteGap(last, Span{last.bound, end}, "from this head to the end of the period")
		}
	}
}

// whyUnsettled says why a head of the series, or of the one after it, may have a bound
// that is not known. It returns a clause, or "" if none may.
func (s *series) whyUnsettled() string {
	heads := s.heads
	if s.next != nil {
		heads = slices.Concat(heads, s.next.heads)
	}
	for _, e := range heads {
		if e.unsettledTime != "" {
			return e.unsettledTime
		}
	}
	return ""
}

// boundedBy returns the heads that are known to have existed by some time, in that order.
func (s *series) boundedBy(end time.Time) []*entry {
	if s == nil {
		return nil
	}
	heads := slices.DeleteFunc(slices.Clone(s.heads), func(e *entry) bool { return e.bound.IsZero() || e.bound.After(end) })
	slices.SortStableFunc(heads, func(a, b *entry) int { return a.bound.Compare(b.bound) })
	return heads
}

func (a *Audit) noteGap(head *entry, span Span, where string) {
	length := span.Until.Sub(span.From)
	if length <= a.Trust.MaxGap || span.Until.Before(a.Since) {
		return
	}
	const format = "The series %s has no head with a bound for %s %s (%s to %s), and your policy allows %s. An idle log looks the same."
	description := fmt.Sprintf(format, text.Quote(head.Last.Claim.Series), inWords(length), where, moment(span.From), moment(span.Until), judge.SpelledOut(a.Trust.MaxGap))
	head.gaps = append(head.gaps, gap{Span{span.From.UTC(), span.Until.UTC()}, description})
	head.selected = true
}

func inWords(d time.Duration) string {
	switch {
	case d < time.Minute:
		return d.Round(time.Millisecond).String()
	case d%time.Minute == 0 && d < 2*time.Hour:
		return judge.Roughly(d)
	default:
		return "over " + judge.Roughly(d-1)
	}
}

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// lastSelectedHeads returns the entry that stands for each series that has a row.
func lastSelectedHeads(all []*series) (last []*entry) {
	for _, s := range all {
		for _, head := range s.heads {
			if head.selected {
				s.last = head
			}
		}
		if s.last != nil {
			last = append(last, s.last)
		}
	}
	return last
}

func (*Audit) examineSeries(x *judge.Examiner, last *entry) []evidence.Query {
	last.series.verdict = x.ExamineSeries(last.Last)
	return last.series.verdict.Unanswered
}
