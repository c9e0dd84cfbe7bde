package lifecycle_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"pgregory.net/rapid"

	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// successors is the table in docs/record.md.
var successors = map[record.State][]record.State{
	record.Pending:  {record.Pending, record.Partial, record.Complete, record.Failed},
	record.Partial:  {record.Partial, record.Complete},
	record.Complete: {record.Complete, record.Partial},
}

var urls = []string{"a", "b", "c"}

func answer(t *rapid.T) record.Relay {
	r := record.Relay{
		URL:     rapid.SampledFrom(urls).Draw(t, "url"),
		Status:  rapid.SampledFrom([]record.RelayStatus{record.Waiting, record.Acked, record.Served, record.Refused}).Draw(t, "status"),
		Message: rapid.StringN(0, 3, -1).Draw(t, "message"),
	}
	if r.Status == record.Served {
		r.ServedAt = time.Now()
	}
	if r.Status == record.Acked || r.Status == record.Served && rapid.Bool().Draw(t, "acked") {
		r.AckedAt = time.Now()
	}
	return r
}

func TestAnyAnswersInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := &record.Policy{
			Quorum:  rapid.IntRange(1, len(urls)).Draw(t, "quorum"),
			Require: rapid.SampledFrom([]record.Requirement{record.RequireAck, record.RequireServed}).Draw(t, "require"),
		}
		r := record.Record{State: record.Pending, At: time.Now(), Event: &nostr.Event{}, Policy: policy, Evidence: []record.Evidence{{Role: record.Authorization}}}
		for _, url := range urls {
			policy.Relays = append(policy.Relays, record.PolicyRelay{URL: url})
			r.Relays = append(r.Relays, record.Relay{URL: url, Status: record.Waiting})
		}

		revisions, completed := 0, false
		for _, heard := range rapid.SliceOfN(rapid.SliceOfN(rapid.Custom(answer), 1, 3), 1, 40).Draw(t, "answers") {
			next := lifecycle.Advance(record.Stored{Record: r}, heard, r.At)
			if next == nil {
				continue
			}
			if !slices.Contains(successors[r.State], next.State) || len(next.Evidence) == 0 {
				t.Fatalf("%s became %+v", r.State, next)
			}
			counted := 0
			for _, relay := range next.Relays {
				if relay.Status == record.Served || relay.Status == record.Acked && policy.Require == record.RequireAck {
					counted++
				}
			}
			complete := next.State == record.Complete
			if complete != (counted >= policy.Quorum) || next.FirstComplete != (complete && !completed) {
				t.Fatalf("with %d counted: %+v", counted, next)
			}
			r, revisions, completed = *next, revisions+1, completed || complete
		}
		if revisions > 4*len(urls) {
			t.Fatalf("relays made %d records", revisions)
		}
	})
}

func TestRewordingIsRecordedEverMoreRarely(t *testing.T) {
	began := time.Unix(1_800_000_000, 0)
	terms := lifecycle.Terms{Policy: record.Policy{Quorum: 1, Relays: []record.PolicyRelay{{URL: "a"}}}}
	r := lifecycle.Begin(anchor.Claim{}, &nostr.Event{CreatedAt: nostr.Timestamp(began.Unix())}, terms, record.Evidence{}, began)
	const day = 24 * 60 * 60
	for second := range day {
		news := record.Relay{URL: "a", Status: record.Waiting, Message: strconv.Itoa(second)}
		if next := lifecycle.Advance(record.Stored{Record: r}, []record.Relay{news}, began.Add(time.Duration(second)*time.Second)); next != nil {
			r = *next
		}
	}
	if r.Revision != 18 || r.Relays[0].Message != "65536" {
		t.Errorf("a day of complaints made %d records, and left %q", r.Revision, r.Relays[0].Message)
	}
}
