package witness_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/request"
	"github.com/nostranchor/nostr-anchor/witness/vectors"
)

func bundleFile(r *witness.Report, withManifest bool) string {
	return string(must(json.Marshal(must(r.Bundle(withManifest)))))
}

func fromFile(file string) witness.Query {
	return witness.Query{Target: must(witness.ReadTarget(strings.NewReader(file))), Offline: true, Signers: []relay.PublicKey{signer.Public()}}
}

func TestABundleIsRecomputedAndNotBelieved(t *testing.T) {
	q := byRoot(honest(t, sign(claim())))
	q.Manifest = read(steps)
	online := check(t, q)
	file := bundleFile(online, true)

	r := expect(t, fromFile(file), "signature=pass signer=pass manifest=pass construction=pass root=pass [] unknown")
	if says(t, r, witness.History, witness.Unchecked, ""); r.Statements.Findings[witness.Witnessed].Status != witness.Pass || !slices.Equal(r.Evidence, online.Evidence) {
		t.Errorf("the statements are %+v, and the evidence is %v", r.Statements, r.Evidence)
	}
	says(t, check(t, fromFile(strings.Replace(file, `"receipt_id":"a"`, `"receipt_id":"b"`, 1))), witness.Root, witness.Fail, "")
	says(t, check(t, fromFile(bundleFile(online, false))), witness.Root, witness.Unchecked, "")
}

func TestABundleKeepsARival(t *testing.T) {
	file := bundleFile(check(t, byRoot(honest(t, sign(claim()), sign(variant("x"))))), false)
	says(t, check(t, fromFile(file)), witness.History, witness.Fail, "another root")
	forged := strings.Replace(file, sign(variant("x")).Sig, sign(claim()).Sig, 1)
	says(t, check(t, fromFile(forged)), witness.History, witness.Unchecked, "")
}

func TestABundleFailsAgainForWhatItsAuthorAsked(t *testing.T) {
	q := trusting(t, 1, saw(watchers[0], sign(claim()), time.Hour))
	q.Target = q.Target.WithScope("another")
	q.Before = epoch.Add(time.Minute)
	again := fromFile(bundleFile(check(t, q), false))
	again.Watchers = q.Watchers
	r := check(t, again)
	says(t, r, witness.Signer, witness.Fail, `made for the scope "another"`)
	says(t, r, witness.Time, witness.Fail, "as the bundle's author required")

	// The auditor's own question comes first.
	again.Target = again.Target.WithScope(claim().Scope)
	again.Before = epoch.Add(2 * time.Hour)
	r = check(t, again)
	says(t, r, witness.Signer, witness.Pass, "")
	says(t, r, witness.Time, witness.Pass, "as you require")
}

func TestPolicy(t *testing.T) {
	ev := sign(claim())
	a, b, lacks := honest(t, ev), honest(t, ev), honest(t)
	under := func(top, period, operator string) *witness.Report {
		return check(t, witness.Query{Target: witness.EventTarget(ev), Policy: readPolicy(
			"%s\n[[signers]]\nkey = %q\n%s\n[[relays]]\nurl = %q\noperator = 'A'\n[[relays]]\nurl = %q\noperator = %q\n[[relays]]\nurl = %q",
			top, signer, period, a, b, operator, lacks)})
	}
	says(t, under("quorum = 2", "", "b"), witness.Witnessed, witness.Pass, "2 of 3")
	says(t, under("quorum = 2", "", "a"), witness.Witnessed, witness.Fail, "count as 1")
	says(t, under("", "not_before = 2023-11-14", "b"), witness.Signer, witness.Pass, "")
	says(t, under("", "not_before = 2023-11-15", "b"), witness.Signer, witness.Fail, "does not trust its key at that time")
	says(t, under("", "not_after = 2023-11-13", "b"), witness.Signer, witness.Fail, "does not trust its key at that time")
	says(t, under("", "not_after = 2023-11-14", "b"), witness.Signer, witness.Unknown, "backdate")
	says(t, under(`constructions = ["rfc6962"]`, "", "b"), witness.Construction, witness.Fail, "allows only")
	ev = signed(signer, 1, epoch)
	says(t, under(`constructions = ["rfc6962"]`, "", "b"), witness.Construction, witness.Fail, "names no construction")
}

func TestADecisionCoversOnlyWhatItCites(t *testing.T) {
	workflow := readFile("../docs/example/workflow.json")
	ev := sign(claimOf(read(workflow), anchor.AER1ReceiptID))
	text := fmt.Sprintf("require = ['witnessed', 'root']\n[[signers]]\nkey = %q\n[[relays]]\nurl = %q\n", signer, honest(t, ev))
	q := witness.Query{Target: must(witness.ParseTarget(ev.ID)), Policy: readPolicy("%s", text), Timeout: time.Minute}
	if _, decision, err := witness.Accept(t.Context(), q, stranger, ""); decision != nil || err != nil {
		t.Fatalf("without the required root: %v, %v", decision, err)
	}
	if _, _, err := witness.Accept(t.Context(), witness.Query{Target: witness.EventTarget(ev), Policy: q.Policy, Offline: true}, stranger, ""); err == nil {
		t.Error("the policy's relays could be skipped")
	}
	q.Manifest, q.Receipts = read(workflow), must(content.ReadReceipts(os.DirFS("../docs/example/receipts")))
	_, decision, err := witness.Accept(t.Context(), q, stranger, "Internal audit")
	must(0, err)

	auditors := []relay.PublicKey{stranger.Public()}
	for want, change := range map[string]func(q *witness.Query){
		"":                                  func(q *witness.Query) { q.Policy = readPolicy("%s", strings.ReplaceAll(text, "\n", "\r\n")) },
		"anchor=fail":                       func(q *witness.Query) { q.Target = witness.EventTarget(sign(claim())) },
		"anchor=unknown":                    func(q *witness.Query) { q.Target = must(witness.ParseTarget(must(anchor.ReadEvent(ev)).Root.String())) },
		"policy=fail":                       func(q *witness.Query) { q.Policy = readPolicy("quorum = 1\n%s", text) },
		"policy=unchecked":                  func(q *witness.Query) { q.Policy = nil },
		"evidence=fail":                     func(q *witness.Query) { q.Manifest = read(strings.Replace(workflow, "run-17", "run-18", 1)) },
		"evidence=fail, for other receipts": func(q *witness.Query) { q.Receipts = must(content.ReadReceipts(folder())) },
		"evidence=unchecked":                func(q *witness.Query) { q.Manifest = nil },
	} {
		changed := q
		want, _, _ = strings.Cut(want, ",")
		if change(&changed); terms(t, decision, auditors, changed) != want {
			t.Errorf("got %q, want %q", terms(t, decision, auditors, changed), want)
		}
	}
	if got := terms(t, decision, []relay.PublicKey{signer.Public()}, q); got != "auditor=fail" {
		t.Errorf("for another auditor: %s", got)
	}
	decision.Content = strings.Replace(decision.Content, "Internal audit", "The board", 1)
	if got := terms(t, decision, auditors, q); !strings.HasPrefix(got, "signature=fail") {
		t.Errorf("for another principal: %s", got)
	}
}

// terms returns those that do not pass.
func terms(t *testing.T, decision *nostr.Event, auditors []relay.PublicKey, q witness.Query) string {
	t.Helper()
	r := must(witness.CheckDecision(t.Context(), decision, auditors, q))
	var open []string
	for _, term := range witness.Terms() {
		if status := r.Findings[term].Status; status != witness.Pass {
			open = append(open, fmt.Sprintf("%s=%s", term, status))
		}
	}
	return strings.Join(open, " ")
}

// The files in testdata are frozen: users have stored their like.
func TestFrozenFilesStillOpen(t *testing.T) {
	q := witness.Query{
		Target: must(witness.ReadTarget(strings.NewReader(readFile("testdata/bundle-v1.json")))), Offline: true,
		Policy: readPolicy("%s", readFile("testdata/policy-v1.toml")), Receipts: must(content.ReadReceipts(os.DirFS("testdata/receipts-v1"))),
	}
	expect(t, q, "signature=pass signer=pass receipts=pass manifest=pass construction=pass root=pass [] unknown")
	decision := must(witness.ReadDecision(strings.NewReader(readFile("testdata/decision-v1.json"))))
	if got := terms(t, decision, []relay.PublicKey{must(relay.ParsePublicKey(decision.PubKey))}, q); got != "" {
		t.Errorf("the decision: %s", got)
	}
	q.Proof = must(manifest.ReadProof(strings.NewReader(readFile("testdata/proof-v1.json"))))
	says(t, check(t, q), witness.Root, witness.Pass, "step 3 of the signed 3")
}

// This bundle is frozen too. It is of a series whose log was rewritten after its first head.
func TestAFrozenBundleOfASeriesStillFails(t *testing.T) {
	q := fromFile(readFile("testdata/bundle-v2.json"))
	q.Signers = []relay.PublicKey{must(relay.ParsePublicKey(q.Target.Bundle().Event.PubKey))}
	r := expect(t, q, "signature=pass signer=pass manifest=pass construction=pass root=fail consistency=fail [] fail")
	if len(r.Heads) != 2 || len(r.Gaps) != 0 {
		t.Errorf("the heads are %+v, and the gaps %+v", r.Heads, r.Gaps)
	}
}

func TestNewerFilesAreRefused(t *testing.T) {
	newer := &nostr.Event{Kind: witness.DecisionKind, Content: `{"decision_version": 2, "event": []}`}
	must(0, signer.Sign(newer))
	_, bundle := witness.ReadTarget(strings.NewReader(`{"bundle_version": 4, "event": []}`))
	_, proof := manifest.ReadProof(strings.NewReader(`{"proof_version": 2, "path": 1}`))
	_, rules := policy.Read(strings.NewReader("policy_version = 2\nnew = 1"))
	_, vector := vectors.Read(strings.NewReader(`{"vectors_version": 2}`))
	_, decision := witness.CheckDecision(t.Context(), newer, nil, witness.Query{})
	for i, err := range []error{bundle, proof, rules, vector, decision} {
		if err == nil || !strings.Contains(err.Error(), "upgrade to read it") {
			t.Errorf("file %d: %v", i, err)
		}
	}
}

// FuzzTarget covers bundles, records, events, ids and lists of them.
func FuzzTarget(f *testing.F) {
	for _, seed := range []string{readFile("testdata/bundle-v1.json"), readFile("testdata/bundle-v2.json"), sign(claim()).String(), hash + "\n" + must(nip19.EncodeEvent(hash, nil, ""))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		_, _, _ = witness.ReadTargets(strings.NewReader(file))
		if target, err := witness.ReadTarget(strings.NewReader(file)); err == nil {
			r, err := witness.Check(t.Context(), witness.Query{Target: target, Offline: true, Signers: []relay.PublicKey{stranger.Public()}})
			if err == nil && (r.Findings[witness.Witnessed].Status == witness.Pass || r.Findings[witness.History].Status == witness.Pass) {
				t.Fatalf("a file passed what only relays can: %+v", r.Findings)
			}
		}
	})
}

func FuzzDecision(f *testing.F) {
	f.Add(must(witness.ReadDecision(strings.NewReader(readFile("testdata/decision-v1.json")))).Content)
	target := must(witness.ReadTarget(strings.NewReader(readFile("testdata/bundle-v1.json"))))
	accepted := target.Bundle().Event
	f.Fuzz(func(t *testing.T, content string) {
		ev := &nostr.Event{Kind: witness.DecisionKind, Content: content}
		must(0, signer.Sign(ev))
		r, err := witness.CheckDecision(t.Context(), ev, nil, witness.Query{Target: target})
		if err == nil && (r.Findings[witness.TermAnchor].Status == witness.Pass) != (r.Decision.Event.ID == accepted.ID && r.Decision.Event.Sig == accepted.Sig) {
			t.Fatalf("for %v: %v", r.Decision.Event, r.Findings[witness.TermAnchor])
		}
	})
}

func FuzzVectors(f *testing.F) {
	f.Add(readFile("../docs/vectors.json"))
	f.Fuzz(func(t *testing.T, in string) {
		file, err := vectors.Read(strings.NewReader(in))
		if err != nil {
			return
		}
		for _, v := range file.Vectors {
			if file.Check(v) == nil && anchor.ID(digest.Sum([]byte(v.Claim))) != v.AnchorID {
				t.Fatalf("%+v passed", v)
			}
		}
	})
}

// FuzzRequest covers passports and claims too: what is taken must sign and read back.
func FuzzRequest(f *testing.F) {
	f.Add([]byte(`[{"root": "` + hash + `", "scope": "é", "passport": {"construction": "rfc6962", "leaf_count": "2", "provenance": ["b", "a"]}}, 7]`))
	f.Fuzz(func(t *testing.T, message []byte) {
		for _, item := range request.Parse("app", message) {
			if item.Fault == nil {
				ev := must(item.Request.Claim("app").Sign(signer, epoch))
				if _, err := anchor.ReadEvent(must(relay.DecodeEvent([]byte(ev.String())))); err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}
