package witness_test

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

// In these tests, an operator tries for a decision that the evidence does not earn.

// policyWith lists the signer and one relay. The lines go at its top, and under the key.
func policyWith(topLines, keyLines string, url relay.URL) *policy.Policy {
	return readPolicy("%s\n[[signers]]\nkey = %q\n%s\n[[relays]]\nurl = %q", topLines, signer, keyLines, url)
}

// refused fails the test if a decision is signed.
func refused(t *testing.T, q witness.Query) *witness.Report {
	t.Helper()
	q.Timeout = time.Minute
	r, decision, err := witness.Accept(t.Context(), q, stranger, "")
	if err != nil || decision != nil {
		t.Fatalf("the decision is %v, %v", decision, err)
	}
	return r
}

func run(list string, name anchor.Construction) anchor.Claim {
	c := claimOf(read(list), name)
	c.Scope = "run/1"
	return c
}

func TestOneRootCannotStandForTwoLists(t *testing.T) {
	leaf := func(s string) string { return digest.Sum([]byte(s)).String() + "\n" }
	three := leaf("a") + leaf("b") + leaf("c")
	digested := run(three+leaf("c"), anchor.Bitcoin)
	digested.Passport.LeafCount = 0
	digested.Passport.ManifestDigest = new(must(read(three + leaf("c")).Digest()))

	// With "do not " in its prefix, this root is also that of "pay A" and "pay B".
	plain := run("do not pay A\ndo not pay B\n", anchor.RFC6962)
	prefixed := plain
	prefixed.Passport.Construction = ""
	prefixed.Passport.LeafPrefix = "00646f206e6f7420"

	const step = `[{"seq":1,"receipt_id":"a","output_hash":"%s","receipt_hash":"%s"}]`
	x, y := digest.Sum([]byte("x")), digest.Sum([]byte("y"))
	for name, pair := range map[string][2]anchor.Claim{
		"a count against a digest": {run(three, anchor.Bitcoin), digested},
		"another prefix":           {plain, prefixed},
		"another leaf rule":        {run(fmt.Sprintf(step, x, y), anchor.AER1SeqOutput), run(fmt.Sprintf(step, y, x), anchor.AER1SeqReceiptHash)},
	} {
		if pair[0].Root != pair[1].Root {
			t.Fatalf("%s: the roots differ", name)
		}
		p := policyWith("", "", honest(t, sign(pair[0]), sign(pair[1])))
		for _, c := range pair {
			says(t, refused(t, witness.Query{Target: witness.EventTarget(sign(c)), Policy: p}), witness.History, witness.Fail, "the same root over another list")
		}
	}
}

func TestTwoMigrationsCannotReplaceTheSteps(t *testing.T) {
	first, between, last := run("pay 10\n", anchor.RFC6962), run(hash+"\n", anchor.Bitcoin), run("pay 99\n", anchor.RFC6962)
	between.Supersedes = new(must(first.ID()))
	last.Supersedes = new(must(between.ID()))
	p := policyWith("successors = 'migration'", "", honest(t, sign(first), sign(between), sign(last)))
	r := refused(t, witness.Query{Target: witness.ScopeTarget("run/1"), Policy: p, Manifest: read("pay 99\n")})
	says(t, r, witness.History, witness.Fail, "which is no migration")
}

func TestARivalCannotBeMadeToLookUnsettled(t *testing.T) {
	missing := anchor.ID{7}
	rival := variant("x")
	rival.Supersedes = &missing

	var longLine []*nostr.Event
	previous := rival
	for i := range 70 {
		next := variant(fmt.Sprint(i), previous)
		next.Scope = ""
		longLine = append(longLine, sign(next))
		previous = next
	}
	// This spoils the search for the rival's predecessor.
	huge := signed(signer, anchor.Kind, epoch, anchor.IDTag(missing), nostr.Tag{"padding", strings.Repeat("x", 1<<20)})

	for _, others := range [][]*nostr.Event{longLine, {huge}} {
		url := honest(t, append(others, sign(claim()), sign(rival))...)
		r := refused(t, witness.Query{Target: witness.EventTarget(sign(claim())), Policy: policyWith("", "", url)})
		if !strings.Contains(r.Findings[witness.History].Detail, "There is a rival") {
			t.Errorf("history: %v", r.Findings[witness.History])
		}
	}
}

func TestNothingGetsPastAPolicysSources(t *testing.T) {
	events := []*nostr.Event{signed(signer, 1, epoch)}
	for _, source := range []anchor.Source{"_journal", "_batch"} {
		c := claimOf(read(logOf(4)), anchor.RFC6962)
		c.Source = source
		c.Series = "log"
		events = append(events, sign(c))
	}
	for _, ev := range events {
		r := refused(t, witness.Query{Target: witness.EventTarget(ev), Policy: policyWith("", "sources = ['app']", honest(t, ev))})
		says(t, r, witness.Signer, witness.Fail, "source")
	}
}

func TestAnAnchorThatExpiresLeavesTheSearchIncomplete(t *testing.T) {
	ev := sign(claim())
	ev.Tags = append(ev.Tags, nostr.Tag{"expiration", "4000000000"})
	must(0, signer.Sign(ev))
	q := witness.Query{Target: witness.EventTarget(ev), Policy: policyWith("require = ['history']", "", honest(t, ev))}
	says(t, refused(t, q), witness.History, witness.Unknown, "to expire")
	if listing := must(witness.List(t.Context(), q, time.Time{}, time.Time{})); len(listing.Gaps) != 1 {
		t.Errorf("the listing's gaps are %v", listing.Gaps)
	}
}

func TestAProofInABundleAnswersOnlyForItsStep(t *testing.T) {
	log := read(logOf(4))
	longest := head(logOf(4), 4)
	q := byRoot(honest(t, head("as it was\n", 1), longest))
	q.Target = witness.EventTarget(longest)
	q.Proof = must(log.Prove(must(anchor.ReadEvent(longest)).Passport, 1))
	bundle := fromFile(bundleFile(check(t, q), false)).Target
	r := refused(t, witness.Query{Target: bundle.WithSeries("log"), Policy: policyWith("", "", q.Relays[0])})
	says(t, r, witness.Root, witness.Unknown, "its heads were not held to a log")

	workflow := read(readFile("../docs/example/workflow.json"))
	c := claimOf(workflow, anchor.AER1SeqOutput)
	bundle = fromFile(bundleFile(offline(t, c, witness.Query{Proof: must(workflow.Prove(c.Passport, 1))}), false)).Target
	receipts := folder("1.json", readFile("../docs/example/receipts/1.json"), "3.json", readFile("../docs/example/receipts/3.json"))
	r = refused(t, witness.Query{Target: bundle, Policy: policyWith("", "", honest(t, sign(c))), Receipts: must(content.ReadReceipts(receipts))})
	says(t, r, witness.Receipts, witness.Unknown, "the other receipts that you gave were not checked")
}

func TestAProofsOwnCountIsNotReportedAsCovered(t *testing.T) {
	log := read(logOf(5))
	c := claimOf(log, anchor.RFC6962)
	c.Passport.LeafCount = 0
	proof := must(log.Prove(c.Passport, 5))
	proof.Index, proof.LeafCount = 1, 2 // the same path fits the last of two
	r := offline(t, c, witness.Query{Proof: proof})
	says(t, r, witness.Root, witness.Pass, "not bound")
	if *r.Covered != (witness.StepRange{}) {
		t.Errorf("it covers %+v", *r.Covered)
	}
}

func TestAReceiptOfAnotherOutputFails(t *testing.T) {
	workflow := strings.Replace(readFile("../docs/example/workflow.json"), `"output_hash": "`, `"output_hash": "`+hash+`", "was": "`, 1)
	m := read(workflow).Prefix(1)
	c := claimOf(m, anchor.AER1ReceiptID)
	c.Passport.ManifestDigest = new(must(m.Digest()))
	receipts := must(content.ReadReceipts(folder("1.json", readFile("../docs/example/receipts/1.json"))))
	says(t, offline(t, c, witness.Query{Manifest: m, Receipts: receipts}), witness.Receipts, witness.Fail, "not the one that the anchor binds")
}

func TestASeriesNameDoesNotExcuseAnUnclosedTimeline(t *testing.T) {
	unclosed := `[{"id":"a","job_id":"j","tool":"t","provenance_class":"LOGGED BY AGENT","seq":1,"canonical_bytes":"eA==","prev_digest":"` + strings.Repeat("0", 64) + `"}]`
	c := run(unclosed, anchor.AER1Timeline)
	c.Series = "anything"
	p := policyWith("require = ['construction']", "", honest(t, sign(c)))
	r := refused(t, witness.Query{Target: witness.ScopeTarget("run/1"), Policy: p, Manifest: read(unclosed)})
	says(t, r, witness.Construction, witness.Unknown, "not as a whole one")
}

func TestADigestDoesNotBindTheLastDigitsOfAHugeNumber(t *testing.T) {
	withAccount := func(number string) string { return `[{"seq":1,"receipt_id":"a","account":` + number + `}]` }
	anchored := read(withAccount("12345678901234567890"))
	c := claimOf(anchored, anchor.AER1ReceiptID)
	c.Passport.ManifestDigest = new(must(anchored.Digest()))
	if r := offline(t, c, witness.Query{Manifest: read(withAccount("12345678901234567001"))}); !unproven(r, "each step is as it was anchored") {
		t.Errorf("not established: %q", r.NotEstablished)
	}
}

func TestAFloodCannotExcuseALateAnchor(t *testing.T) {
	ev, authority := sign(claim()), stamptest.New(t)
	late := must(authority.Token(ev, epoch.Add(5*time.Hour)).Sign(signer, ev, epoch))
	huge := signed(stranger, stamp.Kind, epoch, nostr.Tag{"e", ev.ID}, nostr.Tag{"padding", strings.Repeat("x", 1<<20)})
	for _, others := range [][]*nostr.Event{{late}, {late, huge}, {huge}, nil} {
		p := policyWith("", "", honest(t, append(others, ev)...))
		p.TSARoots = []*x509.Certificate{authority.Root}
		p.MaxDelay = 10 * time.Minute
		r := refused(t, witness.Query{Target: witness.EventTarget(ev), Policy: p})
		if slices.Contains(others, huge) {
			says(t, r, witness.Time, witness.Unknown, "could not be searched to the end")
		}
	}
}

func TestARivalOfAnyDateIsFound(t *testing.T) {
	for _, at := range []nostr.Timestamp{-1 << 63, -1, 0, 1 << 40, 1<<63 - 1} {
		rival := sign(variant("x"))
		rival.CreatedAt = at
		must(0, signer.Sign(rival))
		says(t, check(t, byRoot(honest(t, sign(claim()), rival))), witness.History, witness.Fail, "There is a rival")
	}
}

func TestABundleCannotChooseTheHeadOfASeries(t *testing.T) {
	first, longest := head(logOf(3), 1), head(logOf(3), 3)
	q := trusting(t, 1)
	q.Relays = []relay.URL{honest(t, first, longest, saw(watchers[0], first, 2*time.Minute), saw(watchers[0], longest, 5*time.Hour))}
	q.Before = epoch.Add(time.Hour) // only the first head was in time
	proof := must(read(logOf(1)).Prove(must(anchor.ReadEvent(first)).Passport, 1))
	for name, c := range map[string]struct {
		steps witness.Query
		root  witness.Status
	}{
		"the whole log": {witness.Query{Manifest: read(logOf(3))}, witness.Pass},
		"a shorter log": {witness.Query{Manifest: read(logOf(2))}, witness.Unknown},
		"a proof":       {witness.Query{Proof: proof}, witness.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			exporter := c.steps
			exporter.Target, exporter.Signers, exporter.Relays = witness.EventTarget(first), q.Signers, q.Relays
			q.Target = fromFile(bundleFile(check(t, exporter), exporter.Manifest != nil)).Target.WithSeries("log")
			r := check(t, q)
			says(t, r, witness.Time, witness.Fail, "the head at 3 steps alone")
			says(t, r, witness.Root, c.root, "")
			says(t, r, witness.Manifest, c.root, "")
		})
	}
}

func TestAShorterHeadDoesNotAnswerForTheReceiptsOfASeries(t *testing.T) {
	workflow := read(readFile("../docs/example/workflow.json"))
	headAt := func(count uint64) *nostr.Event {
		c := claimOf(workflow.Prefix(count), anchor.AER1SeqOutput)
		c.Series = "log"
		return sign(c)
	}
	q := byRoot(honest(t, headAt(1), headAt(3)))
	q.Manifest = workflow
	q.Receipts = must(content.ReadReceipts(folder("1.json", readFile("../docs/example/receipts/1.json"))))
	q.Target = must(witness.ParseTarget(headAt(1).ID)).WithSeries("log")
	says(t, check(t, q), witness.Receipts, witness.Unknown, "their content was not checked")
}

func TestSupersedingAHeadDoesNotExcuseARewrittenLog(t *testing.T) {
	first := head("as it was\n", 1)
	c := must(anchor.ReadEvent(head(logOf(2), 2)))
	c.Supersedes = new(anchor.IDOf(first))
	q := byRoot(honest(t, first, sign(c)))
	q.Target, q.Manifest = witness.EventTarget(sign(c)), read(logOf(2))
	bundle := fromFile(bundleFile(check(t, q), true)).Target
	r := refused(t, witness.Query{Target: bundle, Policy: policyWith("", "", q.Relays[0])})
	says(t, r, witness.Root, witness.Fail, "The head at 1 step")
}

func TestAGenuineReceiptIsNotBlamedForAChangedStep(t *testing.T) {
	workflow := readFile("../docs/example/workflow.json")
	c := claimOf(read(workflow).Prefix(1), anchor.AER1SeqOutput)
	receipts := must(content.ReadReceipts(folder("1.json", readFile("../docs/example/receipts/1.json"))))
	for change, want := range map[string]witness.Status{
		`"output_hash": "` + hash + `", "was": "`:       witness.Unknown, // the steps no longer give the root
		`"provenance_class": "OTHER", "output_hash": "`: witness.Pass,    // the anchor does not bind the class
	} {
		changed := read(strings.Replace(workflow, `"output_hash": "`, change, 1)).Prefix(1)
		r := offline(t, c, witness.Query{Manifest: changed, Receipts: receipts})
		says(t, r, witness.Manifest, witness.Fail, "does not belong to its step")
		says(t, r, witness.Receipts, want, "")
	}
}

func TestALinkThatRelaysCannotShowLeavesARivalUnsettled(t *testing.T) {
	link := variant("2", claim())
	last := sign(variant("3", link))
	batch, _ := batched(record.BatchSource)
	deletion := signed(signer, nostr.KindDeletion, epoch, nostr.Tag{"e", sign(link).ID})
	for _, c := range []struct {
		others []*nostr.Event
		status witness.Status
		detail string
	}{
		{nil, witness.Fail, "There is a rival"},
		{[]*nostr.Event{batch}, witness.Unknown, "may join the two, since this signer batches"},
		{[]*nostr.Event{deletion}, witness.Unknown, "may join the two, since one of the signer's keys asked relays to delete"},
	} {
		q := witness.Query{Target: witness.EventTarget(last), Policy: policyWith("", "", honest(t, append(c.others, sign(claim()), last)...))}
		r := refused(t, q)
		says(t, r, witness.History, c.status, c.detail)
		says(t, check(t, fromFile(bundleFile(r, false))), witness.History, c.status, c.detail)

		listing := must(witness.List(t.Context(), q, time.Time{}, time.Time{}))
		marked := slices.ContainsFunc(listing.Anchors, func(a witness.Listed) bool { return a.Rival != nil })
		if marked != (c.status == witness.Fail) {
			t.Errorf("history is %s, and whether the listing marks a rival is %v", c.status, marked)
		}
	}
}

func TestALineTooLongToFollowIsNoRival(t *testing.T) {
	const links = 140 // the limit is 64, and the line is followed from both ends
	link := claim()
	events := []*nostr.Event{sign(link)}
	for i := range links {
		link = variant("2", link)
		link.Scope = fmt.Sprint("link/", i)
		events = append(events, sign(link))
	}
	last := variant("3", link)
	last.Scope = claim().Scope
	relayURL := honest(t, append(events, sign(last))...)

	r := refused(t, witness.Query{Target: witness.EventTarget(sign(last)), Policy: policyWith("", "", relayURL)})
	const detail = "A line of more than 64 successors may join the two"
	says(t, r, witness.History, witness.Unknown, detail)
	says(t, check(t, fromFile(bundleFile(r, false))), witness.History, witness.Unknown, detail)
}
