package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A tally counts the rows of which each thing was not shown.
type tally struct{ withoutRoot, notRecomputed, undated, withoutDue, heads, unjoinedSeries int }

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
		count(&t.undated, e.existedBy.IsZero())
		count(&t.heads, e.series != nil)
		count(&t.unjoinedSeries, e.series != nil && e.series.last == e && e.series.verdict.Consistency.Status != judge.Pass)
	}
	return t
}

// unprovenOutside speaks of the anchors that have no row, and whose bounds might have given them one.
func unprovenOutside(all []*entry) []string {
	doubtful := slices.DeleteFunc(slices.Clone(all), func(e *entry) bool { return e.selected || e.unsettledTime == "" })
	if len(doubtful) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("that no bound puts %s of another date in the period: %s", judge.Count(len(doubtful), "anchor"), doubtful[0].unsettledTime)}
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
	unless(t.undated == 0, "that %s existed when the signer says: no evidence of time that you trust was found", anchors(t.undated))
	unless(t.heads == 0 || a.Trust.MaxGap > 0, "that a series had no gap: your policy sets no max_gap")
	unless(t.unjoinedSeries == 0, "that the heads of %d series are each of one log", t.unjoinedSeries)
	unless(t.notRecomputed == 0, "that any particular steps give the root of %s", anchors(t.notRecomputed))
	return append(lines,
		"that nothing was removed from these relays earlier, or was published only elsewhere or under another key",
		"that the leaves are true, or that anything happened in the world",
	)
}
