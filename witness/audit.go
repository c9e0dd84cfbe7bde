package witness

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/claims"
	"github.com/nostranchor/nostr-anchor/witness/internal/audit"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/gather"
	"github.com/nostranchor/nostr-anchor/witness/internal/headers"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// An AuditQuery asks whether everything of a period was anchored, once and in time.
type AuditQuery struct {
	// Policy names the signers, all of whose anchors are read, and the relays.
	Policy *policy.Policy
	// Source, if set, keeps to its anchors, and is that of each expected item that names none.
	Source anchor.Source
	// Since and Until select the rows. A zero time leaves that end open.
	Since, Until time.Time
	// Expected, if set, is what should have been anchored.
	Expected *ExpectedList

	// Claims, Archive and Offline are as in a [Query].
	Claims  *claims.Lists
	Archive iter.Seq2[*nostr.Event, error]
	Offline bool
	// Timeout bounds each request, and zero means [DefaultTimeout]. A rate limit is
	// waited out for two minutes at a time, or for Timeout if that is longer.
	Timeout time.Duration
	// Progress, if set, is told how far each stage has come, one call at a time. The
	// total is zero where it is not known.
	Progress AuditProgress
}

// An AuditProgress is told how many of a stage's items are done. A stage is a few words
// for people to read.
type AuditProgress func(stage string, done, total int)

func (p AuditProgress) of(stage string) func(done, total int) {
	return func(done, total int) {
		if p != nil {
			p(stage, done, total)
		}
	}
}

// Audit reads the signers' whole history, and holds each anchor of the period to the
// policy and the list. What relays do is never an error: it is in the report.
func Audit(ctx context.Context, q AuditQuery) (*AuditReport, error) {
	a, err := q.newAudit(time.Now())
	if err != nil {
		return nil, err
	}
	switch {
	case q.Offline && q.Archive == nil:
		return nil, errors.New("offline, an audit needs work papers or a watcher's archive")
	case !q.Offline && len(a.Trust.Relays) == 0:
		return nil, errors.New("the policy names no relay to ask")
	}
	timeout := cmp.Or(q.Timeout, DefaultTimeout)
	source, err := headers.Open(a.Trust.Headers, timeout)
	if err != nil {
		return nil, err
	}
	if err := q.Expected.hashFiles(ctx, q.Progress.of("files hashed")); err != nil {
		return nil, err
	}

	opts := gather.Options{Archive: q.Archive, Lists: (*evidence.Lists)(q.Claims), Timeout: timeout, Patience: max(timeout, listPatience)}
	if !q.Offline {
		opts.Relays = a.Trust.Relays
	}
	gatherer, err := gather.New(opts)
	if err != nil {
		return nil, err
	}
	defer gatherer.Close()
	read, asked := q.Progress.of("events read"), q.Progress.of("look-ups made")
	a.Heard, err = gatherer.ReadEverything(ctx, judge.HistoryQueries(a.Trust), func(events int) { read(events, 0) })
	if err != nil {
		return nil, err
	}
	a.Ask = func(queries []evidence.Query) {
		gatherer.AskAll(ctx, queries, a.Heard, func(done int) { asked(done, len(queries)) })
	}
	addHeaders(ctx, a, source)
	return q.run(ctx, a)
}

// newAudit returns the audit without its evidence.
func (q AuditQuery) newAudit(now time.Time) (*audit.Audit, error) {
	asCheck := Query{Policy: q.Policy, Offline: q.Offline}
	trusted, err := asCheck.Trust()
	switch {
	case err != nil:
		return nil, err
	case len(trusted.Signers) == 0:
		return nil, errors.New("an audit needs a policy that names a signer")
	case !q.Until.IsZero() && q.Until.Before(q.Since):
		return nil, errors.New("the period ends before it starts")
	}
	a := &audit.Audit{
		Source: q.Source, Since: q.Since, Until: q.Until, Required: asCheck.Required(), Offline: q.Offline,
		// A monotonic reading could not be stored, and a repeat must see the same time.
		Trust: judge.NewTrust(trusted), Now: now.Round(0), Progress: q.Progress.of("anchors judged"),
	}
	if q.Expected != nil {
		a.List = q.Expected.list
		a.GiveSteps = q.Expected.giveSteps
	}
	return a, nil
}

func (q AuditQuery) run(ctx context.Context, a *audit.Audit) (*AuditReport, error) {
	report, err := a.Run(ctx)
	if err != nil {
		return nil, err
	}
	return &AuditReport{Report: *report, query: q, heard: a.Heard}, nil
}

// An AuditReport is what an audit showed. Start with [AuditReport.Opinion], its Coverage
// and its Rows. Its JSON form is specified in docs/audit.md.
type AuditReport struct {
	// Repeated is nil unless the audit was repeated from work papers.
	Repeated *Repetition `json:"repeated,omitzero"`
	audit.Report

	query AuditQuery
	heard evidence.Evidence
}

// Opinion returns Fail if any row shows a fault. It returns Pass if there are rows, each
// is [RowMet], and coverage passed. Otherwise it returns Unknown.
func (r *AuditReport) Opinion() Status {
	for outcome, count := range r.Counts {
		if count > 0 && outcome.Fails() {
			return Fail
		}
	}
	if len(r.Rows) == 0 || r.Counts[RowMet] < len(r.Rows) || r.Coverage.Status != Pass {
		return Unknown
	}
	return Pass
}

// The parts of an audit's report.
type (
	// An AuditRow is one line of successors, or an expected item that has none.
	AuditRow = audit.Row
	// An Outcome is the one word for an [AuditRow].
	Outcome = audit.Outcome
)

// The outcomes. The first five show a fault.
const (
	RowRival      = audit.Rival      // the operator signed a rival
	RowDeleted    = audit.Deleted    // the signer asked relays to delete it
	RowMissing    = audit.Missing    // it was expected, and a complete search did not find it
	RowFailed     = audit.Failed     // its root is not the expected one, or a finding failed
	RowLate       = audit.Late       // its bound is after its due time, or breaks max_delay or max_gap
	RowUnsettled  = audit.Unsettled  // something that is required could not be shown
	RowUnexpected = audit.Unexpected // it was anchored, and is not on the list
	RowMet        = audit.Met        // it meets the policy
)

// Outcomes lists the outcomes in order. A row has the first that applies.
func Outcomes() []Outcome { return audit.Outcomes() }
