package trail

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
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

func (r *Report) askRelays(ctx context.Context, q witness.Query, only string) (err error) {
	q.Source = record.JournalSource
	names := []string{only}
	if only == "" {
		if names, err = r.seriesNames(ctx, q); err != nil {
			return err
		}
	}
	if q.Manifest, err = r.manifest(); err != nil {
		return err
	}
	for _, name := range names {
		q.Target = witness.SeriesTarget(name)
		report, err := witness.Check(ctx, q)
		if err != nil {
			return err
		}
		r.Series = append(r.Series, r.judge(name, report))
	}
	r.Findings[Checkpoints] = r.sum()
	return nil
}

// seriesNames asks the relays too, since a journal that was rewritten would not
// name the series that gives it away.
func (t *Trail) seriesNames(ctx context.Context, q witness.Query) (names []string, err error) {
	listing, err := witness.List(ctx, q, time.Time{}, time.Time{})
	if err != nil {
		return nil, err
	}
	for _, b := range t.series {
		names = append(names, b.name)
	}
	for _, a := range listing.Anchors {
		if a.Claim != nil && a.Claim.Series != "" && !slices.Contains(names, a.Claim.Series) {
			names = append(names, a.Claim.Series)
		}
	}
	return names, nil
}

// manifest returns the journal as the log whose heads the checkpoints are.
func (t *Trail) manifest() (*manifest.Manifest, error) {
	var lines bytes.Buffer
	for _, leaf := range t.leaves {
		lines.WriteString(leaf.String() + "\n")
	}
	m, err := manifest.ReadAs(&lines, manifest.Lines)
	if err != nil {
		return nil, fmt.Errorf("the digests of %d records: %w", len(t.leaves), err)
	}
	return m, nil
}

func (t *Trail) judge(name string, report *witness.Report) Series {
	s := Series{Name: name, Heads: report.Heads, Fit: report.Findings[witness.Root]}
	for _, head := range s.Heads {
		if head.Fit.Status == witness.Pass && head.ServedBy >= report.Quorum {
			s.Covered = max(s.Covered, head.LeafCount)
		}
	}
	broken := slices.IndexFunc(s.Heads, func(h witness.Head) bool { return h.Fit.Status == witness.Fail })
	restored, wasRestored := t.restoreAfter(name)
	switch {
	case len(s.Heads) == 0:
		s.Fit = finding(witness.Unknown, "no checkpoint of it was found")
	case broken >= 0 && wasRestored && s.Heads[broken].LeafCount > restored:
		s.Fit = finding(witness.Unknown, "the journal was restored with %d records, but %d had been checkpointed, so the rest are lost",
			restored, s.Heads[len(s.Heads)-1].LeafCount)
	case broken >= 0:
		s.Fit = finding(witness.Fail, "the checkpoint of %d records, anchor %s, is the first that does not fit: %s",
			s.Heads[broken].LeafCount, s.Heads[broken].AnchorID, t.blame(s.Heads, broken))
	case s.Fit.Status == witness.Pass && s.Covered == 0:
		s.Fit = finding(witness.Unknown, "its checkpoints fit, but none is served by the quorum of %d", report.Quorum)
	case s.Fit.Status == witness.Pass:
		s.Fit.Detail = fmt.Sprintf("every checkpoint that was found fits (%d)", len(s.Heads))
	}
	return s
}

func (t *Trail) blame(heads []witness.Head, broken int) string {
	size, sound := heads[broken].LeafCount, uint64(0)
	if size > uint64(t.Records) {
		return fmt.Sprintf("this journal has only %d, so records were removed, or it was exported before that checkpoint", t.Records)
	}
	if broken > 0 {
		sound = heads[broken-1].LeafCount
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

func (r *Report) sum() witness.Finding {
	for _, status := range []witness.Status{witness.Fail, witness.Unknown, witness.Unchecked} {
		if i := slices.IndexFunc(r.Series, func(s Series) bool { return s.Fit.Status == status }); i >= 0 {
			return finding(status, "series %s: %s", text.Quote(r.Series[i].Name), r.Series[i].Fit.Detail)
		}
	}
	if len(r.Series) == 0 {
		return finding(witness.Unknown, "no checkpoint was found")
	}
	covered := slices.MaxFunc(r.Series, func(a, b Series) int { return cmp.Compare(a.Covered, b.Covered) }).Covered
	return finding(witness.Pass, "those on these relays fit, and cover the first %d records; the last %d have no such guard", covered, uint64(r.Records)-covered)
}
