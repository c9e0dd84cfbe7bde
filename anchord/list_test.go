package anchord_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A listedAnchor is what a list is held to: an anchor's status, and when it was made.
type listedAnchor struct {
	client.Record
	made time.Time
}

// everyAnchor reads the journal itself, and returns its anchors newest first.
func (r *rig) everyAnchor() (all []listedAnchor) {
	seen, pieces := map[anchor.ID]bool{}, map[anchor.ID][]byte{}
	records, _ := r.export()
	for _, rec := range records {
		if rec.IsPiece() {
			pieces[rec.AnchorID] = rec.Piece
			continue
		}
		ids, made := []anchor.ID{rec.AnchorID}, rec.At.Truncate(time.Second)
		if rec.List != nil {
			ids = append(ids, must(record.OpenMembers(rec.Record, func(id anchor.ID) ([]byte, error) { return pieces[id], nil })).IDs...)
		}
		for _, id := range ids {
			if !seen[id] {
				seen[id] = true
				all = append(all, listedAnchor{must(r.Status(r.Context(), id)), made})
			}
		}
	}
	slices.Reverse(all)
	return all
}

func (a listedAnchor) fits(f client.Filter) bool {
	var claim anchor.Claim
	if a.Claim != nil {
		claim = *a.Claim
	} else {
		claim.Scope = a.Request.Scope
	}
	return (f.Source == "" || f.Source == a.Source) && (f.State == "" || f.State == a.State) &&
		(f.Scope == "" || f.Scope == claim.Scope) && (f.Series == "" || f.Series == claim.Series) &&
		!a.made.Before(f.Since) && (f.Until.IsZero() || !a.made.After(f.Until))
}

// expectListed returns how many anchors fit.
func (r *rig) expectListed(all []listedAnchor, f client.Filter) int {
	r.Helper()
	var got, want []string
	for rec, err := range r.List(r.Context(), f) {
		must(0, err)
		got = append(got, fmt.Sprint(rec.AnchorID, rec.State, rec.Event != nil))
	}
	for _, a := range all {
		if a.fits(f) {
			want = append(want, fmt.Sprint(a.AnchorID, a.State, a.Event != nil))
		}
	}
	if !slices.Equal(got, want) {
		r.Errorf("%+v lists %d anchors, which are not the %d that fit, or not in their order", f, len(got), len(want))
	}
	return len(want)
}

func headOf(n int) string {
	return fmt.Sprintf(`{"root": "%s", "series": "log", "passport": {"construction": "rfc6962", "leaf_count": %d}}`, rootOf(n), n+1)
}

// submitAsBoth has two sources send the same requests at once, so that they share a batch.
func (r *rig) submitAsBoth(message string) []client.Record {
	other := make(chan []client.Record)
	go func() { other <- must(r.SubmitJSON(r.Context(), "app2", []byte(message))) }()
	return append(r.submit(message), <-other...)
}

func TestAListHasEachAnchorThatFitsOnce(t *testing.T) {
	t.Parallel()
	// A page is then cut short by its bytes.
	s := external(t, func(o *server.Options) { o.MaxPayload = 128 << 10 })
	target, time0 := honest(t), time.Now().Truncate(time.Second)
	var c clock
	r := newRig(t, "")
	r.now = c.now
	// The clock is set back between the first two.
	for i, era := range []struct {
		mode    string
		anchors int
		jump    time.Duration
	}{{"", 5, -2 * time.Hour}, {batching, 5, -time.Hour}, {compact, 55, 2 * time.Hour}} {
		c.jump(era.jump)
		r.restart(using(s) + era.mode + relays(target))
		first := 100 * i
		for _, message := range []string{requestsFor(first, first+era.anchors), "[" + headOf(first) + "," + headOf(first+1) + "]"} {
			for _, rec := range r.submitAsBoth(message) {
				must(r.Wait(t.Context(), rec.AnchorID))
			}
		}
		r.submitAsBoth(fmt.Sprintf(`{"root": "%d", "scope": "run/1 é"}`, i))
		must(r.Wait(t.Context(), r.submit(successorOf(idOf(first+2), first+90))[0].AnchorID))
		must(r.Retire(t.Context(), idOf(first+2)))
	}
	target.SetOnline(false)
	r.submitAsBoth(requestsFor(300, 304))
	// This member has a record of its own, and is still in its batch's state.
	r.submit(successorOf(idOf(301), 390))

	all := r.everyAnchor()
	expectEachFilter := func() {
		for _, f := range []client.Filter{
			{}, {State: record.Complete}, {State: record.Pending}, {State: record.Retired}, {State: record.Rejected},
			{Scope: "run/1 é"}, {Scope: "run/202 é", State: record.Retired}, {Series: "log"},
			{Since: time0.Add(-150 * time.Minute), Until: time0.Add(-90 * time.Minute)}, {Until: time0.Add(-150 * time.Minute)},
			{Series: "log", Since: time0.Add(-90 * time.Minute)},
		} {
			if r.expectListed(all, f) == 0 {
				t.Errorf("nothing fits %+v", f)
			}
			for _, f.Source = range []anchor.Source{"app", "app2", "nobody"} {
				r.expectListed(all, f)
			}
		}
		r.expectListed(all, client.Filter{Since: all[0].made, Until: all[0].made})
		r.expectListed(all, client.Filter{Since: time0.Add(time.Hour)})
	}
	expectEachFilter()
	if !underRace {
		r.stop()
		must(0, os.Remove(r.dataFile("index.db")))
		r.start()
		expectEachFilter()
	}
}

func TestABadListIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.submit(requestFor(1))
	for body, want := range map[string]string{
		`{}`: `"scope":"run/1 é"`, `{"since": 1700000000, "until": null}`: `"scope":"run/1 é"`, `{"until": "2020-01-31", "state": " Complete"}`: `{"records":[]}`,
		`{"state": "completed"}`: `state: unknown value`, `{"since": "yesterday"}`: `since: \"yesterday\" is not a time`, `{"until": true}`: "until: ",
		`{"after": "1"}`: "after: ", `{"after": "x"}`: "after: ", `{"source": "a.b"}`: "source: ", `{"sauce": "app"}`: `takes no member \"sauce\"`,
		`{"scope": 1}`: `the member \"scope\" has the wrong type`, `[]`: "it is not a JSON object",
		`{"since": "2026-02-01", "until": "2026-01-01"}`: "earlier than since", `{"after": "ffffffffffffffff"}`: `"scope":"run/1 é"`,
	} {
		if reply := must(r.nc.Request("anchord.api.list", []byte(body), patience)); !strings.Contains(string(reply.Data), want) {
			t.Errorf("%s gives %s, want %s", body, reply.Data, want)
		}
	}
}

func TestABundleHoldsItsAnchorAndNothingOfAnotherSource(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"", batching, compact} {
		r := start(t, mode+relays(honest(t)))
		r.submitAsBoth(strings.Replace(requestFor(1), "{", `{"on_behalf_of": "a secret customer", `, 1))
		must(r.Wait(t.Context(), idOf(1)))
		bundle := must(r.Bundle(t.Context(), idOf(1)))
		if bytes.Contains(bundle, []byte("app2")) || bytes.Contains(bundle, []byte("secret")) {
			t.Errorf("it shows too much: %s", bundle)
		}
		report := must(witness.Check(t.Context(), witness.Query{
			Target: must(witness.ReadTarget(bytes.NewReader(bundle))), Signers: []relay.PublicKey{r.info.Signer}, Relays: r.info.Relays,
		}))
		if report.Meets() != witness.Pass || must(report.Claim.ID()) != idOf(1) {
			t.Errorf("with %q, its check gives %+v", mode, report.Findings)
		}
		_, err := r.Bundle(t.Context(), r.submit("{}")[0].AnchorID)
		r.refuses(record.CodeWrongState)(client.Record{}, err)
	}
}
