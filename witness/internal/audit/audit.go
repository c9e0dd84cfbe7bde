// Package audit reconciles the signers' whole history with a period, and with the list
// of what an auditor expects. It has no rule of its own about rivals, keys or time: the
// judge answers those for each anchor, as it does in a check.
//
// It works in this order:
//
//   - entries.go pairs the lines of successors with the list's items, and selects the period.
//   - series.go measures the gaps between the heads of each series.
//   - row.go turns the judge's findings on an entry into one outcome.
//   - absent.go does that for the items that have no anchor.
//   - unproven.go lists what was not shown.
package audit

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/expect"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
)

// An Audit is what an auditor asks, and the evidence to answer it from.
type Audit struct {
	// Source, if set, keeps to its anchors, and is that of each item that names none.
	Source anchor.Source
	// A zero time leaves that end of the period open.
	Since, Until time.Time
	// List is nil if the auditor gave none.
	List *expect.List
	// Required are the findings that must pass for every anchor.
	Required []judge.Question
	Offline  bool

	// Heard must have a history.
	Heard evidence.Evidence
	Trust *judge.Trust
	Now   time.Time

	// Ask adds to Heard an answer from each relay to each query.
	Ask func([]evidence.Query)
	// GiveSteps puts an item's manifest or file in a case, read as the claim's passport says.
	GiveSteps func(*expect.Item, *anchor.Claim, *judge.Case) error
	// Progress is told how many rows have been judged, one call at a time.
	Progress func(done, total int)
}

// Run returns the report. Its only error is the context's.
func (a *Audit) Run(ctx context.Context) (*Report, error) {
	for needs := judge.HistoryNeeds(a.Heard, a.Trust, a.Now); len(needs) > 0; needs = judge.HistoryNeeds(a.Heard, a.Trust, a.Now) {
		a.Ask(distinct(needs))
	}
	lines, untrusted := judge.LinesOf(a.sources(), a.Heard, a.Trust, a.Now)
	all, absent := a.pair(lines)
	a.inChunks(ctx, all, func(x *judge.Examiner, e *entry) []evidence.Query {
		a.date(x, e)
		return nil
	})
	series := a.seriesOf(all)
	a.findGaps(series)
	selected := slices.DeleteFunc(slices.Clone(all), func(e *entry) bool { return !e.selected })
	a.inChunks(ctx, lastSelectedHeads(series), a.examineSeries)
	a.inChunks(ctx, selected, a.examine)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	// This comes last, since judging can show that a relay left an event out.
	r := &Report{
		AuditedAt: a.Now.UTC(), Source: a.Source, Since: a.Since, Until: a.Until,
		Coverage: judge.Coverage(a.Heard, a.Trust, a.Now), Outside: len(all) - len(selected), Untrusted: len(untrusted),
		Rows: make([]Row, 0, len(selected)+len(absent)), Counts: map[Outcome]int{},
	}
	isComplete := r.Coverage.Status == judge.Pass
	for _, e := range selected {
		r.Rows = append(r.Rows, a.finish(e, isComplete))
	}
	r.Rows = append(r.Rows, a.absentRows(absent, lines, all, untrusted, isComplete)...)
	slices.SortStableFunc(r.Rows, inListOrder)
	for _, outcome := range Outcomes() {
		r.Counts[outcome] = 0
	}
	for _, row := range r.Rows {
		r.Counts[row.Outcome]++
	}
	if a.List != nil {
		r.Expected = new(len(a.List.Items))
		r.UnreadColumns = a.List.Unused
	}
	r.NotEstablished = slices.Concat(unprovenOutside(all), a.unprovenStarts(series), a.unproven(r, selected))
	return r, nil
}

// inListOrder puts the rows that are on no line of the list last.
func inListOrder(a, b Row) int {
	if a.Line == 0 || b.Line == 0 {
		return b.Line - a.Line
	}
	return a.Line - b.Line
}

// chunkSize entries share an examiner. The members of a batch lie together, so their
// batch's evidence of time is read once for each chunk.
const chunkSize = 256

// inChunks does some work for each entry, on all cores. Work that returns queries is
// done again, after they have been asked.
func (a *Audit) inChunks(ctx context.Context, entries []*entry, work func(*judge.Examiner, *entry) []evidence.Query) {
	total, done := len(entries), 0
	for len(entries) > 0 && ctx.Err() == nil {
		var mu sync.Mutex
		needs := map[*entry][]evidence.Query{}
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for chunk := range slices.Chunk(entries, chunkSize) {
			group.Go(func() error {
				x := judge.NewExaminer(a.Heard, a.Trust, a.Now)
				for _, e := range chunk {
					unanswered := work(x, e)
					mu.Lock()
					if len(unanswered) > 0 {
						needs[e] = unanswered
					} else {
						done++
						a.Progress(done, total)
					}
					mu.Unlock()
				}
				return nil
			})
		}
		_ = group.Wait() // no work returns an error

		entries = slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return needs[e] == nil })
		var queries []evidence.Query
		for _, e := range entries {
			queries = append(queries, needs[e]...)
		}
		if len(queries) > 0 {
			a.Ask(distinct(queries))
		}
	}
}

func distinct(queries []evidence.Query) []evidence.Query {
	seen := map[evidence.Query]bool{}
	return slices.DeleteFunc(queries, func(q evidence.Query) bool {
		repeated := seen[q]
		seen[q] = true
		return repeated
	})
}
