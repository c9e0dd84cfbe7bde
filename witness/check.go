// Package witness asks relays about an anchor and reports what their answers
// can and cannot support. Each question gets its own finding; there is no
// overall "verified". No answer from a relay says anything about the leaves:
// those findings need the auditor's own evidence.
//
// A check has two halves, with plain data between them. Package internal/gather
// asks the relays, and package internal/judge makes the findings. This package
// joins them, and reads and writes an auditor's files. The other packages below
// it hold the formats.
package witness

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/gather"
	"github.com/nostranchor/nostr-anchor/witness/internal/headers"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
)

// Check asks the relays, until the context's deadline at most. What relays do
// is never an error: it is in the report. An error means that the query is bad.
func Check(ctx context.Context, q Query) (*Report, error) {
	c, err := newChecker(ctx, q, q.Target)
	if err != nil {
		return nil, err
	}
	defer c.gatherer.Close()
	c.listUntrustedTime = true
	result := c.check(ctx, []Target{q.Target})[0]
	return result.report, result.err
}

// A group of targets shares its requests, and some groups are in flight at once.
const (
	groupSize      = 240
	groupsInFlight = 4
)

// CheckAll is [Check] for each of the targets in place of the query's own. Its
// timelines leave out the evidence of time that the query does not trust. It
// yields the reports in the targets' order, and ends at the first error.
func CheckAll(ctx context.Context, q Query, targets []Target) iter.Seq2[*Report, error] {
	return func(yield func(*Report, error) bool) {
		c, err := newChecker(ctx, q, targets...)
		if err != nil {
			yield(nil, err)
			return
		}
		defer c.gatherer.Close()
		c.readHistories(ctx, len(targets))
		ctx, cancel := context.WithCancel(ctx)
		groups := slices.Collect(slices.Chunk(targets, groupSize))
		var inFlight []chan []result
		defer func() {
			cancel()
			for _, done := range inFlight {
				<-done
			}
		}()

		for len(groups)+len(inFlight) > 0 {
			for len(groups) > 0 && len(inFlight) < groupsInFlight {
				group, done := groups[0], make(chan []result, 1)
				groups = groups[1:]
				inFlight = append(inFlight, done)
				go func() { done <- c.check(ctx, group) }()
			}
			results := <-inFlight[0]
			inFlight = inFlight[1:]
			for _, r := range results {
				if !yield(r.report, r.err) || r.err != nil {
					return
				}
			}
		}
	}
}

// A checker holds what the checks of one query share.
type checker struct {
	query             Query
	trust             *judge.Trust
	timeout           time.Duration
	gatherer          *gather.Gatherer
	headers           *headers.Source
	listUntrustedTime bool
}

func newChecker(ctx context.Context, q Query, targets ...Target) (*checker, error) {
	trust, err := q.Trust()
	if err != nil {
		return nil, err
	}
	if err := q.checkSteps(); err != nil {
		return nil, err
	}
	for _, t := range targets {
		switch {
		case q.Tiles != nil && t.name.Series == "":
			return nil, errors.New("tiles join the heads of a series, so name the series")
		case t.event != nil:
		case t.name == judge.Target{}:
			return nil, errors.New("there is no target to check")
		case q.Archive != nil:
		case q.Offline:
			return nil, errors.New("offline, the target must be a file that holds a bundle, a record or an event")
		case len(trust.Relays) == 0:
			return nil, errors.New("name at least one relay to ask")
		}
	}

	c := &checker{query: q, trust: judge.NewTrust(trust), timeout: cmp.Or(q.Timeout, DefaultTimeout)}
	if deadline, ok := ctx.Deadline(); ok && q.Timeout == 0 {
		c.timeout = time.Until(deadline)
	}
	if c.headers, err = headers.Open(trust.Headers, c.timeout); err != nil {
		return nil, err
	}
	opts := gather.Options{Archive: q.Archive, Lists: (*evidence.Lists)(q.Claims), Timeout: c.timeout}
	if !q.Offline {
		opts.Relays = trust.Relays
	}
	c.gatherer, err = gather.New(opts)
	return c, err
}

// With many targets, it costs less to read all that the signers have anchored than to
// ask about each. An event takes about a third of a target's work, and stays in memory.
const (
	manyTargets     = 1000
	eventsPerTarget = 3
	maxHistory      = 200_000
)

func (c *checker) readHistories(ctx context.Context, targets int) {
	if targets < manyTargets || len(c.trust.Signers) == 0 {
		return
	}
	limit := min(eventsPerTarget*targets, maxHistory)
	// That is about as long as the targets that it stands for could take.
	allowed := float64(c.timeout) * float64(limit/eventsPerTarget) / manyTargets
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(allowed, float64(24*time.Hour))))
	defer cancel()
	c.gatherer.ReadHistories(ctx, c.trust.Keys(), limit)
}

type result struct {
	report *Report
	err    error
}

// check gathers for a group of targets at once, and then judges each alone.
func (c *checker) check(ctx context.Context, targets []Target) []result {
	cases := make([]judge.Case, len(targets))
	for i, t := range targets {
		cases[i] = c.caseFor(t)
	}
	gatherAll := c.gather
	if c.query.ManifestFile != nil {
		gatherAll = c.gatherWithManifest
	}
	heard, err := gatherAll(ctx, cases)
	if err != nil {
		return []result{{err: err}}
	}

	results := make([]result, len(targets))
	for i, t := range targets {
		if c.query.Tiles != nil {
			cases[i].Tiles = c.readTiles(ctx, cases[i], heard)
		}
		report, err := judge.Judge(cases[i], heard, c.trust, time.Now())
		if err != nil {
			return append(results[:i], result{err: err})
		}
		q := c.query
		q.Target = t
		report.Required = q.Required()
		if slices.ContainsFunc(report.Related, isTrustedRival) {
			report.Required = inOrder(append(report.Required, History))
		}
		// Otherwise, an operator who forks a log could simply leave that head's proof out.
		if report.Basis().HasConsistencyTags() {
			report.Required = inOrder(append(report.Required, Consistency))
		}
		results[i].report = (*Report)(report)
	}
	return results
}

func (c *checker) gatherEvents(ctx context.Context, cases []judge.Case, known evidence.Headers) (evidence.Evidence, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	heard, err := c.gatherer.Gather(ctx, func(soFar evidence.Evidence) []evidence.Query {
		soFar.Headers = known
		return c.needs(cases, soFar)
	})
	heard.Headers = known
	return heard, err
}

func (c *checker) needs(cases []judge.Case, soFar evidence.Evidence) (queries []evidence.Query) {
	now := time.Now()
	for _, one := range cases {
		queries = append(queries, judge.Needs(one, soFar, c.trust, now)...)
	}
	return queries
}

// isTrustedRival reports whether the operator signed a rival. It must then be shown
// that a line joins the two: an operator can see to it that the search for one fails.
func isTrustedRival(r Relative) bool { return r.Relation == Rival && !r.Unsettled }

func (c *checker) caseFor(t Target) judge.Case {
	q := c.query
	q.Target = t
	one := judge.Case{
		Target: t.name, File: t.file(), Source: q.Source, Before: q.Before, Offline: q.Offline, ListUntrustedTime: c.listUntrustedTime,
		Receipts: q.Receipts, Content: q.Content, Reveal: q.Reveal,
	}
	q.giveSteps(&one)
	return one
}
