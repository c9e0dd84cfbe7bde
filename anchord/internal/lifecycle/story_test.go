package lifecycle_test

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

// A story is one anchor's records, as the daemon would store them.
type story struct {
	records []record.Stored
	now     time.Time
}

func (s *story) last() record.Stored { return s.records[len(s.records)-1] }

// store ignores an act that was refused or made no record.
func (s *story) store(r *record.Record, _ error) {
	if r == nil {
		return
	}
	if r.Version, r.Revision = record.Version, len(s.records)+1; r.Revision > 1 {
		r.Previous = new(digest.Sum(s.last().Bytes))
	}
	data, _ := r.Marshal()
	s.records = append(s.records, record.Stored{Record: *r, Bytes: data})
}

func anyTerms(t *rapid.T) lifecycle.Terms {
	p := record.Policy{Require: rapid.SampledFrom([]record.Requirement{record.RequireAck, record.RequireServed}).Draw(t, "require")}
	for _, url := range rapid.SliceOfNDistinct(rapid.SampledFrom(urls), 1, 3, rapid.ID).Draw(t, "relays") {
		p.Relays = append(p.Relays, record.PolicyRelay{URL: url, Operator: rapid.SampledFrom([]string{"", "", "one"}).Draw(t, "operator")})
	}
	p.Quorum = rapid.IntRange(1, p.Independent()).Draw(t, "quorum")
	return lifecycle.Terms{Policy: p}
}

func (s *story) act(t *rapid.T) {
	s.now = s.now.Add(time.Second)
	last, heard := s.last(), rapid.SliceOfN(rapid.Custom(answer), 1, 3).Draw(t, "heard")
	switch terms := anyTerms(t); rapid.IntRange(0, 19).Draw(t, "act") {
	case 10, 11:
		known := rapid.SampledFrom(last.Relays).Draw(t, "lost")
		s.store(lifecycle.Advance(last, []record.Relay{{URL: known.URL, Status: record.Lost, ServedAt: known.ServedAt, LostAt: s.now}}, s.now), nil)
	case 12, 13:
		s.store(lifecycle.Retry(last.Record, terms, record.Request("retry", nil), s.now))
	case 14:
		if lifecycle.Retriable(last.Record) {
			s.store(lifecycle.Backfill(last.Record, terms, terms.Policy.Relays[0].URL, record.Request("retry", nil), s.now), nil)
		}
	case 15:
		s.store(lifecycle.Cancel(last.Record, "", record.Request("cancel", nil), s.now))
	case 16:
		s.store(cmp.Or(lifecycle.Drain(last, heard, s.now), lifecycle.EndCancellation(last, s.now)), nil)
	case 17:
		if last.Successor == nil {
			s.store(lifecycle.Supersede(last.Record, anchor.ID{1}, nil, s.now))
		}
		s.store(lifecycle.Displace(s.last().Record, record.Request("api", nil), s.now), nil)
	case 18:
		use := record.Use{ExecutionID: s.now.String(), CompleteSince: last.CompleteSince, ExpiresAt: s.now.Add(5 * time.Second)}
		s.store(lifecycle.Issue(last.Record, last.Event, use, last.Relays, s.now))
	case 19:
		for _, r := range slices.Backward(s.records) {
			if r.Use != nil && !r.Use.Redeemed {
				s.store(lifecycle.Redeem(last, r, r.Use.ExecutionID, s.now))
			}
			if r.Use != nil {
				break
			}
		}
	default:
		s.store(lifecycle.Advance(last, heard, s.now), nil)
	}
}

// The rules that write records and those that audit them were written apart.
func TestAnyStoryPassesTheAudit(t *testing.T) {
	began := time.Now().UTC()
	key, keyErr := relay.GenerateKey()
	passport, passportErr := anchor.BuiltIn(anchor.RFC6962)
	claim := anchor.Claim{Source: "app", Passport: passport}
	ev, err := claim.Sign(key, began)
	if err := errors.Join(keyErr, passportErr, err); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		s := &story{now: began}
		s.store(new(lifecycle.Begin(claim, ev, anyTerms(t), record.Request("api", nil), began)), nil)
		for range 40 {
			s.act(t)
		}
		var file bytes.Buffer
		for _, r := range s.records {
			file.WriteString(string(r.Bytes) + "\n")
		}
		if audit, err := trail.Audit(&file); err != nil {
			t.Fatal(err)
		} else if audit.Fault != nil {
			t.Fatalf("%s\n%s", audit.Fault, s.records[audit.Fault.Line-1].Bytes)
		}
	})
}
