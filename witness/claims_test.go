package witness_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/claims"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// listed returns a batch's event, and the line of its claims list.
func listed(members ...anchor.Claim) (*nostr.Event, string) {
	var canonical [][]byte
	for _, c := range members {
		canonical = append(canonical, must(c.Canonical()))
	}
	batch := sign(must(record.NewMembers(canonical, nil)).Batch())
	var line strings.Builder
	must(0, claims.Write(&line, anchor.IDOf(batch), canonical))
	return batch, line.String()
}

func lists(lines ...string) *claims.Lists {
	return must(claims.Read(strings.NewReader(strings.Join(lines, "")), "claims.jsonl"))
}

func elsewhere(source anchor.Source, scope string) anchor.Claim {
	c := variant(scope)
	c.Source, c.Scope = source, scope
	return c
}

func byID(c anchor.Claim) witness.Target { return must(witness.ParseTarget(must(c.ID()).String())) }

func TestAMemberIsFoundInAList(t *testing.T) {
	batch, line := listed(elsewhere("shop", "order/1"), claim())
	repeat, repeatLine := listed(claim(), claim())
	q := byRoot(honest(t, batch, repeat), honest(t, batch))
	q.Claims, q.Manifest = lists(line, repeatLine), read(steps)
	for _, q.Target = range []witness.Target{q.Target, byID(claim()), witness.ScopeTarget(claim().Scope)} {
		r := expect(t, q, attested+" manifest=pass construction=pass root=pass [served served] pass")
		says(t, r, witness.History, witness.Pass, "show no rival")
		if r.Event.ID != batch.ID || r.Batch.Index != 1 || *r.AnchorID != must(claim().ID()) {
			t.Errorf("the report is about %s, at %+v", r.AnchorID, r.Batch)
		}
	}
	q.Target = witness.ScopeTarget("never anchored")
	says(t, check(t, q), witness.Witnessed, witness.Fail, "No matching event")

	// A list shows nothing of a batch that the signer did not sign.
	q = byRoot(honest(t, must(must(anchor.ReadEvent(batch)).Sign(stranger, epoch))))
	q.Claims = lists(line)
	says(t, check(t, q), witness.Witnessed, witness.Fail, "No matching event")
}

func TestRivalsAreFoundAmongMembers(t *testing.T) {
	rival, successor := variant("x"), variant("y", claim())
	for name, c := range map[string]struct {
		singles []anchor.Claim
		batches [][]anchor.Claim
		status  witness.Status
		detail  string
	}{
		"in one batch":           {nil, [][]anchor.Claim{{claim(), rival}}, witness.Fail, "There is a rival"},
		"in two":                 {nil, [][]anchor.Claim{{claim()}, {rival}}, witness.Fail, "There is a rival"},
		"of a single anchor":     {[]anchor.Claim{claim()}, [][]anchor.Claim{{rival}}, witness.Fail, "There is a rival"},
		"with its own event":     {[]anchor.Claim{rival}, [][]anchor.Claim{{claim()}}, witness.Fail, "There is a rival"},
		"but not a repeat":       {[]anchor.Claim{claim()}, [][]anchor.Claim{{claim(), claim()}}, witness.Pass, "no rival"},
		"nor a successor":        {nil, [][]anchor.Claim{{claim(), successor}}, witness.Pass, "It is superseded"},
		"with a missing link":    {nil, [][]anchor.Claim{{claim()}, {variant("z", successor)}}, witness.Fail, "There is a rival"},
		"joined through a batch": {[]anchor.Claim{claim(), variant("z", successor)}, [][]anchor.Claim{{successor}}, witness.Pass, "It is superseded"},
	} {
		t.Run(name, func(t *testing.T) {
			var events []*nostr.Event
			var lines []string
			for _, single := range c.singles {
				events = append(events, sign(single))
			}
			for _, members := range c.batches {
				batch, line := listed(members...)
				events, lines = append(events, batch), append(lines, line)
			}
			q := byRoot(honest(t, events...))
			q.Target, q.Claims = byID(claim()), lists(lines...)
			r := check(t, q)
			says(t, r, witness.History, c.status, c.detail)
			if again := check(t, fromFile(bundleFile(r, false))); (again.Findings[witness.History].Status == witness.Fail) != (c.status == witness.Fail) {
				t.Errorf("from the bundle, history is %v", again.Findings[witness.History])
			}
		})
	}
}

func TestWhatRestsOnABadListIsUnknown(t *testing.T) {
	ours, line := listed(claim())
	theirs, hiding := listed(variant("x"), elsewhere("shop", "order/1"))
	q := byRoot(honest(t, ours, theirs))
	for bad, detail := range map[string]string{
		"":           "no claims list was given for batch " + anchor.IDOf(theirs).String(),
		hiding[:20]:  "unless it is one that was refused (claims.jsonl: line 2: it ends too soon",
		hiding[:200]: "was refused (claims.jsonl: line 2: it ends too soon",
		strings.Replace(hiding, claim().Scope, "other", 1): "was refused (claims.jsonl: line 2: its claims do not give",
	} {
		q.Target, q.Claims = byID(claim()), lists(line, bad)
		r := expect(t, q, attested+" [served] pass")
		says(t, r, witness.History, witness.Unknown, detail)
		if len(r.Gaps) != 1 || r.Gaps[0].In != "claims" {
			t.Errorf("got the gaps %v", r.Gaps)
		}
		q.Target = witness.ScopeTarget("order/1")
		says(t, check(t, q), witness.Witnessed, witness.Unknown, detail)
		if gaps := must(witness.List(t.Context(), q, time.Time{}, time.Time{})).Gaps; !strings.Contains(fmt.Sprint(gaps), detail) {
			t.Errorf("a listing has the gaps %v", gaps)
		}
	}
}

func TestAListedBatchIsHeldToEverySearch(t *testing.T) {
	ours, line := listed(claim())
	theirs, rivalLine := listed(variant("x"))
	hiding := func(hides func(nostr.Filter) bool) relaytest.Script {
		return relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
			if hides(f) {
				c.Send("EOSE", sub)
			} else {
				c.Serve(sub, f)
			}
		}}
	}
	q := byRoot(holding(t, hiding(func(f nostr.Filter) bool { return f.Tags["t"] != nil }), ours, theirs))
	q.Claims = lists(line)
	says(t, check(t, q), witness.History, witness.Unknown, "left it out of a search")

	q = byRoot(honest(t, ours), holding(t, hiding(func(f nostr.Filter) bool { return f.Tags["i"] != nil }), theirs))
	q.Claims = lists(line, rivalLine)
	says(t, check(t, q), witness.History, witness.Fail, "There is a rival")

	theirs.Tags = append(theirs.Tags, nostr.Tag{"expiration", "99999999999"})
	must(0, signer.Sign(theirs))
	q = byRoot(honest(t, sign(elsewhere("app", "alone")), theirs))
	q.Target, q.Claims = witness.ScopeTarget("alone"), lists(rivalLine)
	says(t, check(t, q), witness.History, witness.Unknown, "to expire")
}

func TestMembersAreListed(t *testing.T) {
	batch, line := listed(claim(), elsewhere("shop", "order/1"), claim())
	q := byRoot(honest(t, batch, must(variant("x").Sign(signer, epoch.Add(time.Hour)))))
	q.Claims, q.Source = lists(line), "app"
	listing := must(witness.List(t.Context(), q, time.Time{}, time.Time{}))
	if len(listing.Anchors) != 2 || len(listing.Gaps) > 0 {
		t.Fatalf("got %+v", listing)
	}
	member, single := listing.Anchors[0], listing.Anchors[1]
	if *member.Rival != *single.AnchorID || *single.Rival != must(claim().ID()) || len(member.ServedBy) != 1 {
		t.Errorf("got %+v and %+v", member, single)
	}
	// Each line of a listing can be checked without the lists.
	q.Claims, q.Target = nil, must(witness.ReadTarget(bytes.NewReader(must(json.Marshal(member)))))
	if r := check(t, q); *r.AnchorID != *member.AnchorID || r.Findings[witness.Signature].Status != witness.Pass {
		t.Errorf("got %+v", r)
	}

	q.Claims, q.Source = lists(line), ""
	for until, want := range map[time.Time]int{{}: 4, epoch: 3, epoch.Add(-time.Second): 0} {
		if got := must(witness.List(t.Context(), q, time.Time{}, until)); len(got.Anchors) != want || len(got.Gaps) > 0 {
			t.Errorf("until %v: got %+v, want %d anchors", until, got, want)
		}
	}
}

func TestABundleKeepsOnlyTheMembersThatItNeeds(t *testing.T) {
	log := logOf(9)
	rewritten := strings.Replace(log, "entry 2\n", "other\n", 1)
	headOf := func(log string, count uint64) anchor.Claim { return must(anchor.ReadEvent(head(log, count))) }
	neighbour := headOf(log, 6)
	neighbour.Source = "neighbour"
	first, firstLine := listed(headOf(rewritten, 3), headOf(log, 6), elsewhere("app", "secret"), neighbour)
	second, secondLine := listed(headOf(log, 9), elsewhere("shop", "secret"))
	q := byRoot(honest(t, first, second))
	q.Target, q.Source, q.Claims, q.Manifest = witness.SeriesTarget("log"), "app", lists(firstLine, secondLine), read(log)
	r := check(t, q)
	says(t, r, witness.Root, witness.Fail, "the one at 3 steps")

	file := bundleFile(r, true)
	if b := must(r.Bundle(false)); len(b.Members) != 2 || b.Version != 3 || strings.Contains(file, "secret") {
		t.Errorf("got version %d, with the members %+v", b.Version, b.Members)
	}
	says(t, check(t, fromFile(file)), witness.Root, witness.Fail, "the one at 3 steps")
	honestRoot, rewrittenRoot := headOf(log, 3).Root.String(), headOf(rewritten, 3).Root.String()
	says(t, check(t, fromFile(strings.ReplaceAll(file, rewrittenRoot, honestRoot))), witness.Root, witness.Unknown, "the bundle is not whole")

	// An archive stands in for the relays.
	q.Relays, q.Offline, q.Archive = nil, true, archiveOf(first, second)
	says(t, check(t, q), witness.Root, witness.Fail, "the one at 3 steps")
}

func TestAFrozenBundleWithMembersStillFails(t *testing.T) {
	q := witness.Query{Target: must(witness.ReadTarget(bytes.NewReader(must(os.ReadFile("testdata/bundle-v3.json"))))), Offline: true}
	q.Signers = []relay.PublicKey{must(relay.ParsePublicKey(q.Target.Bundle().Event.PubKey))}
	says(t, check(t, q), witness.History, witness.Fail, "There is a rival")
}
