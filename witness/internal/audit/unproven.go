package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A tally counts the rows of which each thing was not shown.
type tally struct{ withoutRoot, notRecomputed, partlyBound, undated, withoutDue, heads, unjoinedSeries int }

func tallyOf(entries []*entry) (t tally) {
	count := func(n *int, holds bool) {
		if holds {
			*n++
		}
	}
	for _, e := range entries {
		count(&t.withoutRoot, e.item != nil && e.item.Root == nil && e.item.Manifest == "" && e.item.File == "")
		count(&t.withoutDue, e.item != nil && e.item.Due.IsZero())
		count(&t.notRecomputed, !e.passed.recomputedRoot)
		count(&t.partlyBound, e.passed.recomputedRoot && !e.passed.wholeSteps)
		count(&t.undated, e.existedBy.IsZero())
		count(&t.heads, e.series != nil)
		count(&t.unjoinedSeries, e.series != nil && e.series.last == e && e.series.verdict.Consistency.Status != judge.Pass)
	}
	return t
}

// unprovenOutside speaks of the anchors that have no row, and whose bounds might have given them one.
func unprovenOutside(all []*entry) (lines []string) {
	var doubtful []*entry
	undated := 0
	for _, e := range all {
		switch {
		case e.selected:
		case e.unsettledTime != "":
			doubtful = append(doubtful, e)
		case e.isUndated:
			undated++
		}
	}
	if len(doubtful) > 0 {
		lines = append(lines, fmt.Sprintf("that no bound puts %s of another date in the period: %s", judge.Count(len(doubtful), "anchor"), doubtful[0].unsettledTime))
	}
	if undated > 0 {
		lines = append(lines, fmt.Sprintf("that the period leaves out no anchor that was made in it: only the signer's date puts %s outside", judge.Count(undated, "anchor")))
	}
	return lines
}

// unprovenStarts names a series that began well into the period. No gap is measured
// before its first head, since the log may not have existed.
func (a *Audit) unprovenStarts(all []*series) []string {
	if a.Trust.MaxGap == 0 || a.Since.IsZero() {
		return nil
	}
	isRotation := map[*series]bool{}
	for _, s := range all {
		isRotation[s.next] = true
	}
	late := slices.DeleteFunc(slices.Clone(all), func(s *series) bool {
		return s.last == nil || isRotation[s] || s.began().Sub(a.Since) <= a.Trust.MaxGap
	})
	if len(late) == 0 {
		return nil
	}
	name := late[0].heads[0].Last.Claim.Series
	const format = "that the series %s was anchored from the start of the period: its first head is dated %s (such series: %d)"
	return []string{fmt.Sprintf(format, text.Quote(name), moment(late[0].began()), len(late))}
}

// maxSuccessorsNamed keeps a line short. Each row's detail names what it supersedes.
const maxSuccessorsNamed = 10

// unprovenOriginals names the corrections, whose rows may be met and so are easily missed.
func unprovenOriginals(entries []*entry) []string {
	var names []string
	for _, e := range entries {
		if claim := e.Last.Claim; claim != nil && claim.Supersedes != nil {
			names = append(names, text.Quote(cmp.Or(claim.Scope, e.Last.AnchorID.String())))
		}
	}
	if len(names) == 0 {
		return nil
	}
	count := judge.Count(len(names), "anchor")
	if more := len(names) - maxSuccessorsNamed; more > 0 {
		names = append(names[:maxSuccessorsNamed], fmt.Sprint("and ", more, " more"))
	}
	return []string{fmt.Sprintf("that the data of %s is what was first anchored: each supersedes another anchor (%s)", count, strings.Join(names, ", "))}
}

// unproven lists what the audit did not show.
func (a *Audit) unproven(r *Report, entries []*entry) (lines []string) {
	unless := func(shown bool, format string, args ...any) {
		if !shown {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	t := tallyOf(entries)
	anchors := func(n int) string { return judge.Count(n, "anchor") }

	unless(r.Coverage.Status == judge.Pass, "that these are all of the signers' anchors, or that none of them has a rival: the search was not complete")
	unless(a.List != nil, "that everything which should have been anchored was: no list was given")
	unless(t.withoutRoot == 0, "that %s had the root that you expect: the list gives no root, manifest or file", anchors(t.withoutRoot))
	unless(t.withoutDue == 0, "that %s came by a due time: the list gives none", anchors(t.withoutDue))
	if a.List != nil && len(a.List.Unused) > 0 {
		var names []string
		for _, name := range a.List.Unused {
			names = append(names, text.Quote(name))
		}
		lines = append(lines, "that anything agrees with these columns of the list, which were not read: "+strings.Join(names, ", "))
	}
	if a.List != nil && a.List.HeaderBelowTitle > 0 {
		lines = append(lines, fmt.Sprintf("that the list has no item above its header on line %d: what is there was taken for a title", a.List.HeaderBelowTitle))
	}
	lines = append(lines, unprovenOriginals(entries)...)
	unless(t.undated == 0, "that %s existed when the signer says: no evidence of time that you trust was found", anchors(t.undated))
	unless(t.heads == 0 || a.Trust.MaxGap > 0, "that a series had no gap: your policy sets no max_gap")
	unless(t.unjoinedSeries == 0, "that the heads of %d series are each of one log", t.unjoinedSeries)
	unless(t.notRecomputed == 0, "that any particular data gives the root of %s", anchors(t.notRecomputed))
	unless(t.partlyBound == 0, "that the steps of %s are as they were anchored in all that they hold: the root does not bind all of each step", anchors(t.partlyBound))
	return append(lines,
		"that nothing was removed from these relays earlier, or was published only elsewhere or under another key",
		"that the leaves are true, or that anything happened in the world",
	)
}
