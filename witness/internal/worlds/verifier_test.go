package worlds_test

import (
	"bytes"
	"cmp"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// A question is what an auditor asks, as they would on the command line.
type question struct {
	// One of these names the anchor, unless scope or series does.
	id     string
	event  *nostr.Event
	member *witness.Member
	bundle *witness.Bundle

	scope, series string
	source        anchor.Source
	before        time.Time
	steps         list
	offline       bool
	// withLists is set if the auditor gives the world's claims lists.
	withLists bool
	// withoutSteps is set if the auditor gives none.
	withoutSteps bool
}

func (q question) manifest() *manifest.Manifest {
	if q.withoutSteps {
		return nil
	}
	return q.steps.manifest()
}

func (f *fact) is(ev *nostr.Event) bool { return ev.ID == f.ID }

// A verifier checks some targets of a world in one run, and returns the last report.
type verifier func(w *world, questions ...question) *witness.Report

// judgeAlone stands in for the gatherer, and gives the judge what the relays hold.
func judgeAlone(w *world, questions ...question) *witness.Report {
	trust := judge.NewTrust(must(witness.Query{Policy: &w.policy}.Trust()))
	now := leak.AddDate(1, 0, 0)
	var cases []judge.Case
	for _, q := range questions {
		cases = append(cases, w.caseOf(q))
	}
	heard := evidence.Evidence{Lists: (*evidence.Lists)(w.listsFor(questions[0]))}
	for _, r := range w.relays {
		if !questions[0].offline {
			heard.Relays = append(heard.Relays, evidence.Relay{Relay: r.Relay, Answers: evidence.Answers{}})
		}
	}
	heard.Headers = evidence.Headers{}
	for more := true; more; {
		more = false
		for _, c := range cases {
			more = w.answerHeights(judge.NeededHeaders(c, heard, trust, now), heard.Headers) || more
			if len(heard.Relays) == 0 {
				continue
			}
			for _, q := range judge.Needs(c, heard, trust, now) {
				if _, asked := heard.Relays[0].Answers[q]; asked {
					continue
				}
				more = true
				for i, r := range w.relays {
					heard.Relays[i].Answers[q] = w.answer(r, q, now)
				}
			}
		}
	}
	return (*witness.Report)(must(judge.Judge(cases[len(cases)-1], heard, trust, now)))
}

var errRefused = errors.New("the relay refused the read")

// read reads each of a world's events once, as the gatherer does.
func (w *world) read(ev *nostr.Event) *evidence.Event {
	if w.parsed[ev] == nil {
		w.parsed[ev] = evidence.Read(ev)
	}
	return w.parsed[ev]
}

// answer is what the gatherer would make of the relay's answers to a query.
func (w *world) answer(r *relayModel, q evidence.Query, now time.Time) (answer evidence.Answer) {
	f := nostr.Filter{Kinds: q.Topic.Kinds()}
	if q.ID != "" {
		f.IDs = []string{q.ID}
	}
	if q.Author != "" {
		f.Authors = []string{q.Author}
	}
	if q.Tag[0] != "" {
		f.Tags = nostr.TagMap{q.Tag[0]: q.Tag[1:]}
	}
	if r.refuses(f) {
		return evidence.Answer{Gap: errRefused}
	}
	inSecond := map[nostr.Timestamp]int{}
	for _, ev := range r.matching(f) {
		e := w.read(ev)
		if !q.Matches(e) {
			continue
		}
		// Paging gets past a cap, except within one second.
		inSecond[ev.CreatedAt]++
		if r.cap > 0 && inSecond[ev.CreatedAt] > r.cap {
			answer.Gap = relay.ErrCrowded
		} else {
			answer.Sightings = append(answer.Sightings, evidence.Sighting{Event: e, At: now})
		}
	}
	if r.fault == forges && (q.ID == "" || answer.Sightings == nil) {
		answer.Gap = relay.ErrBadEvent
	}
	return answer
}

func (w *world) caseOf(q question) judge.Case {
	c := judge.Case{
		Target: judge.Target{Scope: q.scope, Series: q.series, Member: q.member},
		Source: q.source, Before: q.before, Offline: q.offline, Manifest: q.manifest(), ListUntrustedTime: true,
	}
	if q.id != "" {
		id := must(digest.Parse(q.id))
		c.Target.Root, c.Target.AnchorID, c.Target.EventID = &id, &id, &id
	}
	if b := q.bundle; b != nil {
		q.event = b.Event
		c.Target.Member = b.Member
		c.File = judge.File{Statements: &b.Statements, Acknowledgements: b.Acknowledgements, Asked: askedIn(b), Members: b.Members}
		for _, ev := range b.Related {
			c.File.Signed = append(c.File.Signed, w.read(ev))
		}
	}
	if q.event != nil {
		c.File.Event = w.read(q.event)
		c.File.Signed = evidence.Sorted(append(c.File.Signed, c.File.Event))
	}
	return c
}

func askedIn(b *witness.Bundle) (asked evidence.Asked) {
	if b.Asked != nil {
		must(0, json.Unmarshal(b.Asked, &asked))
	}
	return asked
}

// throughRelays starts three scripted relays, and returns the whole verifier with
// its real gatherer and its real files.
func throughRelays(t *testing.T) (verifier, [3]relay.URL) {
	t.Helper()
	var current atomic.Pointer[[]relayModel]
	var urls [3]relay.URL
	for i := range urls {
		script := relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
			if relays := *current.Load(); i < len(relays) {
				relays[i].serve(c, sub, f)
			}
		}}
		urls[i] = must(relay.ParseURL(relaytest.Scripted(t, script).URL()))
	}
	return func(w *world, questions ...question) (last *witness.Report) {
		// A copy, since a request that was given up may still be on its way.
		var relays []relayModel
		for _, r := range w.relays {
			snapshot := *r
			snapshot.held = append([]*fact(nil), r.held...)
			relays = append(relays, snapshot)
		}
		current.Store(&relays)
		w.writeHeaders()

		q := questions[len(questions)-1]
		query := witness.Query{
			Target: targetOf(q), Policy: &w.policy, Source: q.source, Before: q.before,
			Offline: q.offline, Manifest: q.manifest(), Claims: w.listsFor(q), Timeout: 2 * time.Minute,
		}
		if len(questions) == 1 {
			return must(witness.Check(t.Context(), query))
		}
		var targets []witness.Target
		for _, q := range questions {
			targets = append(targets, targetOf(q))
		}
		for r, err := range witness.CheckAll(t.Context(), query, targets) {
			last = must(r, err)
		}
		return last
	}, urls
}

func (r *relayModel) serve(c *relaytest.Conn, sub string, f nostr.Filter) {
	if r.refuses(f) {
		c.Send("CLOSED", sub, "error: no")
		return
	}
	events := r.matching(f)
	for _, ev := range events[:min(len(events), f.Limit, cmp.Or(r.cap, f.Limit))] {
		c.Send("EVENT", sub, ev)
	}
	if r.fault == forges {
		c.Send("EVENT", sub, &nostr.Event{Kind: anchor.Kind, Tags: nostr.Tags{}})
	}
	c.Send("EOSE", sub)
}

func targetOf(q question) (t witness.Target) {
	file := q.bundle
	if q.member != nil {
		file = &witness.Bundle{Version: 1, Event: q.event, Member: q.member}
	}
	switch {
	case file != nil:
		t = must(witness.ReadTarget(bytes.NewReader(must(json.Marshal(file)))))
	case q.event != nil:
		t = witness.EventTarget(q.event)
	case q.id != "":
		t = must(witness.ParseTarget(q.id))
	}
	return t.WithScope(q.scope).WithSeries(q.series)
}
