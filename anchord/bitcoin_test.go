package anchord_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr/nip46"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/anchord/internal/bunker/bunkertest"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/ots/otstest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

func calendars(urls ...string) string {
	return "ots.window = '200ms'\nots.calendars = ['" + strings.Join(urls, "', '") + "']\n"
}

// inFrontOf returns the URL of a server that passes on each request that handle leaves unanswered.
func inFrontOf(t *testing.T, c *otstest.Calendar, handle func(http.ResponseWriter, *http.Request) (answered bool)) string {
	t.Helper()
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(c.URL)))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !handle(w, req) {
			forward.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL
}

// slowCalendar takes up to a third of a second over each answer.
func slowCalendar(t *testing.T, chain *otstest.Chain, d *dice) string {
	t.Helper()
	c := otstest.NewCalendar(t, chain)
	c.Confirm()
	address := inFrontOf(t, c, func(http.ResponseWriter, *http.Request) bool {
		time.Sleep(time.Duration(d.roll(300)) * time.Millisecond)
		return false
	})
	c.SetName(address)
	return address
}

// awaitTrueProofs waits until each anchor that exists now has a proof, which must lead to the chain.
func (r *rig) awaitTrueProofs(chain *otstest.Chain) {
	r.Helper()
	for id, records := range r.history() {
		if records[0].Event == nil || records[0].Batch != nil {
			continue
		}
		finished := r.awaitProof(id, "finished", isFinished)
		block := must(ots.ReadEvent(finished.OTS.Event)).Blocks()[0]
		if header := chain.Headers()[80*block.Height:][:80]; !bytes.Contains(header, block.MerkleRoot[:]) {
			r.Errorf("the proof of %s does not lead to block %d", id, block.Height)
		}
	}
}

func (r *rig) awaitProof(id anchor.ID, what string, done func(client.Record) bool) (latest client.Record) {
	r.Helper()
	eventually(r.T, fmt.Sprint("the proof of ", id, " is ", what), func() bool {
		var err error
		latest, err = r.Status(r.Context(), id)
		return err == nil && latest.OTS != nil && done(latest)
	})
	return latest
}

func isPending(r client.Record) bool { return r.OTS.Pending != nil }

func isFinished(r client.Record) bool { return r.OTS.Event != nil }

func isServed(r client.Record) bool { return r.Relays[0].OTSStatus == record.Served }

// timeBy returns what an auditor finds, who trusts the chain alone.
func (r *rig) timeBy(chain *otstest.Chain, target witness.Target) witness.Finding {
	headers := must(policy.ParseHeaderSource(policy.BitcoinHeaders, tempFile(r.T, chain.Headers())))
	q := witness.Query{Target: target, Signers: []relay.PublicKey{r.info.Signer}, Relays: r.info.Relays, Headers: headers, Timeout: patience}
	return must(witness.Check(r.Context(), q)).Findings[witness.Time]
}

func TestAWindowSharesItsRequestsAndOutlastsARestart(t *testing.T) {
	t.Parallel()
	chain, forgetful := &otstest.Chain{}, honest(t)
	first, second := otstest.NewCalendar(t, chain), otstest.NewCalendar(t, chain)
	var down atomic.Bool
	down.Store(true)
	front := inFrontOf(t, first, func(w http.ResponseWriter, _ *http.Request) bool {
		isDown := down.Load()
		if isDown {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return isDown
	})
	const often = "reread.interval = '200ms'\nreread.rate = '100/s'\n"
	r := start(t, calendars(strings.Replace(front, "//", "//user:sesame@", 1))+relays(forgetful))
	for _, submitted := range r.submit(arrayOf(1, 2, 3, 4, 5)) {
		r.await(submitted.AnchorID, "complete served")
	}
	r.shows("/metrics", fmt.Sprintf(`anchord_calendar_up{calendar=%q} 0`, front), `anchord_attester_waiting_anchors{kind="ots"} 5`)
	page := r.shows("/", "HTTP status 503")
	r.examine(r.optionsWhileRunning(), false, "calendars fail .*is unavailable", "calendars fail anchors that await a calendar: 5")
	if strings.Contains(page+r.log.String(), "sesame") {
		t.Error("the calendar's password is shown")
	}

	config := often + calendars(first.URL, second.URL, front) + relays(forgetful)
	r.restart(config)
	stored := r.awaitProof(idOf(5), "pending", isPending)
	r.shows("/metrics", "anchord_bitcoin_pending_proofs 5")
	if f := r.timeBy(chain, must(witness.ReadTarget(bytes.NewReader(stored.Line())))); f.Status == witness.Pass || !strings.Contains(f.Detail, "pending") {
		t.Errorf("a pending proof gives %v", f)
	}

	r.stop()
	second.Confirm()
	r.start()
	for n := 1; n <= 5; n++ {
		r.awaitProof(idOf(n), "served", isServed)
	}
	if first.Digests() != 1 || second.Digests() != 1 || len(chain.Blocks()) != 1 {
		t.Errorf("the calendars got %d and %d digests", first.Digests(), second.Digests())
	}
	forgetful.Forget()
	eventually(t, "the relay has the proof again", func() bool { return r.timeBy(chain, targetOf(idOf(3))).Status == witness.Pass })

	_, journal := r.export()
	forged := bytes.Replace(journal, []byte(`"height":1`), []byte(`"height":2`), 1)
	if fault := must(trail.Audit(bytes.NewReader(forged))).Fault; fault == nil || !strings.Contains(fault.Reason, "does not name the block") {
		t.Errorf("another height in the journal gives %v", fault)
	}
}

func TestOnlyAnAllowedCalendarIsAskedForAnUpgrade(t *testing.T) {
	t.Parallel()
	chain := &otstest.Chain{}
	c := otstest.NewCalendar(t, chain)
	c.Confirm()
	var askedNamed, askedPool atomic.Int32
	named := inFrontOf(t, c, func(http.ResponseWriter, *http.Request) bool { askedNamed.Add(1); return false })
	c.SetName(named)
	pool := inFrontOf(t, c, func(w http.ResponseWriter, req *http.Request) bool {
		if req.Method == http.MethodGet {
			askedPool.Add(1)
			http.Redirect(w, req, named+req.URL.Path, http.StatusFound)
		}
		return req.Method == http.MethodGet
	})
	listed := relays(honest(t))
	r := start(t, batching+calendars(pool)+listed)
	r.submit(requestFor(1))
	eventually(t, "the pool has been asked twice", func() bool { return askedPool.Load() >= 2 })
	r.examine(r.optionsWhileRunning(), false, "calendars warn .*"+named+".*not allowed.*ots.upgrade_from")
	if askedNamed.Load() > 0 {
		t.Fatal("a calendar that is not allowed was asked")
	}

	r.restart(batching + calendars(pool) + fmt.Sprintf("ots.upgrade_from = ['%s/']\n", named) + listed)
	member := r.awaitProof(idOf(1), "finished", isFinished)
	if f := r.timeBy(chain, must(witness.ReadTarget(bytes.NewReader(member.Line())))); f.Status != witness.Pass {
		t.Errorf("a member of the batch gets %v", f)
	}
}

func TestBadAnswersOfACalendarAreNeverStored(t *testing.T) {
	t.Parallel()
	chain := &otstest.Chain{}
	good, other := otstest.NewCalendar(t, chain), otstest.NewCalendar(t, chain)
	answering := func(method, body string) string {
		return inFrontOf(t, other, func(w http.ResponseWriter, req *http.Request) bool {
			if req.Method == method {
				_, _ = w.Write([]byte(body))
			}
			return req.Method == method
		})
	}
	cutUpgrades := answering(http.MethodGet, "\x08\x08")
	other.SetName(cutUpgrades)
	urls := []string{good.URL, cutUpgrades, answering(http.MethodPost, "<html>"), answering(http.MethodPost, strings.Repeat("\x08", 1<<20))}
	r := start(t, calendars(urls...)+relays(honest(t)))
	r.submit(requestFor(1))
	pending := r.awaitProof(idOf(1), "pending", isPending)
	if promises := must(ots.Parse(pending.OTS.Pending)).Promises(); len(promises) != 2 {
		t.Errorf("the proof has %v", promises)
	}
	r.shows("/", "unknown operation", "longer than the limit", "cut short")
	good.Confirm()
	r.awaitProof(idOf(1), "served", isServed)
	if f := r.timeBy(chain, targetOf(idOf(1))); f.Status != witness.Pass {
		t.Error(f)
	}
}

func TestAnotherDaemonFinishesAPendingProof(t *testing.T) {
	t.Parallel()
	c := otstest.NewCalendar(t, &otstest.Chain{})
	config := sharedKey(t) + using(external(t, nil)) + calendars(c.URL) + relays(honest(t))
	first := start(t, config)
	first.submit(requestFor(1))
	first.awaitProof(idOf(1), "pending", isPending)
	first.stop()

	second, third := start(t, config), start(t, config)
	c.Confirm()
	second.awaitProof(idOf(1), "served", isServed)
	third.awaitProof(idOf(1), "served", isServed)
	if c.Digests() != 1 {
		t.Errorf("the calendar got %d digests", c.Digests())
	}
}

func TestASilentCalendarDelaysNeitherAnchorsNorProofs(t *testing.T) {
	t.Parallel()
	good := otstest.NewCalendar(t, &otstest.Chain{})
	good.Confirm()
	silent := inFrontOf(t, good, func(http.ResponseWriter, *http.Request) bool {
		<-t.Context().Done()
		return true
	})
	r := start(t, calendars(silent, good.URL)+relays(honest(t)))
	r.submit(requestFor(1))
	r.await(idOf(1), "complete served")
	r.awaitProof(idOf(1), "served", isServed)
	r.shows("/", "slower than another calendar")
	r.shows("/metrics", fmt.Sprintf(`anchord_calendar_up{calendar=%q} 0`, silent), `anchord_attester_up{kind="ots"} 1`)
}

func TestAListedMemberOfACompactBatchHasItsProof(t *testing.T) {
	t.Parallel()
	chain := &otstest.Chain{}
	c := otstest.NewCalendar(t, chain)
	c.Confirm()
	r := start(t, compact+calendars(c.URL)+relays(honest(t)))
	r.submit(arrayOf(1, 2))
	want := r.awaitProof(idOf(1), "finished", isFinished).OTS.Event.ID
	listed := 0
	for rec, err := range r.List(r.Context(), client.Filter{Source: "app"}) {
		listed++
		if err != nil || rec.OTS == nil || rec.OTS.Event == nil || rec.OTS.Event.ID != want {
			t.Errorf("a member is listed as %s (%v)", rec.Line(), err)
		}
	}
	if listed != 2 {
		t.Errorf("%d members are listed", listed)
	}
}

func TestAProofIsKeptUntilItCanBeSigned(t *testing.T) {
	t.Parallel()
	chain, remote := &otstest.Chain{}, remoteSigner(t)
	c := otstest.NewCalendar(t, chain)
	r := start(t, signedBy(remote)+calendars(c.URL)+relays(honest(t)))
	r.submit(requestFor(1))
	r.awaitProof(idOf(1), "pending", isPending)

	remote.SetScript(bunkertest.OnSign(func(e bunkertest.Exchange) { e.Send(nip46.Response{Error: "locked"}) }))
	c.Confirm()
	r.shows("/", "an event of kind 4266 was not signed")
	remote.SetScript(nil)
	r.awaitProof(idOf(1), "served", isServed)
	if f := r.timeBy(chain, targetOf(idOf(1))); f.Status != witness.Pass {
		t.Error(f)
	}
}
