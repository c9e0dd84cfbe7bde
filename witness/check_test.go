package witness_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/btcsuite/btcd/btcutil/bech32"
	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

var (
	signer   = must(relay.GenerateKey())
	stranger = must(relay.GenerateKey())
	epoch    = time.Unix(1_700_000_000, 0)
	hash     = strings.Repeat("ab", 32)
	steps    = `[{"seq": 1, "receipt_id": "a", "receipt_hash": "` + hash + `"}]`
)

func read(s string) *manifest.Manifest { return must(manifest.Read(strings.NewReader(s))) }

func claim() anchor.Claim {
	p := must(anchor.BuiltIn(anchor.AER1ReceiptID))
	p.LeafCount = 1
	return anchor.Claim{Source: "app", Root: must(read(steps).Root(p)), Passport: p, Scope: "счёт/1"}
}

func sign(c anchor.Claim) *nostr.Event { return must(c.Sign(signer, epoch)) }

func holding(t *testing.T, script relaytest.Script, events ...*nostr.Event) relay.URL {
	t.Helper()
	r := relaytest.Scripted(t, script)
	r.Store(events...)
	return must(relay.ParseURL(r.URL()))
}

func honest(t *testing.T, events ...*nostr.Event) relay.URL {
	t.Helper()
	return holding(t, relaytest.Script{}, events...)
}

func byRoot(relays ...relay.URL) witness.Query {
	return witness.Query{Target: must(witness.ParseTarget(claim().Root.String())), Signers: []relay.PublicKey{signer.Public()}, Relays: relays}
}

// expect runs the check, and compares the findings that are not "unchecked",
// apart from history, then the relays' statuses, then the outcome.
func expect(t *testing.T, q witness.Query, want string) *witness.Report {
	t.Helper()
	r := check(t, q)
	if got := summary(r, q); got != want {
		t.Errorf("\ngot  %s\nwant %s\n%+v", got, want, r)
	}
	return r
}

func summary(r *witness.Report, q witness.Query) string {
	var parts []string
	for _, question := range witness.Questions() {
		if status := r.Findings[question].Status; status != witness.Unchecked && question != witness.History {
			parts = append(parts, fmt.Sprintf("%s=%s", question, status))
		}
	}
	var relays []relay.Status
	for _, answer := range r.Relays {
		relays = append(relays, answer.Status)
	}
	return fmt.Sprint(strings.Join(parts, " "), " ", relays, " ", r.Meets(q.Required()...))
}

const (
	attested  = "signature=pass signer=pass witnessed=pass"
	unsettled = "signature=unknown signer=unknown witnessed=unknown"
)

func TestEveryKindOfTarget(t *testing.T) {
	ev := sign(claim())
	q := byRoot(honest(t, ev), honest(t, ev))
	targets := []witness.Target{witness.ScopeTarget("счёт/1"), must(witness.ReadTarget(strings.NewReader("\ufeff" + ev.String())))}
	for _, s := range []string{
		"0x" + strings.ToUpper(claim().Root.String()), must(claim().ID()).String(), ev.ID,
		must(bech32.EncodeFromBase256("note", must(hex.DecodeString(ev.ID)))), "nostr:" + must(nip19.EncodeEvent(ev.ID, nil, "")),
	} {
		targets = append(targets, must(witness.ParseTarget(s)))
	}
	for _, q.Target = range targets {
		if r := expect(t, q, attested+" [served served] pass"); r.Event.ID != ev.ID || r.Relays[0].SeenAt.IsZero() {
			t.Errorf("got %+v", r)
		}
	}
}

func TestStepsAreJudgedApartFromRelays(t *testing.T) {
	wrongRule, ownRule, ownName, noCount := claim(), claim(), claim(), claim()
	ownName.Passport.Construction = "x-mine"
	wrongRule.Passport = must(anchor.BuiltIn(anchor.AER1SeqReceiptHash))
	ownRule.Passport.Construction, ownRule.Passport.Hash = "", "x-blake3"
	noCount.Passport.LeafCount = 0
	for _, c := range []struct {
		claim       anchor.Claim
		steps, want string
	}{
		{claim(), steps, "manifest=pass construction=pass root=pass [served] pass"},
		{noCount, steps, "construction=pass root=pass [served] pass"},
		{wrongRule, steps, "construction=pass root=fail [served] fail"},
		{ownRule, steps, "manifest=pass construction=unknown root=unknown [served] unknown"},
		{ownName, steps, "manifest=pass construction=unknown root=pass [served] pass"},
		{claim(), `{"merkle_version": "receipt-id-v0", "steps": ` + steps + `}`, "manifest=pass construction=pass root=pass [served] pass"},
		{claim(), `["a"]`, "manifest=pass construction=unknown root=pass [served] pass"},
		{claim(), `[{"seq": 2, "receipt_id": "a"}]`, "manifest=pass construction=fail root=pass [served] fail"},
		{claim(), `[{"id": "a"}, {"id": "b"}]`, "manifest=fail construction=fail root=fail [served] fail"},
	} {
		q := byRoot(honest(t, sign(c.claim)))
		q.Manifest = read(c.steps)
		expect(t, q, attested+" "+c.want)
	}
}

func TestQuorum(t *testing.T) {
	ev := sign(claim())
	forged := *ev
	forged.Sig = sign(anchor.Claim{Source: "a", Passport: claim().Passport}).Sig
	has, lacks, lies := honest(t, ev), honest(t), honest(t, &forged)
	refuses := holding(t, relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, _ nostr.Filter) { c.Send("CLOSED", sub, "blocked: no") }})

	const signed = "signature=pass signer=pass witnessed="
	expect(t, byRoot(has, honest(t, ev), refuses), signed+"pass [served served unknown] pass")
	expect(t, byRoot(has, lacks, refuses), signed+"unknown [served absent unknown] unknown")
	expect(t, byRoot(has, lacks, lies), signed+"fail [served absent invalid] fail")
	expect(t, byRoot(has, must(relay.ParseURL(has.String()+"/")), lacks), signed+"fail [served absent] fail")
	expect(t, byRoot(refuses), unsettled+" [unknown] unknown")

	q := byRoot(has, has)
	q.Quorum = 2
	if _, err := witness.Check(t.Context(), q); err == nil {
		t.Error("one relay named twice could meet a quorum of two")
	}
}

// Each relay answers only once all have been asked, so one at a time would hang.
func TestRelaysAreAskedInParallel(t *testing.T) {
	var asked sync.WaitGroup
	asked.Add(3)
	waits := func() relaytest.Script {
		arrive := sync.OnceFunc(asked.Done)
		return relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) { arrive(); asked.Wait(); c.Serve(sub, f) }}
	}
	ev := sign(claim())
	expect(t, byRoot(holding(t, waits()), holding(t, waits(), ev), holding(t, waits(), ev)), attested+" [absent served served] pass")
}

func TestStrangersCannotCrowdOutTheSigner(t *testing.T) {
	url := must(relay.ParseURL(relaytest.Khatru(t).URL()))
	client := relay.NewClient(url, relay.Options{Timeout: time.Minute})
	defer client.Close()
	var wg sync.WaitGroup
	// More than any one answer holds, and all newer than the signer's.
	for i := range relay.MaxLimit + 20 {
		wg.Go(func() {
			if a := client.Publish(t.Context(), must(claim().Sign(stranger, epoch.Add(time.Duration(i+1)*time.Second)))); a.Class != relay.Accepted {
				t.Errorf("publish: %+v", a)
			}
		})
	}
	wg.Wait()
	expect(t, byRoot(url), "signature=unknown signer=unknown witnessed=fail [absent] fail")

	ev := sign(claim())
	client.Publish(t.Context(), ev)
	q := byRoot(url)
	for _, q.Target = range []witness.Target{q.Target, witness.ScopeTarget(claim().Scope), must(witness.ParseTarget(must(claim().ID()).String()))} {
		if r := expect(t, q, attested+" [served] pass"); r.Event == nil || r.Event.ID != ev.ID {
			t.Errorf("settled on %v", r.Event)
		}
	}
}

func TestStrangersCannotStandIn(t *testing.T) {
	ours, theirs := sign(claim()), must(claim().Sign(stranger, epoch))
	ignoresFilters := relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, _ nostr.Filter) { c.Serve(sub, nostr.Filter{Limit: 9}) }}
	q := byRoot(honest(t, ours, theirs), honest(t, theirs), holding(t, ignoresFilters, theirs))
	expect(t, q, "signature=pass signer=pass witnessed=fail [served absent invalid] fail")
	q.Target = must(witness.ParseTarget(theirs.ID))
	expect(t, q, "signature=pass signer=fail witnessed=pass [served served served] fail")
}

func TestCandidates(t *testing.T) {
	other := claim()
	other.Source = "App"
	q := byRoot(honest(t, sign(claim()), sign(other), must(claim().Sign(stranger, epoch))))
	if r := expect(t, q, unsettled+" [served] unknown"); len(r.Candidates) != 2 || r.Meets() != witness.Unknown {
		t.Errorf("got %+v", r.Candidates)
	}
	q.Source = "App"
	if r := expect(t, q, attested+" [served] pass"); r.Claim.Source != "App" {
		t.Errorf("got %+v", r.Claim)
	}
	q.Source, q.Signers = "app", nil
	if r := expect(t, q, "signature=unknown witnessed=unknown [served] unknown"); len(r.Candidates) != 2 {
		t.Errorf("got %+v", r.Candidates)
	}
}

// capped gives one event to an answer.
var capped = relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) { f.Limit = 1; c.Serve(sub, f) }}

func TestOnlyThisVeryEventCounts(t *testing.T) {
	first, second := sign(claim()), must(claim().Sign(signer, epoch.Add(time.Second)))
	expect(t, byRoot(honest(t, first), honest(t, second)), "signature=pass signer=pass witnessed=fail [served absent] fail")
	expect(t, byRoot(honest(t, first), holding(t, capped, first, second)), attested+" [served served] pass")
}

func TestBadEvents(t *testing.T) {
	good := sign(claim())
	malformed := &nostr.Event{Kind: anchor.Kind, Tags: slices.Clone(good.Tags), Content: "a bare root"}
	must(0, signer.Sign(malformed))
	expect(t, byRoot(honest(t, malformed)), "signature=fail signer=pass witnessed=pass [served] fail")
	q := byRoot(honest(t, good, malformed))
	expect(t, q, attested+" [served] pass")

	// The relay has an event of this id, but not this backdated one.
	q.Target = must(witness.ReadTarget(strings.NewReader(strings.Replace(good.String(), "1700000000", "1600000000", 1))))
	expect(t, q, "signature=fail signer=unknown witnessed=unknown [unknown] fail")
	q.Manifest = read(steps)
	expect(t, q, "signature=fail signer=unknown witnessed=unknown manifest=unknown construction=unknown root=unknown [unknown] fail")

	expect(t, witness.Query{Target: must(witness.ReadTarget(strings.NewReader(malformed.String())))}, "signature=fail [] fail")
}

func TestAnUnreadableClaimToAScopeIsNotHidden(t *testing.T) {
	newer := sign(claim())
	newer.Content = strings.Replace(newer.Content, `"schema_version":1`, `"schema_version":3`, 1)
	must(0, signer.Sign(newer))
	q := byRoot(honest(t, sign(claim()), newer))
	q.Target = witness.ScopeTarget(claim().Scope)
	if r := expect(t, q, unsettled+" [served] unknown"); len(r.Candidates) != 2 {
		t.Errorf("got %+v", r.Candidates)
	}
}

func TestAnIDThatIsAlsoARootNamesItsOwnAnchor(t *testing.T) {
	id := must(claim().ID())
	stamp := anchor.Claim{Source: "notary", Root: digest.Digest(id), Passport: must(anchor.BuiltIn(anchor.SingleDigest))}
	q := byRoot(honest(t, sign(claim()), sign(stamp)))
	q.Target = must(witness.ParseTarget(id.String()))
	if r := expect(t, q, attested+" [served] pass"); r.AnchorID == nil || *r.AnchorID != id {
		t.Errorf("settled on %v", r.AnchorID)
	}
}

func TestASilentRelayLeavesTimeToAskTheOthersAgain(t *testing.T) {
	t.Parallel()
	first, second := sign(claim()), must(claim().Sign(signer, epoch.Add(time.Second)))
	mute := relaytest.Script{OnReq: func(*relaytest.Conn, string, nostr.Filter) {}}
	q := byRoot(honest(t, first), holding(t, capped, first, second), holding(t, mute))
	q.Timeout = 5 * time.Second
	expect(t, q, attested+" [served served unknown] pass")
}

func TestARejectionIsNoTarget(t *testing.T) {
	rejection := `{"record_version": 1, "source": "app", "revision": 1, "state": "rejected", "event": ` + sign(claim()).String() + `}`
	if _, err := witness.ReadTarget(strings.NewReader(rejection)); err == nil || !strings.Contains(err.Error(), "is a rejection") {
		t.Errorf("got %v", err)
	}
}

func TestHintsAreNotFollowedUnasked(t *testing.T) {
	ev := sign(claim())
	hinted := holding(t, relaytest.Script{OnConnect: func(*relaytest.Conn) { t.Error("the hinted relay was contacted") }})
	q := byRoot(honest(t, ev))
	q.Target = must(witness.ParseTarget(must(nip19.EncodeEvent(ev.ID, []string{hinted.String()}, ""))))
	expect(t, q, attested+" [served] pass")
	if hints := q.Target.Hints(); len(hints) != 1 || hints[0].String() != hinted.String() {
		t.Errorf("the hints are %v", hints)
	}
}

func TestBadTargets(t *testing.T) {
	overrun := must(bech32.EncodeFromBase256("nevent", []byte{0, 200, 1}))
	for in, want := range map[string]string{
		overrun:                            "damaged",
		"note1qqqq":                        "damaged",
		hash[1:]:                           "63 hex digits",
		must(nip19.EncodePrivateKey(hash)): "secret key",
	} {
		if _, err := witness.ParseTarget(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", in, err, want)
		}
	}
}

func TestAnotherToolsEvent(t *testing.T) {
	note := &nostr.Event{Kind: 1, Content: `{"merkle_root": "` + claim().Root.String() + `"}`}
	must(0, signer.Sign(note))
	q := byRoot(honest(t, note))
	for _, q.Target = range []witness.Target{must(witness.ParseTarget(note.ID)), witness.EventTarget(note)} {
		q.Manifest = nil
		says(t, expect(t, q, attested+" [served] pass"), witness.Construction, witness.Unchecked, "names no construction")
		q.Manifest = read(steps)
		says(t, check(t, q), witness.Root, witness.Unknown, "the steps give under aer1/receipt-id-v0")
	}
}

func TestAWrongRootIsDiagnosedAndStillFails(t *testing.T) {
	c := claim()
	c.Passport = must(anchor.BuiltIn(anchor.AER1SeqReceiptHash))
	says(t, offline(t, c, witness.Query{Manifest: read(steps)}), witness.Root, witness.Fail, `construction aer1/receipt-id-v0, or from leaf_rule "receipt_id"`)
}

func TestARepeatedTailFails(t *testing.T) {
	three, four := read("a\nb\nc"), read("a\nb\nc\nc")
	p := must(anchor.ParsePassport([]byte(`{"schema_version": 1, "leaf_rule": "raw", "odd_node_rule": "duplicate", "encoding": "utf-8"}`)))
	c := anchor.Claim{Source: "app", Root: must(three.Root(p)), Passport: p}
	says(t, offline(t, c, witness.Query{Manifest: three}), witness.Manifest, witness.Unchecked, "length is not bound")
	says(t, offline(t, c, witness.Query{Manifest: four}), witness.Manifest, witness.Fail, "1 repeated step")
	c.Passport.LeafCount = 3
	r := offline(t, c, witness.Query{Manifest: four})
	says(t, r, witness.Manifest, witness.Fail, "leaf_count is 3")
	says(t, r, witness.Root, witness.Pass, "")
}

func TestProofs(t *testing.T) {
	m := read(`[{"seq": 1, "receipt_id": "a", "secret": 1}, {"seq": 2, "receipt_id": "b"}, {"seq": 3, "receipt_id": "c"}]`)
	c := claimOf(m, anchor.AER1ReceiptID)
	proof := must(m.Prove(c.Passport, 3))
	says(t, offline(t, c, witness.Query{Proof: proof}), witness.Root, witness.Pass, "step 3 of the signed 3")
	if first := must(m.Prove(c.Passport, 1)); string(first.Step) != `{"receipt_id":"a"}` {
		t.Errorf("the proof hands over %s", first.Step)
	}

	// Under "duplicate", a fourth step reaches the same root.
	padded := must(read(`["a", "b", "c", "c"]`).Prove(c.Passport, 4))
	r := offline(t, c, witness.Query{Proof: padded})
	says(t, r, witness.Root, witness.Fail, "no leaf at index 3")
	says(t, r, witness.Manifest, witness.Fail, "leaf_count is 3")

	proof.Step = []byte(`{"receipt_id": "d"}`)
	says(t, offline(t, c, witness.Query{Proof: proof}), witness.Root, witness.Fail, "not the anchored root")
}

func TestLeavesThatCouldBeInnerNodesShowNoConstruction(t *testing.T) {
	m := read(strings.Repeat("11", 32) + "\n" + strings.Repeat("22", 32))
	counted, uncounted := claimOf(m, anchor.Bitcoin), claimOf(m, anchor.Bitcoin)
	uncounted.Passport.LeafCount = 0
	rootAsLeaf := read(counted.Root.String())
	for _, c := range []struct {
		claim anchor.Claim
		query witness.Query
		want  witness.Status
	}{
		{counted, witness.Query{Manifest: m}, witness.Pass},
		{uncounted, witness.Query{Manifest: rootAsLeaf}, witness.Unknown},
		{counted, witness.Query{Manifest: rootAsLeaf}, witness.Unknown},
		{counted, witness.Query{Proof: must(m.Prove(counted.Passport, 1))}, witness.Pass},
		{uncounted, witness.Query{Proof: must(rootAsLeaf.Prove(uncounted.Passport, 1))}, witness.Unknown},
	} {
		says(t, offline(t, c.claim, c.query), witness.Construction, c.want, "")
	}
}

func TestALineOfNotEstablishedGoesOnlyWhenAllOfItWasShown(t *testing.T) {
	bound, lines := claim(), read("a\nb")
	bound.Passport.ManifestDigest = new(must(read(steps).Digest()))
	for i, c := range []struct {
		claim                   anchor.Claim
		steps                   *manifest.Manifest
		length, contents, order bool
	}{
		{claim(), read(strings.Replace(steps, "abab", "cdcd", 1)), true, false, true},
		{bound, read(steps), true, true, true},
		{claim(), read(strings.Replace(steps, `"a"`, `"b"`, 1)), false, false, true},
		{claimOf(lines, anchor.RFC6962), lines, true, true, true},
		{claimOf(read("01\n02"), anchor.OpenZeppelin), read("02\n01"), true, true, false},
	} {
		r := offline(t, c.claim, witness.Query{Manifest: c.steps})
		if unproven(r, "all the steps") == c.length || unproven(r, "in all that it holds") == c.contents || unproven(r, "in the order") == c.order {
			t.Errorf("case %d: %q", i, r.NotEstablished)
		}
	}
}
