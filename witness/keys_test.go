package witness_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// oldKey is the one that the operator had before signer.
var oldKey = must(relay.GenerateKey())

// ended is the line by which a policy ends a key a day before epoch.
const ended = "not_after = 2023-11-13"

// underKeys asks about an event under a policy that lists the old key, with the
// given lines, and then the signer.
func underKeys(t *testing.T, oldLines string, target *nostr.Event, others ...*nostr.Event) witness.Query {
	t.Helper()
	url := honest(t, append(others, target)...)
	return witness.Query{
		Target: must(witness.ParseTarget(anchor.IDOf(target).String())), Timeout: time.Minute,
		Policy: readPolicy("require = ['history']\n[[signers]]\nkey = %q\n%s\n[[signers]]\nkey = %q\n[[relays]]\nurl = %q\n[time]\nwatchers = [%q]",
			oldKey, oldLines, signer, url, watchers[0]),
	}
}

func TestAnOperatorsKeysAreTakenTogether(t *testing.T) {
	ours, longAgo := sign(claim()), epoch.AddDate(0, 0, -30)
	rival, rivalInPeriod := must(variant("x").Sign(oldKey, epoch)), must(variant("x").Sign(oldKey, longAgo))
	batch, _ := batched(record.BatchSource)
	oldBatch := must(must(anchor.ReadEvent(batch)).Sign(oldKey, epoch))
	deletion := signed(oldKey, 5, epoch, nostr.Tag{"e", ours.ID})
	for name, c := range map[string]struct {
		old    string
		others []*nostr.Event
		status witness.Status
		detail string
	}{
		"a rival":                      {"", []*nostr.Event{rival}, witness.Fail, "another root"},
		"a deletion request":           {"", []*nostr.Event{deletion}, witness.Fail, "delete it"},
		"a batch":                      {"", []*nostr.Event{oldBatch}, witness.Unknown, "batches"},
		"a request to vanish":          {"", []*nostr.Event{signed(oldKey, 62, epoch)}, witness.Unknown, "cannot be seen"},
		"another operator's":           {"operator = 'Other'", []*nostr.Event{rival, deletion, oldBatch}, witness.Pass, ""},
		"a key for other sources":      {"sources = ['shop']", []*nostr.Event{rival, oldBatch}, witness.Pass, ""},
		"after the key's period":       {ended, []*nostr.Event{rival, oldBatch}, witness.Pass, ""},
		"undated, in its period":       {ended, []*nostr.Event{rivalInPeriod}, witness.Unknown, "while you trusted its key"},
		"dated, in its period":         {ended, []*nostr.Event{rivalInPeriod, saw(watchers[0], rivalInPeriod, longAgo.Sub(epoch))}, witness.Fail, "another root"},
		"a request after its period":   {ended, []*nostr.Event{deletion}, witness.Unknown, "delete it"},
		"a request for something else": {ended, []*nostr.Event{signed(oldKey, 5, epoch, nostr.Tag{"e", hash})}, witness.Unknown, "cannot be seen"},
	} {
		t.Run(name, func(t *testing.T) {
			r, decision, err := witness.Accept(t.Context(), underKeys(t, c.old, ours, c.others...), stranger, "")
			says(t, must(r, err), witness.History, c.status, c.detail)
			if (decision != nil) != (c.status == witness.Pass) {
				t.Errorf("the decision is %v", decision)
			}
		})
	}
}

func TestAThiefsCopySpoilsNothing(t *testing.T) {
	q := underKeys(t, ended, sign(claim()), must(claim().Sign(oldKey, epoch.Add(-time.Second))), must(claim().Sign(oldKey, epoch.AddDate(-1, 0, 0))))
	for _, q.Target = range []witness.Target{q.Target, byRoot().Target, witness.ScopeTarget(claim().Scope)} {
		if r := expect(t, q, attested+" [served] pass"); r.Event.PubKey != signer.String() {
			t.Errorf("the event of %s was checked", r.Event.PubKey)
		}
	}
}

func TestAThiefCannotSpoilTheSearch(t *testing.T) {
	huge := must(claim().Sign(oldKey, epoch))
	huge.Content = strings.Repeat("x", 1<<20)
	must(0, oldKey.Sign(huge))
	says(t, check(t, underKeys(t, ended, sign(claim()), huge)), witness.History, witness.Pass, "")
}

func TestAListingMarksARivalWhosePredecessorIsMissing(t *testing.T) {
	rival := variant("x")
	rival.Supersedes = &anchor.ID{7}
	listing := must(witness.List(t.Context(), byRoot(honest(t, sign(claim()), sign(rival))), time.Time{}, time.Time{}))
	if len(listing.Anchors) != 2 || listing.Anchors[0].Rival == nil || listing.Anchors[1].Rival == nil {
		t.Errorf("got %+v", listing.Anchors)
	}
}

func TestNoKeyOfTheOperatorsIsAWatcher(t *testing.T) {
	ours := sign(claim())
	q := underKeys(t, "", ours, saw(oldKey, ours, 0))
	q.Watchers = []relay.PublicKey{oldKey.Public()}
	says(t, check(t, q), witness.Time, witness.Unknown, "own signer never counts")
}

func TestATenantIsHeldToItsSourceAndScope(t *testing.T) {
	_, member := batched(record.BatchSource)
	bundle := fromFile(bundleFile(offline(t, claim(), witness.Query{}), false)).Target
	ownSource := claim()
	ownSource.Source = record.JournalSource
	for _, c := range []struct {
		target  witness.Target
		sources string
		status  witness.Status
		detail  string
	}{
		{bundle, "'app', 'shop'", witness.Pass, ""},
		{bundle, "'shop'", witness.Fail, `source "app"`},
		{bundle, "'App'", witness.Fail, `source "app"`},
		{recordTarget(member), "'app'", witness.Pass, ""},
		{recordTarget(member), "'shop'", witness.Fail, `source "app"`},
		{witness.EventTarget(member.Event), "'shop'", witness.Pass, ""},
		{witness.EventTarget(sign(ownSource)), "'shop'", witness.Fail, `source "_journal"`},
		{bundle.WithScope(claim().Scope), "'app'", witness.Pass, ""},
		{bundle.WithScope("run/2"), "'app'", witness.Fail, `asked about the scope "run/2"`},
		{recordTarget(member).WithScope("run/2"), "'app'", witness.Fail, `asked about the scope "run/2"`},
		{bundle.WithSeries("log"), "'app'", witness.Fail, "has no series"},
	} {
		q := witness.Query{Target: c.target, Offline: true, Policy: readPolicy("[[signers]]\nkey = %q\nsources = [%s]", signer, c.sources)}
		says(t, check(t, q), witness.Signer, c.status, c.detail)
	}
}

func TestAListingSaysWhatItCannotList(t *testing.T) {
	batch, _ := batched(record.BatchSource)
	for want, others := range map[string][]*nostr.Event{
		"1 0 false ":                          nil,
		"1 0 false the anchors in the signer": {batch},
		"1 0 false anchors that were deleted": {signed(oldKey, 5, epoch, nostr.Tag{"e", hash})},
		"1 1 false ":                          {must(variant("x").Sign(oldKey, epoch))},
		"2 0 true ":                           {sign(variant("x"))},
	} {
		q := underKeys(t, ended, sign(claim()), others...)
		q.Source = "app"
		l := must(witness.List(t.Context(), q, time.Time{}, time.Time{}))
		got := fmt.Sprint(len(l.Anchors), l.Untrusted, l.Anchors[0].Rival != nil, " ")
		for _, gap := range l.Gaps {
			got += gap.Error()
		}
		if !strings.HasPrefix(got, want) || strings.HasSuffix(want, " ") && got != want {
			t.Errorf("listed, untrusted, rival and gaps: got %q, want %q", got, want)
		}
	}
}
