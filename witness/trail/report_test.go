package trail_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// otherKey is another key of the operator who signed the sample.
var otherKey = must(relay.GenerateKey())

// report audits the sample against a relay that holds its events and some others.
// The lines go into the policy under each key.
func report(t *testing.T, sampleLines, otherLines string, others ...*nostr.Event) *trail.Report {
	t.Helper()
	r := relaytest.Scripted(t, relaytest.Script{})
	for _, line := range sample(t) {
		if ev := must(record.Parse(line)).Event; ev != nil {
			r.Store(ev)
		}
	}
	r.Store(others...)
	sampleKey := audit(t, sample(t)).Signers[0]
	text := fmt.Sprintf("[[signers]]\nkey = %q\n%s\n[[signers]]\nkey = %q\n%s\n[[relays]]\nurl = %q", sampleKey, sampleLines, otherKey, otherLines, r.URL())
	q := witness.Query{Policy: must(policy.Read(strings.NewReader(text))), Timeout: time.Minute}
	return must(audit(t, sample(t)).Report(t.Context(), q, ""))
}

// open returns the findings that did not pass.
func open(r *trail.Report) string {
	var found []string
	for _, q := range trail.Questions() {
		if status := r.Findings[q].Status; status != witness.Pass {
			found = append(found, fmt.Sprintf("%s=%s", q, status))
		}
	}
	return strings.Join(found, " ")
}

func TestAJournalIsHeldToAllThatRelaysShow(t *testing.T) {
	first := must(record.Parse(sample(t)[0]))
	before := first.At.Add(-time.Hour)
	another := anchor.Claim{Source: "app", Passport: first.Claim.Passport}
	checkpoint := anchor.Claim{Source: record.JournalSource, Series: "ANCHORD_JOURNAL", Passport: must(record.DigestsPassport(5))}
	deletion := &nostr.Event{Kind: nostr.KindDeletion, CreatedAt: first.Event.CreatedAt, Tags: nostr.Tags{{"e", strings.Repeat("ab", 32)}}}
	must(0, otherKey.Sign(deletion))
	const ended = "not_after = 2020-01-01"

	for name, c := range map[string]struct {
		otherLines string
		event      *nostr.Event
		want       string
	}{
		"an anchor that it lacks":         {"", must(another.Sign(otherKey, before)), "anchors=fail"},
		"one dated far ahead":             {"", must(another.Sign(otherKey, time.Now().AddDate(50, 0, 0))), "anchors=unknown"},
		"one of another operator":         {"operator = 'Other'", must(another.Sign(otherKey, before)), ""},
		"one after its key's period":      {ended, must(another.Sign(otherKey, before)), ""},
		"a second signing of its own":     {"", must(first.Claim.Sign(otherKey, before)), ""},
		"a checkpoint of another journal": {"", must(checkpoint.Sign(otherKey, before)), "checkpoints=fail"},
		"a deletion request":              {"", deletion, "checkpoints=unknown anchors=unknown deletions=fail"},
		"a thief's deletion request":      {ended, deletion, "checkpoints=unknown anchors=unknown deletions=unknown"},
	} {
		if r := report(t, "", c.otherLines, c.event); open(r) != c.want {
			t.Errorf("%s: got %q, want %q\n%v", name, open(r), c.want, r.Findings)
		}
	}
}

func TestAJournalsKeysAreHeldToTheirPeriodsAndSources(t *testing.T) {
	for lines, want := range map[string]witness.Status{
		"sources = ['app']": witness.Pass, "sources = ['shop']": witness.Fail, "not_after = 2020-01-01": witness.Fail,
	} {
		if f := report(t, lines, "").Findings[trail.Signers]; f.Status != want {
			t.Errorf("with %s: %v", lines, f)
		}
	}
}

func TestAJournalWithNoEventAnswersForEverySigner(t *testing.T) {
	rejection := sample(t)[9:10]
	r := relaytest.Scripted(t, relaytest.Script{})
	claim := anchor.Claim{Source: "app", Passport: must(anchor.BuiltIn(anchor.RFC6962))}
	r.Store(must(claim.Sign(otherKey, must(record.Parse(rejection[0])).At.Add(-time.Hour))))
	q := witness.Query{Signers: []relay.PublicKey{otherKey.Public()}, Relays: []relay.URL{must(relay.ParseURL(r.URL()))}, Timeout: time.Minute}
	if got := open(must(audit(t, rejection).Report(t.Context(), q, ""))); got != "checkpoints=unknown anchors=fail" {
		t.Errorf("got %q", got)
	}
}
