package anchord_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

const quickRereads = "reread.interval = '50ms'\nreread.rate = '1000/s'\n"

// submitMany anchors the roots from first up to last.
func (r *rig) submitMany(first, last int) {
	r.Helper()
	for ; first < last; first += 100 {
		r.submit(requestsFor(first, min(first+100, last)))
	}
}

func requestsFor(first, last int) string {
	var requests []string
	for n := first; n < last; n++ {
		requests = append(requests, requestFor(n))
	}
	return "[" + strings.Join(requests, ",") + "]"
}

// passes counts the passes of re-reading that a relay has finished.
func (r *rig) passes(target urler) int {
	return strings.Count(r.log.String(), `msg="re-read old anchors" relay=`+target.URL()+"\n")
}

func (r *rig) awaitPasses(target urler, more int) {
	r.Helper()
	before := r.passes(target)
	eventually(r.T, "the relay is re-read", func() bool { return r.passes(target) >= before+more })
}

func TestALostEventIsSentAgain(t *testing.T) {
	t.Parallel()
	for _, require := range []string{"served", "ack"} {
		t.Run(require, func(t *testing.T) {
			t.Parallel()
			var stores atomic.Bool
			stores.Store(true)
			forgetful := onEvent(t, until(&stores, says(true, "duplicate: cached")))
			r := start(t, fmt.Sprintf("quorum = 2\nrequire = %q\n", require)+quickRereads+relays(honest(t), forgetful))
			r.submit(requestFor(1))
			r.await(idOf(1), "complete served,served")

			stores.Store(false)
			forgetful.Forget()
			eventually(t, "its OK is recorded, and does not count", func() bool {
				return r.await(idOf(1), "partial served,lost").Relays[1].Message != ""
			})
			stores.Store(true)
			if again := r.await(idOf(1), "complete served,served"); again.FirstComplete || again.CompleteSince != again.Revision {
				t.Errorf("got %s", again.Bytes)
			}
		})
	}
}

func TestARelayThatDoesNotAnswerHasLostNothing(t *testing.T) {
	t.Parallel()
	var closed atomic.Bool
	shy := relaytest.Scripted(t, relaytest.Script{OnReq: func(c *conn, sub string, f nostr.Filter) {
		if closed.Load() {
			c.Send("CLOSED", sub, "error: try later")
		} else {
			c.Serve(sub, f)
		}
	}})
	gone := honest(t)
	r := start(t, quickRereads+relays(shy, gone))
	r.submit(requestFor(1))
	before := r.await(idOf(1), "complete served,served")
	closed.Store(true)
	gone.SetOnline(false)
	gone.Forget()
	r.awaitPasses(shy, 3)
	if after := must(r.Status(t.Context(), idOf(1))); after.Revision != before.Revision {
		t.Errorf("got %s", after.Bytes)
	}
}

func TestRereadsKeepToTheirBudgetAndTheirPlace(t *testing.T) {
	t.Parallel()
	const anchors = 150
	var requests atomic.Int32
	target := relaytest.Scripted(t, relaytest.Script{OnReq: func(c *conn, sub string, f nostr.Filter) { requests.Add(1); c.Serve(sub, f) }})
	r := start(t, "nats.sync = '1m'\nreread.interval = '0s'"+relays(target))
	r.submitMany(0, anchors)
	for n := range anchors {
		r.await(idOf(n), "complete served")
	}
	// With one request an hour, each run of the daemon can read one page.
	requests.Store(0)
	config := "nats.sync = '1m'\nreread.rate = '1/h'" + relays(target)
	r.restart(config)
	eventually(t, "a page is read", func() bool { return strings.Contains(r.log.String(), "re-read a page") })
	r.stop()
	if n := requests.Load(); n != 1 || r.passes(target) != 0 {
		t.Errorf("%d requests were made", n)
	}
	r.start()
	eventually(t, "the pass ends", func() bool { return r.passes(target) == 1 })
	if n := requests.Load(); n != 2 {
		t.Errorf("the pass took %d requests", n)
	}
}

func TestRetryReopensRefusals(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	r := start(t, relays(onEvent(t, until(&mended, says(false, "blocked: pay first")))))
	r.submitMany(1, 4)
	for n := 1; n < 4; n++ {
		r.await(idOf(n), "failed all_refused refused")
	}
	mended.Store(true)
	if got := must(r.Retry(t.Context(), idOf(1))); describe(got.Record) != "pending waiting" {
		t.Errorf("got %s", got.Bytes)
	}
	done := r.await(idOf(1), "complete served")
	if again := must(r.Retry(t.Context(), idOf(1))); again.Revision != done.Revision {
		t.Errorf("with nothing to reopen, got %s", again.Bytes)
	}
	if changed := must(r.RetryAll(t.Context())); changed != 2 {
		t.Errorf("%d anchors changed", changed)
	}
	r.await(idOf(2), "complete served")
	r.await(idOf(3), "complete served")
}

func TestAChangedQuorumRewritesNothing(t *testing.T) {
	t.Parallel()
	up, down := honest(t), honest(t)
	down.SetOnline(false)
	r := start(t, "quorum = 1"+relays(up, down))
	r.submit(requestFor(1))
	r.await(idOf(1), "complete served,waiting")
	_, past := r.export()

	r.restart("quorum = 2" + relays(up, down))
	if changed := must(r.RetryAll(t.Context())); changed != 0 {
		t.Errorf("%d complete anchors changed", changed)
	}
	must(r.Retry(t.Context(), idOf(1)))
	r.await(idOf(1), "partial served,waiting")

	r.restart(relays(up))
	must(r.RetryAll(t.Context()))
	if got := r.await(idOf(1), "complete served,waiting"); len(got.Policy.Relays) != 1 {
		t.Errorf("got %s", got.Bytes)
	}
	if _, now := r.export(); !bytes.HasPrefix(now, past) {
		t.Error("earlier records changed")
	}
}

// There are more anchors than one call takes.
func TestANewRelayIsBackfilled(t *testing.T) {
	t.Parallel()
	anchors := 270
	if underRace {
		anchors = 20
	}
	old, added := honest(t), honest(t)
	r := start(t, "nats.sync = '1m'"+relays(old))
	r.submitMany(0, anchors)
	url := must(relay.ParseURL(added.URL()))
	if _, err := r.Backfill(t.Context(), url); err == nil || !strings.Contains(err.Error(), "list it in the configuration") {
		t.Errorf("got %v", err)
	}
	r.restart("nats.sync = '1m'" + relays(old, added))
	if changed := must(r.Backfill(t.Context(), url)); changed != anchors {
		t.Errorf("%d anchors changed", changed)
	}
	for n := range anchors {
		if got := r.await(idOf(n), "complete served,served"); got.Policy.Quorum != 1 {
			t.Fatalf("got %s", got.Bytes)
		}
	}
}
