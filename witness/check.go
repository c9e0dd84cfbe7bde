// Package witness asks relays about an anchor and reports what their answers
// can and cannot support. Each question gets its own finding; there is no
// overall "verified". No answer from a relay says anything about the leaves:
// those findings need the auditor's own evidence.
//
// A check gathers first (gather.go, ask.go, survey.go) and then judges what it has,
// with one file for each group of findings. The packages below this one hold
// the formats.
package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// Check asks the relays, until the context's deadline at most. What relays do
// is never an error: it is in the report. An error means that the query is bad.
func Check(ctx context.Context, q Query) (report *Report, err error) {
	for report, err = range CheckAll(ctx, q, []Target{q.Target}) {
		break
	}
	return report, err
}

// A group of targets shares its requests, and some groups are in flight at once.
const (
	groupSize      = 240
	groupsInFlight = 4
)

// CheckAll is [Check] for each of the targets in place of the query's own, over
// one connection to each relay. It yields the reports in the targets' order,
// and ends at the first error.
func CheckAll(ctx context.Context, q Query, targets []Target) iter.Seq2[*Report, error] {
	return func(yield func(*Report, error) bool) {
		c, err := newChecker(ctx, q, targets)
		if err != nil {
			yield(nil, err)
			return
		}
		defer c.close()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		var inFlight []chan []*inquiry
		for rest := targets; len(rest)+len(inFlight) > 0; inFlight = inFlight[1:] {
			for len(rest) > 0 && len(inFlight) < groupsInFlight {
				group, done := rest[:min(groupSize, len(rest))], make(chan []*inquiry, 1)
				rest, inFlight = rest[len(group):], append(inFlight, done)
				go func() { done <- c.check(ctx, group) }()
			}
			for _, in := range <-inFlight[0] {
				if !yield(in.report, in.err) || in.err != nil {
					return
				}
			}
		}
	}
}

// A checker holds what the checks of one query share.
type checker struct {
	query   Query
	trust   policy.Policy
	timeout time.Duration
	links   []*link
	// many is set if there is more than one target.
	many bool
	// series holds a *seriesScan for each seriesKey, and verifier serves them all.
	series sync.Map
	// probes holds a *batchProbe for each probeKey.
	probes   sync.Map
	verifier relay.Verifier
}

func newChecker(ctx context.Context, q Query, targets []Target) (c *checker, err error) {
	c = &checker{query: q, many: len(targets) > 1, timeout: cmp.Or(q.Timeout, DefaultTimeout)}
	if deadline, ok := ctx.Deadline(); ok && q.Timeout == 0 {
		c.timeout = time.Until(deadline)
	}
	if c.trust, err = q.trust(); err != nil {
		return nil, err
	}
	if q.Manifest != nil && q.Proof != nil {
		return nil, errors.New("give a manifest or a proof, not both")
	}
	for _, t := range targets {
		switch {
		case t.event != nil:
		case len(t.tags()) == 0 && t.eventID == nil:
			return nil, errors.New("there is no target to check")
		case q.Archive != nil:
		case q.Offline:
			return nil, errors.New("offline, the target must be a file that holds a bundle, a record or an event")
		case len(c.trust.Relays) == 0:
			return nil, errors.New("name at least one relay to ask")
		}
	}
	if !q.Offline {
		c.links, err = connect(c.trust.Relays, c.timeout)
	}
	return c, err
}

func (c *checker) close() { each(c.links, func(l *link) { l.client.Close() }) }

// An inquiry is the check of one target.
type inquiry struct {
	Query
	trust  *policy.Policy
	survey *survey
	// matches fit the target. With one that the auditor can have meant, it is
	// the subject, and heads are the anchors of its series if that was asked for.
	matches         []*match
	subject         *match
	heads           []*match
	unreadableHeads int

	report *Report
	err    error
}

func (c *checker) check(ctx context.Context, targets []Target) []*inquiry {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	s, group := newSurvey(c.links), make([]*inquiry, len(targets))
	for i, t := range targets {
		group[i] = &inquiry{Query: c.query, trust: &c.trust, survey: s}
		group[i].Target = t
		group[i].Query = group[i].withBundle()
	}
	err := c.gather(ctx, s, group)
	for _, in := range group {
		if in.err = err; err == nil {
			in.report, in.err = in.judge()
		}
	}
	return group
}

func (in *inquiry) judge() (*Report, error) {
	r := newReport(in.trust.Quorum)
	r.Relays = in.survey.report(in.matches)
	switch m := in.subject; {
	case len(in.matches) == 0:
		in.findNothing(r)
	case m == nil:
		in.findCandidates(r)
	default:
		in.findEvent(r)
		if in.findMember(r); in.Source != "" && r.Claim != nil && r.Claim.Source != in.Source {
			return nil, fmt.Errorf("the target is an anchor of source %q, not %q", r.Claim.Source, in.Source)
		}
	}
	in.findHistory(r)
	if err := in.findSteps(r); err != nil {
		return nil, err
	}
	if b := in.Target.bundle; b != nil {
		r.Statements = &b.Statements
	}
	return r, nil
}
