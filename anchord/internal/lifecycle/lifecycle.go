// Package lifecycle decides an anchor's state from what its relays said. It
// does no I/O. docs/record.md has the table of states.
package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Owed reports whether delivery to the relay must go on. An acknowledgement
// does not end it, even where it counts: only serving shows storage.
func Owed(r record.Relay) bool { return r.Status == record.Waiting || r.Status == record.Acked }

// Advance returns the record that follows prev, given what was just heard from
// some of its relays. It reports false if none of that is news.
func Advance(prev record.Record, heard []record.Relay, now time.Time) (record.Record, bool) {
	next := prev
	next.Relays = slices.Clone(prev.Relays)
	for _, news := range heard {
		if i := slices.IndexFunc(next.Relays, func(r record.Relay) bool { return r.URL == news.URL }); i >= 0 {
			next.Relays[i] = merge(next.Relays[i], news)
		}
	}
	if slices.Equal(next.Relays, prev.Relays) {
		return prev, false
	}
	next.At = now.UTC()
	next.State, next.Error = judge(*next.Policy, next.Relays)
	if next.FirstComplete = next.State == record.Complete && prev.FirstCompleteAt.IsZero(); next.FirstComplete {
		next.FirstCompleteAt = next.At
	}
	next.Evidence = cite(next)
	return next, true
}

// merge keeps the first acknowledgement and the first passing complaint, so
// that a relay cannot grow the journal by rewording itself on each retry.
func merge(r, news record.Relay) record.Relay {
	switch {
	case !Owed(r):
		return r
	case news.Status == record.Refused:
		r.Message = news.Message
	case r.Status == record.Acked, news.Status == record.Waiting && r.Message != "":
		if news.Status != record.Served {
			return r
		}
	default:
		r.Message, r.AckedAt = news.Message, news.AckedAt.UTC()
	}
	r.Status, r.ServedAt = news.Status, news.ServedAt.UTC()
	return r
}

func judge(p record.Policy, relays []record.Relay) (record.State, *record.Error) {
	if p.Count(relays) >= p.Quorum {
		return record.Complete, nil
	}
	state := record.Pending
	if slices.ContainsFunc(relays, func(r record.Relay) bool { return !r.AckedAt.IsZero() || r.Status == record.Served }) {
		state = record.Partial
	}
	switch left := p.Attainable(relays); {
	case left >= p.Quorum:
		return state, nil
	case left == 0 && state == record.Pending:
		return record.Failed, &record.Error{Code: record.CodeAllRefused, Message: "every relay has refused the event"}
	default:
		return state, &record.Error{
			Code:    record.CodeQuorumUnreachable,
			Message: fmt.Sprintf("after refusals at most %d can count, and the quorum is %d", left, p.Quorum),
		}
	}
}

// cite returns the evidence for r's state. A complete record cites only the
// relays that count. A pending one still rests on its request.
func cite(r record.Record) []record.Evidence {
	var cited []record.Evidence
	for _, e := range r.Evidence {
		if r.State == record.Pending && e.Role == record.Authorization {
			cited = append(cited, e)
		}
	}
	for _, relay := range r.Relays {
		if r.State != record.Complete || r.Policy.Counts(relay.Status) {
			cited = append(cited, relay.Evidence(r.Event)...)
		}
	}
	return cited
}
