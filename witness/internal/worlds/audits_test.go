package worlds_test

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/internal/audit"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/expect"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
)

// An engagement is an audit of the subject's source, as the auditor asks for it.
type engagement struct {
	*world
	since, until time.Time
	// list is empty if they have none. It has the subject, and perhaps a run that was never anchored.
	list      string
	due       time.Time
	wrongRoot bool
}

const neverAnchored = "run/never"

func (w *world) engage() engagement {
	e := engagement{world: w}
	if w.chance(0.5) { // most rivals then lie outside the period
		e.since, e.until = w.event.born.Add(-time.Hour), w.event.born.Add(time.Hour)
	}
	if w.subject.Scope == "" || w.chance(0.3) {
		return e
	}
	last := w.subject
	for _, c := range e.truthAbout(w.subject).published() {
		if c.predecessor != nil && c.predecessor.id == w.subject.id && c.list == w.subject.list {
			last = c // a migration
		}
	}
	root, due := last.Root.String(), ""
	if e.wrongRoot = !w.honest && w.chance(0.15); e.wrongRoot {
		root = strings.Repeat("0", 64)
	}
	if w.canDateSubject() && !w.asking.before.IsZero() {
		e.due = w.asking.before
		due = e.due.Format(time.RFC3339)
	}
	e.list = fmt.Sprintf("scope,root,due\n%s,%s,%s\n", w.subject.Scope, root, due)
	if !w.honest && w.chance(0.3) {
		e.list += neverAnchored + "\n"
	}
	return e
}

func (e engagement) truthAbout(c *claim) truth {
	return truth{world: e.world, question: question{withLists: e.hasLists}, claim: c}
}

// auditAlone stands in for the gatherer, and gives the audit what the relays hold.
func (e engagement) auditAlone() *witness.AuditReport {
	trust := judge.NewTrust(must(witness.Query{Policy: &e.policy}.Trust()))
	now := leak.AddDate(1, 0, 0)
	heard := evidence.Evidence{Lists: (*evidence.Lists)(e.listsFor(e.truthAbout(nil).question))}
	heard.History = evidence.NewHistory(heard.Lists)
	for _, r := range e.relays {
		holdings := evidence.NewHoldings(heard.History)
		for _, q := range judge.HistoryQueries(trust) {
			answer := e.answer(r, q, now)
			holdings.Read[q] = answer.Gap
			for _, seen := range answer.Sightings {
				holdings.SeenAt[heard.History.Add(seen.Event)] = now
			}
		}
		heard.Relays = append(heard.Relays, evidence.Relay{Relay: r.Relay, Answers: evidence.Answers{}, Holdings: holdings})
	}
	heard.History.Sort()
	heard.Headers = e.allHeaders()
	a := &audit.Audit{
		Source: e.subject.Source, Since: e.since, Until: e.until, Required: witness.Query{Policy: &e.policy}.Required(),
		Heard: heard, Trust: trust, Now: now, Progress: func(int, int) {},
		Ask: func(queries []evidence.Query) {
			for i, r := range e.relays {
				for _, q := range queries {
					if !heard.Relays[i].HasAnswered(q) {
						heard.Relays[i].Answers[q] = e.answer(r, q, now)
					}
				}
			}
		},
	}
	if e.list != "" {
		a.List = must(expect.Parse([]byte(e.list), ""))
	}
	return &witness.AuditReport{Report: *must(a.Run(context.Background()))}
}

func (e engagement) query() witness.AuditQuery {
	q := witness.AuditQuery{
		Policy: &e.policy, Source: e.subject.Source, Since: e.since, Until: e.until,
		Claims: e.listsFor(e.truthAbout(nil).question), Timeout: 2 * time.Minute,
	}
	if e.list != "" {
		q.Expected = must(witness.ReadExpected(strings.NewReader(e.list), "", ""))
	}
	return q
}

// breach says how a report breaks a property of audits, or returns "".
func (e engagement) breach(r *witness.AuditReport) string {
	if reason := e.whyNotComplete(); reason != "" && r.Coverage.Status == witness.Pass {
		return "coverage passed, but " + reason
	}
	for _, row := range r.Rows {
		if reason := e.whyNotRow(row, r); reason != "" {
			return fmt.Sprintf("a row is %s (%s), but %s", row.Outcome, row.Detail, reason)
		}
	}
	if fault := e.faultWithoutRow(r); fault != "" {
		return "no row shows that " + fault
	}
	if e.mustPass() && r.Opinion() != witness.Pass {
		return fmt.Sprintf("an honest world got %s: %+v", r.Opinion(), r.Report)
	}
	return ""
}

// whyNotComplete passes over a relay that refuses only a kind of query that no audit makes.
func (e engagement) whyNotComplete() string {
	w := *e.world
	w.relays = nil
	for _, r := range e.relays {
		seen := *r
		if seen.fault == refusesBatches {
			seen.fault = sound
		}
		w.relays = append(w.relays, &seen)
	}
	return truth{world: &w, question: e.truthAbout(nil).question}.whyIncomplete()
}

// signedByOperator returns all that the operator anchored, whether or not anyone can find it.
func (e engagement) signedByOperator() (claims []*claim) {
	for _, f := range e.operatorsAnchors() {
		claims = append(claims, f.claims...)
	}
	return claims
}

func (e engagement) whyNotRow(row witness.AuditRow, r *witness.AuditReport) string {
	if row.Outcome == witness.RowMissing {
		if row.Scope != neverAnchored && e.subjectCounts() {
			return "it was anchored"
		}
		return e.whyNotComplete()
	}
	all := e.signedByOperator()
	i := slices.IndexFunc(all, func(c *claim) bool { return row.AnchorID != nil && c.id == *row.AnchorID })
	if i < 0 {
		isOthers := slices.ContainsFunc(e.facts, func(f *fact) bool { return f.by == competitor && f.ID == row.EventID })
		if row.Outcome != witness.RowUnsettled && !isOthers {
			return "the operator did not sign it"
		}
		return ""
	}
	hasRival, isDeleted := false, false
	for c := all[i]; c != nil; c = c.predecessor {
		hasRival = hasRival || slices.ContainsFunc(all, func(other *claim) bool { return other.tenant == c.tenant && areRivals(c, other) })
		isDeleted = isDeleted || e.deletionOf(c) != nil
	}
	switch {
	case row.Outcome == witness.RowRival && !hasRival:
		return "it has no rival"
	case row.Outcome == witness.RowDeleted && !isDeleted:
		return "nobody asked to delete it"
	case row.Outcome != witness.RowMet:
		return ""
	case row.Line > 0 && e.wrongRoot:
		return "it has another root"
	case row.Line > 0 && !e.due.IsZero() && e.firstSigned(all[i]).After(e.due):
		return "it came after its due time"
	case r.Coverage.Status == witness.Pass:
		return e.whyNotAlone(all[i])
	default:
		return ""
	}
}

func (e engagement) deletionOf(c *claim) *fact {
	for _, request := range e.facts {
		if slices.ContainsFunc(request.deletes, func(f *fact) bool { return f.has(c.id) }) {
			return request
		}
	}
	return nil
}

func (e engagement) firstSigned(c *claim) time.Time {
	first := leak.AddDate(10, 0, 0)
	for _, f := range e.operatorsAnchors() {
		if f.has(c.id) && f.born.Before(first) {
			first = f.born
		}
	}
	return first
}

// whyNotAlone says what a complete search must have found against a claim.
func (e engagement) whyNotAlone(c *claim) string {
	switch t := e.truthAbout(c); {
	case slices.ContainsFunc(t.published(), func(other *claim) bool { return areRivals(c, other) }):
		return "the operator published a rival"
	case e.deletionOf(c) != nil:
		return "relays were asked to delete it"
	case t.isForbidden(c):
		return "it is a successor that the policy forbids"
	default:
		return ""
	}
}

// subjectCounts reports whether the policy takes the subject's event as the operator's.
func (e engagement) subjectCounts() bool { return !e.predatesItsKey(e.event) }

// faultWithoutRow returns a fault that was planted, and that a complete search must show.
func (e engagement) faultWithoutRow(r *witness.AuditReport) string {
	has := func(scope string, outcomes ...witness.Outcome) bool {
		return slices.ContainsFunc(r.Rows, func(row witness.AuditRow) bool { return row.Scope == scope && slices.Contains(outcomes, row.Outcome) })
	}
	isComplete := r.Coverage.Status == witness.Pass
	switch {
	case strings.Contains(e.list, neverAnchored) && !has(neverAnchored, witness.RowMissing) && (isComplete || !has(neverAnchored, witness.RowUnsettled)):
		return "a run was never anchored"
	case !isComplete || !e.subjectCounts() || e.subject.Scope == "":
		return ""
	}
	// Under a key that has ended, a fault may have been a thief's.
	orUnsettled := func(outcomes ...witness.Outcome) bool {
		return has(e.subject.Scope, outcomes...) || e.oldKeyEnded && has(e.subject.Scope, witness.RowUnsettled)
	}
	// A successor with another scope takes the row's name with it.
	isRenamed := e.list == "" && slices.ContainsFunc(e.signedByOperator(), func(c *claim) bool { return c.Scope == "elsewhere" })
	isDatedInPeriod := e.list != "" || e.event.CreatedAt == nostr.Timestamp(e.event.born.Unix())
	switch reason := e.whyNotAlone(e.subject); {
	case isRenamed || !isDatedInPeriod:
		return ""
	case strings.Contains(reason, "rival") && !orUnsettled(witness.RowRival):
		return reason
	case strings.Contains(reason, "delete") && !orUnsettled(witness.RowRival, witness.RowDeleted):
		return reason
	default:
		return ""
	}
}

// mustPass reports whether nothing in the world can keep an auditor from a clean opinion.
func (e engagement) mustPass() bool {
	competes := slices.ContainsFunc(e.facts, func(f *fact) bool { return f.by == competitor })
	provesAllOrNothing := e.subject.Series == "" || e.proving == provesNothing
	return e.honest && provesAllOrNothing && (e.list == "" || !competes)
}

func TestTheJudgeInAudits(t *testing.T) {
	t.Parallel()
	s := newSetting(t)
	for i := range s.urls {
		s.urls[i] = must(relay.ParseURL(fmt.Sprintf("wss://relay%d.example", i)))
	}
	seen, clean := map[witness.Outcome]int{}, 0
	for seed := *firstSeed; seed < *firstSeed+*judgedWorlds; seed++ {
		e := s.generate(seed).engage()
		r := e.auditAlone()
		if breach := e.breach(r); breach != "" {
			t.Fatalf("with -seed %d: %s", seed, breach)
		}
		for outcome, count := range r.Counts {
			seen[outcome] += count
		}
		if e.mustPass() {
			clean++
		}
	}
	t.Logf("in %d worlds, %d of them clean: %v", *judgedWorlds, clean, seen)
	for _, outcome := range witness.Outcomes() {
		if *judgedWorlds >= 1000 && (seen[outcome] == 0 || clean == 0) {
			t.Errorf("no row was %s, or no world was clean", outcome)
		}
	}
}

func TestWholeAuditsAndTheirPapers(t *testing.T) {
	t.Parallel()
	s := newSetting(t)
	s.realSignatures = true
	var verify verifier
	verify, s.urls = throughRelays(t)
	for seed := *firstSeed; seed < *firstSeed+*servedWorlds; seed++ {
		e := s.generate(seed).engage()
		verify(e.world, e.asking) // this puts the world on the relays
		r := must(witness.Audit(t.Context(), e.query()))
		if breach := e.breach(r); breach != "" {
			t.Fatalf("with -seed %d: %s", seed, breach)
		}
		var zip bytes.Buffer
		must(0, r.WritePapers(&zip, "a test", nil))
		again := must(witness.RepeatAudit(t.Context(), bytes.NewReader(zip.Bytes()), int64(zip.Len()), &e.policy, nil))
		if !reflect.DeepEqual(again.Rows, r.Rows) || again.Coverage.Status != r.Coverage.Status || again.Repeated.OtherRows != 0 {
			t.Fatalf("with -seed %d, the papers give\n%+v\nand the audit gave\n%+v", seed, again.Report, r.Report)
		}
	}
}
