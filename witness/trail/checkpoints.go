package trail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Series is what the relays show of one series of checkpoints.
type Series struct {
	Name  string          `json:"name"`
	Heads []witness.Head  `json:"heads"`
	Fit   witness.Finding `json:"fit"`
	// Covered is how many records the longest head covers that fits, and that a
	// quorum of the relays serves.
	Covered uint64 `json:"covered"`
}

func (t *Trail) seriesIndex(name string) int {
	return slices.IndexFunc(t.series, func(b beginning) bool { return b.name == name })
}

// checkpointsFit holds the journal to each series of checkpoints, or to only one.
func (x *examination) checkpointsFit(only string) witness.Finding {
	if x.checkpoints == nil {
		return finding(witness.Unchecked, "No relay was asked, so records may have been removed, or the whole journal rewritten.")
	}
	var names []string
	for _, b := range x.series {
		names = append(names, b.name)
	}
	// A journal that was rewritten would not name the series that gives it away.
	bySeries, unreadable := map[string][]judge.Entry{}, 0
	for _, e := range x.ours(x.checkpoints.Anchors) {
		switch {
		case e.Claim == nil:
			unreadable++
		case isCheckpoint(e):
			name := e.Claim.Series
			if bySeries[name] == nil && x.seriesIndex(name) < 0 {
				names = append(names, name)
			}
			bySeries[name] = append(bySeries[name], e)
		}
	}
	if only != "" {
		names = []string{only}
	}
	doubt := x.mayLack(x.checkpoints)
	if doubt == "" && unreadable > 0 {
		doubt = judge.Count(unreadable, "checkpoint") + " cannot be read"
	}

	var fits []witness.Finding
	var covered uint64
	for _, name := range names {
		s := x.judgeSeries(name, bySeries[name], doubt)
		x.Series = append(x.Series, s)
		fits = append(fits, finding(s.Fit.Status, "%s This is about the series %s.", s.Fit.Detail, text.Quote(name)))
		covered = max(covered, s.Covered)
	}
	if worst, found := judge.Worst(fits); found {
		return worst
	}
	if len(names) == 0 {
		return finding(witness.Unknown, "No checkpoint was found.")
	}
	return finding(witness.Pass, "The checkpoints on these relays fit. They cover the first %d records, and the last %d have no such guard.",
		covered, uint64(x.Records)-covered)
}

// judgeSeries takes a clause that says why checkpoints may be missing, or "".
func (x *examination) judgeSeries(name string, entries []judge.Entry, doubt string) Series {
	s := Series{Name: name}
	unsettled := 0
	for _, e := range bestOfEach(entries) {
		head := witness.Head{
			LeafCount: e.Claim.Passport.LeafCount, Root: e.Claim.Root, AnchorID: *e.AnchorID, EventID: e.ID,
			ServedBy: len(e.ServedBy), Witnessed: e.Witnessed, Fit: x.fit(e),
		}
		s.Heads = append(s.Heads, head)
		if head.Fit.Status == witness.Unknown {
			unsettled++
		}
		if head.Fit.Status == witness.Pass && head.Witnessed.Status == witness.Pass && e.Signer == witness.Pass {
			s.Covered = max(s.Covered, head.LeafCount)
		}
	}
	broken := slices.IndexFunc(s.Heads, func(h witness.Head) bool { return h.Fit.Status == witness.Fail })
	restored, wasRestored := x.restoreAfter(name)
	switch {
	case broken >= 0 && wasRestored && s.Heads[broken].LeafCount > restored:
		s.Fit = finding(witness.Unknown, "The journal was restored with %d records, but %d had been checkpointed, so the rest are lost.",
			restored, s.Heads[len(s.Heads)-1].LeafCount)
	case broken >= 0:
		s.Fit = finding(witness.Fail, "The checkpoint of %d records, anchor %s, is the first that does not fit: %s.",
			s.Heads[broken].LeafCount, s.Heads[broken].AnchorID, x.blame(s.Heads, broken))
	case unsettled > 0:
		s.Fit = finding(witness.Unknown, "The journal does not fit %s by a key whose period has ended.", judge.Count(unsettled, "checkpoint"))
	case doubt != "":
		s.Fit = finding(witness.Unknown, "No checkpoint was found that does not fit, but %s.", doubt)
	case len(s.Heads) == 0:
		s.Fit = finding(witness.Unknown, "No checkpoint was found.")
	case s.Covered == 0:
		s.Fit = finding(witness.Unknown, "The checkpoints fit, but none is both signed by a key that you trust and served by the quorum of %d.", x.trust.Quorum)
	default:
		s.Fit = finding(witness.Pass, "Every checkpoint fits; there are %d.", len(s.Heads))
	}
	return s
}

// bestOfEach keeps the best event of each checkpoint, shortest first.
func bestOfEach(entries []judge.Entry) (best []judge.Entry) {
	place := map[anchor.ID]int{}
	for _, e := range entries {
		i, seen := place[*e.AnchorID]
		switch {
		case !seen:
			place[*e.AnchorID] = len(best)
			best = append(best, e)
		case e.Signer == witness.Pass && (best[i].Signer != witness.Pass || len(e.ServedBy) > len(best[i].ServedBy)):
			best[i] = e
		}
	}
	slices.SortStableFunc(best, func(a, b judge.Entry) int { return cmp.Compare(a.Claim.Passport.LeafCount, b.Claim.Passport.LeafCount) })
	return best
}

func (t *Trail) fit(checkpoint judge.Entry) witness.Finding {
	size := checkpoint.Claim.Passport.LeafCount
	switch {
	case t.hasRoot(size, checkpoint.Claim.Root):
		return finding(witness.Pass, "The journal's first %s give its root.", judge.Count(size, "record"))
	case checkpoint.Signer != witness.Pass:
		return finding(witness.Unknown, "It does not fit, and it was not shown that the operator signed it while you trusted its key.")
	default:
		return finding(witness.Fail, "The journal has no first %s that give its root.", judge.Count(size, "record"))
	}
}

func (t *Trail) blame(heads []witness.Head, broken int) string {
	size, sound := heads[broken].LeafCount, uint64(0)
	if size > uint64(t.Records) {
		return fmt.Sprintf("this journal has only %d, so records were removed, or it was exported before that checkpoint", t.Records)
	}
	for _, h := range heads[:broken] {
		if h.Fit.Status == witness.Pass {
			sound = h.LeafCount
		}
	}
	return fmt.Sprintf("one of the records %d to %d was changed, removed or added", min(sound+1, size), size)
}

// restoreAfter returns the size of the journal at the restore that ended a series.
func (t *Trail) restoreAfter(name string) (size uint64, ok bool) {
	for _, b := range t.series[t.seriesIndex(name)+1:] {
		if strings.Contains(b.name, record.RestoredMark) {
			return b.size, true
		}
	}
	return 0, false
}
