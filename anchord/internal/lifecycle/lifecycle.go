// Package lifecycle decides which record follows which. It does no I/O. Its
// functions return nil where no record follows, and a *record.Error where the
// anchor's state forbids the act. docs/record.md has the table of states.
package lifecycle

import (
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Terms are what the present configuration asks of an anchor.
type Terms struct {
	Policy record.Policy
	// LocalRelay is the URL of the daemon's own relay, if it runs one.
	LocalRelay string
	// Timestamp is set if new anchors are to get a token.
	Timestamp bool
	// OTS is set if they are to get a Bitcoin proof.
	OTS bool
}

// impose puts r under the terms. Relays that they leave out stay in the record,
// since they may hold the event.
func (t Terms) impose(r *record.Record) {
	r.Policy = &t.Policy
	for _, named := range t.Policy.Relays {
		if find(r.Relays, named.URL) < 0 {
			r.Relays = append(r.Relays, record.Relay{URL: named.URL, Status: record.Waiting, Local: named.URL == t.LocalRelay})
		}
	}
}

func find(relays []record.Relay, url string) int {
	return slices.IndexFunc(relays, func(r record.Relay) bool { return r.URL == url })
}

// Begin returns an anchor's first record.
func Begin(claim anchor.Claim, ev *nostr.Event, terms Terms, basis record.Evidence, now time.Time) record.Record {
	r := record.Record{
		AnchorID: anchor.IDOf(ev), Source: claim.Source, State: record.Pending, At: now,
		Claim: &claim, Event: ev, Evidence: []record.Evidence{basis},
	}
	if terms.impose(&r); terms.Timestamp {
		r.Timestamp = &record.Timestamp{}
	}
	if terms.OTS {
		r.OTS = &record.OTS{}
	}
	return r
}

// after begins the record that follows prev, without what was true of prev alone.
func after(prev record.Record, now time.Time) *record.Record {
	next := prev
	next.Revision++
	next.At, next.FirstComplete, next.Use = now, false, nil
	next.Done = nil
	next.Relays, next.Evidence = slices.Clone(prev.Relays), slices.Clone(prev.Evidence)
	return &next
}

// settle gives r the state that its relays support, and the evidence for that.
func settle(r *record.Record) *record.Record {
	was, cited := r.State, r.Evidence
	switch r.State, r.Error = judge(*r.Policy, r.Relays); {
	case r.State != record.Complete:
		r.CompleteSince = 0
	case was != record.Complete:
		r.CompleteSince = r.Revision
		if r.FirstComplete = r.FirstCompleteAt.IsZero(); r.FirstComplete {
			r.FirstCompleteAt = r.At
		}
	}
	// A pending record still rests on the request that began or reopened it.
	shown := citeRelays(r)
	cited = slices.DeleteFunc(cited, func(e record.Evidence) bool { return r.State != record.Pending || e.Role != record.Authorization })
	r.Evidence = slices.Concat(cited, shown)
	return r
}

// citeRelays cites, for a complete record, only the relays that count.
func citeRelays(r *record.Record) (cited []record.Evidence) {
	if r.Batch != nil {
		return citeBatch(r)
	}
	for _, relay := range r.Relays {
		if r.State != record.Complete || r.Policy.Counts(relay.Status) && r.Policy.Names(relay.URL) {
			cited = append(cited, relay.Evidence(r.Event)...)
		}
	}
	return cited
}

func judge(p record.Policy, relays []record.Relay) (record.State, *record.Error) {
	if p.Count(relays) >= p.Quorum {
		return record.Complete, nil
	}
	state := record.Pending
	if slices.ContainsFunc(relays, record.Relay.Accepted) {
		state = record.Partial
	}
	switch left := p.Attainable(relays); {
	case left >= p.Quorum:
		return state, nil
	case left == 0 && state == record.Pending:
		return record.Failed, record.Errorf(record.CodeAllRefused, "every relay has refused the event%s", advice(relays))
	default:
		return state, record.Errorf(record.CodeQuorumUnreachable,
			"after refusals at most %d can count, and the quorum is %d%s", left, p.Quorum, advice(relays))
	}
}

// advice covers the one refusal that no retry cures: the event is never signed
// again, so it only gets older.
func advice(relays []record.Relay) string {
	if !slices.ContainsFunc(relays, func(r record.Relay) bool { return r.Status == record.Refused && relay.TooOld(r.Message) }) {
		return ""
	}
	return "; a relay finds the event too old, so submit the root again as a claim that supersedes this anchor"
}

func wrongState(r record.Record, rule string) *record.Error {
	return record.Errorf(record.CodeWrongState, "the anchor is %s; %s", r.State, rule)
}
