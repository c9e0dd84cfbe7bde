package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Retry reopens prev's refusals, and puts it under the terms.
func Retry(prev record.Record, terms Terms, call record.Evidence, now time.Time) (*record.Record, error) {
	if !Retriable(prev) {
		return nil, wrongState(prev, cmp.Or(prev.Error, &record.Error{Message: "it is sent no more"}).Message)
	}
	return reopen(prev, terms, terms.Policy.Names, call, now), nil
}

// Retriable reports whether [Retry] and [Backfill] may be applied.
func Retriable(r record.Record) bool {
	return r.State.Open() || r.State == record.Failed && !displaced(r)
}

// Backfill adds one relay of the terms to prev's policy, or reopens its refusal.
// The quorum stays, so a relay that turns old events away costs nothing.
func Backfill(prev record.Record, terms Terms, url string, call record.Evidence, now time.Time) *record.Record {
	policy := *prev.Policy
	policy.Relays = slices.Clone(policy.Relays)
	for _, present := range terms.Policy.Relays {
		// Operators are brought up to date, or the new relay's twin could count twice.
		if i := slices.IndexFunc(policy.Relays, func(r record.PolicyRelay) bool { return r.URL == present.URL }); i >= 0 {
			policy.Relays[i] = present
		} else if present.URL == url {
			policy.Relays = append(policy.Relays, present)
		}
	}
	terms.Policy = policy
	return reopen(prev, terms, func(u string) bool { return u == url }, call, now)
}

func reopen(prev record.Record, terms Terms, chosen func(url string) bool, call record.Evidence, now time.Time) *record.Record {
	next := after(prev, now)
	terms.impose(next)
	for i, r := range next.Relays {
		switch {
		case RefusedEvidence(r) && chosen(r.URL):
			oweEvidenceAgain(&next.Relays[i], record.Refused)
		case r.Status != record.Refused || !chosen(r.URL):
		case r.LostAt.IsZero():
			next.Relays[i] = record.Relay{URL: r.URL, Status: record.Waiting, Local: r.Local}
		default:
			next.Relays[i].Status, next.Relays[i].Message = record.Lost, ""
		}
	}
	if slices.Equal(next.Relays, prev.Relays) && next.Policy.Equal(*prev.Policy) {
		return nil
	}
	next.Evidence = nil
	settle(next)
	next.Evidence = slices.Insert(next.Evidence, 0, call)
	return next
}
