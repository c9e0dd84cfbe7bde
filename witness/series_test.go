package witness_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func logOf(lines int) string {
	var log strings.Builder
	for i := range lines {
		fmt.Fprintf(&log, "entry %d\n", i+1)
	}
	return log.String()
}

func head(log string, count uint64) *nostr.Event {
	m := read(log).Prefix(count)
	c := claimOf(m, anchor.RFC6962)
	c.Series, c.Passport.ManifestDigest = "log", new(must(m.Digest()))
	return must(c.Sign(signer, epoch.Add(time.Duration(count)*time.Minute)))
}

func TestSeries(t *testing.T) {
	log := logOf(40)
	var heads []*nostr.Event
	for count := uint64(3); count <= 36; count += 3 {
		heads = append(heads, head(log, count))
	}
	fewAtATime := relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) { f.Limit = 5; c.Serve(sub, f) }}
	q := byRoot(holding(t, fewAtATime, heads...))
	q.Target = witness.SeriesTarget("log")
	for _, c := range []struct {
		log    string
		status witness.Status
		detail string
	}{
		{log, witness.Pass, "12 heads, the longest at 36 steps. This is about the first 36 of your 40 steps"},
		{strings.Replace(log, "entry 14\n", "entry 14!\n", 1), witness.Fail, "the one at 15 steps"},
		{strings.Replace(log, "entry 1\n", "", 1), witness.Fail, "the one at 3 steps"},
		{logOf(31), witness.Fail, "the one at 33 steps"},
	} {
		q.Manifest = read(c.log)
		says(t, check(t, q), witness.Root, c.status, c.detail)
	}

	// A rewriter who anchors the new log too is still caught by the old heads.
	rewritten := strings.Replace(log, "entry 35\n", "other\n", 1)
	q.Relays, q.Manifest = []relay.URL{honest(t, append(heads, head(rewritten, 36), head(rewritten, 40))...)}, read(rewritten)
	r := check(t, q)
	says(t, r, witness.Root, witness.Fail, "the one at 36 steps")
	says(t, r, witness.History, witness.Fail, "another root")

	// One head alone is held to its own prefix.
	q.Target, q.Manifest = witness.EventTarget(heads[0]), read(log)
	says(t, check(t, q), witness.Root, witness.Pass, "does not cover the last 37 steps")

	// Checked one by one, only the two heads of one length are rivals.
	var targets []witness.Target
	for _, ev := range heads {
		targets = append(targets, witness.EventTarget(ev))
	}
	q.Manifest = nil
	for r, err := range witness.CheckAll(t.Context(), q, targets) {
		if failed := must(r, err).Findings[witness.History].Status != witness.Pass; failed != (r.Claim.Passport.LeafCount == 36) {
			t.Errorf("at %d: %v", r.Claim.Passport.LeafCount, r.Findings[witness.History])
		}
	}

	q.Target, q.Manifest = witness.SeriesTarget("log"), read(log)
	q.Relays = []relay.URL{honest(t, heads[0], signed(signer, anchor.Kind, epoch, anchor.SeriesTag("log")))}
	says(t, check(t, q), witness.Root, witness.Unknown, "1 event of the series cannot be read")
}

func TestASeriesThatCannotBeListedDoesNotPass(t *testing.T) {
	onePage := relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
		if f.Limit = 1; f.Until != nil {
			c.Send("CLOSED", sub, "error: enough")
		} else {
			c.Serve(sub, f)
		}
	}}
	q := byRoot(holding(t, onePage, head("other\n", 1), head(logOf(2), 2)))
	q.Target, q.Manifest = witness.SeriesTarget("log"), read(logOf(2))
	says(t, check(t, q), witness.Root, witness.Unknown, "all the heads")
}

func TestABundleOfARewrittenLogFailsAgain(t *testing.T) {
	first, longest := head("as it was\n", 1), head(logOf(2), 2)
	q := byRoot(honest(t, first, longest))
	q.Target, q.Manifest = witness.SeriesTarget("log"), read(logOf(2))
	file := bundleFile(check(t, q), true)
	says(t, check(t, fromFile(file)), witness.Root, witness.Fail, "the one at 1 step")

	accept := witness.Query{Target: fromFile(file).Target, Policy: readPolicy("[[signers]]\nkey = %q\n[[relays]]\nurl = %q", signer, q.Relays[0])}
	if _, decision, err := witness.Accept(t.Context(), accept, stranger, ""); decision != nil || err != nil {
		t.Errorf("the decision is %v, %v", decision, err)
	}

	// Neither its statement nor its first head can be taken out for a pass.
	says(t, check(t, fromFile(strings.Replace(file, `"asked":`, `"unasked":`, 1))), witness.Root, witness.Unknown, "another head in the bundle")
	says(t, check(t, fromFile(strings.Replace(file, first.Sig, longest.Sig, 1))), witness.Root, witness.Unknown, "lacks event "+first.ID)
}

func TestABundleThatLeavesOutTheFirstHeadDoesNotPass(t *testing.T) {
	first, longest := head("as it was\n", 1), head(logOf(2), 2)
	q := byRoot(honest(t, first, longest))
	q.Target, q.Manifest = witness.SeriesTarget("log"), read(logOf(2))
	b := must(check(t, q).Bundle(true))
	b.Version, b.Related, b.Asked = 1, nil, nil
	says(t, check(t, fromFile(string(must(json.Marshal(b))))), witness.Root, witness.Unknown, "these steps failed for its author")

	b.Findings = nil
	online := witness.Query{Target: fromFile(string(must(json.Marshal(b)))).Target, Policy: policyWith("", "", q.Relays[0])}
	r := refused(t, online)
	says(t, r, witness.Root, witness.Fail, "must fit every shorter head")
	says(t, check(t, fromFile(bundleFile(r, true))), witness.Root, witness.Fail, "must fit every shorter head")
}

func TestAShorterHeadThatFailsDoesNotWidenTheBundlesQuestion(t *testing.T) {
	first, longest := head("as it was\n", 1), head(logOf(2), 2)
	q := byRoot(honest(t, longest))
	q.Target, q.Manifest = witness.EventTarget(longest), read(logOf(2))
	q.Target = fromFile(bundleFile(check(t, q), true)).Target

	// The operator asked for the first head to be deleted. That is no part of the longest's history.
	deletion := signed(signer, nostr.KindDeletion, epoch.Add(time.Hour), nostr.Tag{"e", first.ID})
	q.Relays = []relay.URL{holding(t, relaytest.Script{}, first, longest, deletion)}
	online := check(t, q)
	says(t, online, witness.Root, witness.Fail, "The head at 1 step")

	file := bundleFile(online, true)
	offline := check(t, fromFile(file))
	for _, question := range witness.Questions() {
		before, after := online.Findings[question], offline.Findings[question]
		if (before.Status == witness.Fail) != (after.Status == witness.Fail) {
			t.Errorf("%s went from %v to %v", question, before, after)
		}
	}
	says(t, check(t, fromFile(strings.Replace(file, `"shorter_heads"`, `"unasked"`, 1))), witness.Root, witness.Unknown, "The first head that is not settled")
}

func TestTheBundleOfOneGoodHeadPasses(t *testing.T) {
	replaced, later := head("a mistake\n", 1), head(logOf(9), 9)
	c := must(anchor.ReadEvent(head(logOf(9), 1)))
	c.Supersedes = new(anchor.IDOf(replaced))
	q := byRoot(honest(t, replaced, sign(c), later))
	q.Target, q.Manifest = witness.EventTarget(sign(c)), read(logOf(1))
	for range 2 { // the second bundle is made from the first
		q.Target = fromFile(bundleFile(check(t, q), true)).Target
		says(t, check(t, q), witness.Root, witness.Pass, "the steps give the anchored root")
	}
}

func TestALogThatHasGrownSinceItsBundleDoesNotFail(t *testing.T) {
	q := byRoot(honest(t, head(logOf(9), 3)))
	q.Target, q.Manifest = witness.SeriesTarget("log"), read(logOf(3))
	bundle := fromFile(bundleFile(check(t, q), true)).Target
	q = byRoot(honest(t, head(logOf(9), 3), head(logOf(9), 9)))
	q.Target = bundle.WithSeries("log")
	says(t, check(t, q), witness.Root, witness.Unknown, "Give the log as it is today")
}

func TestAnotherSourcesSeriesOfTheSameNameIsListed(t *testing.T) {
	other := claimOf(read(logOf(4)), anchor.RFC6962)
	other.Source, other.Series = "shop", "log"
	q := byRoot(honest(t, sign(other), head(logOf(3), 2), head(logOf(3), 3)))
	q.Target = witness.EventTarget(sign(other)).WithSeries("log")
	if got := relations(check(t, q)); got != "[other_source]" {
		t.Errorf("related: %s", got)
	}
}

func TestOnlyTheAuditorCanAskForASeries(t *testing.T) {
	short := claimOf(read(logOf(1)), anchor.RFC6962)
	short.Scope, short.Series = "run/1", "log"
	q := witness.Query{Manifest: read(logOf(200)), Policy: readPolicy("[[signers]]\nkey = %q\n[[relays]]\nurl = %q", signer, honest(t, sign(short)))}
	q.Target = witness.SeriesTarget("log")
	asked := check(t, q)
	says(t, asked, witness.Manifest, witness.Pass, "does not cover the last 199 steps")

	for _, q.Target = range []witness.Target{witness.ScopeTarget("run/1"), fromFile(bundleFile(asked, false)).Target} {
		r, decision, err := witness.Accept(t.Context(), q, stranger, "")
		says(t, must(r, err), witness.Manifest, witness.Unknown, "does not cover the last 199 steps")
		if !unproven(r, "the last 199 steps") || !strings.Contains(decision.Content, `"covered_steps":{"first":1,"last":1,"of":200}`) {
			t.Errorf("not established: %q; the decision: %s", r.NotEstablished, decision.Content)
		}
	}
}

func TestEachHeadHasItsOwnWitnessesAndTime(t *testing.T) {
	first, longest := head(logOf(2), 1), head(logOf(2), 2)
	q := trusting(t, 1)
	q.Relays = []relay.URL{honest(t, first, longest, saw(watchers[0], longest, time.Hour)), honest(t, longest)}
	q.Target = witness.SeriesTarget("log")
	r := check(t, q)
	says(t, r, witness.Witnessed, witness.Pass, "about the head at 2 steps alone. Taken one by one, it passes for 1 of the 2 heads")
	says(t, r, witness.Time, witness.Pass, "dated only by a head that passed")
	var got []any
	for _, h := range r.Heads {
		got = append(got, h.Witnessed.Status, h.Time.Status, h.ExistedBy.IsZero())
	}
	if fmt.Sprint(got) != "[fail unchecked true pass pass false]" || !unproven(r, "served each head") || !unproven(r, "each head of the series existed") {
		t.Errorf("the heads are %v, and not established is %q", got, r.NotEstablished)
	}
}
