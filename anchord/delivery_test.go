package anchord_test

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

type conn = relaytest.Conn

func onEvent(t *testing.T, f func(*conn, *nostr.Event)) *relaytest.Relay {
	t.Helper()
	return relaytest.Scripted(t, relaytest.Script{OnEvent: f})
}

// says answers without storing.
func says(ok bool, text string) func(*conn, *nostr.Event) {
	return func(c *conn, ev *nostr.Event) { c.Send("OK", ev.ID, ok, text) }
}

// until misbehaves for as long as mended is false.
func until(mended *atomic.Bool, misbehave func(*conn, *nostr.Event)) func(*conn, *nostr.Event) {
	return func(c *conn, ev *nostr.Event) {
		if mended.Load() {
			c.Accept(ev)
		} else {
			misbehave(c, ev)
		}
	}
}

func TestPartialCompletesWhenARelayReturns(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*rig){
		"while running":   func(*rig) {},
		"after a restart": func(r *rig) { r.stop(); r.start() },
		"with no index":   func(r *rig) { r.stop(); must(0, os.Remove(r.dataFile("index.db"))); r.start() },
		"with a bad index": func(r *rig) {
			r.stop()
			must(0, os.WriteFile(r.dataFile("index.db"), []byte(strings.Repeat("junk", 9000)), 0o600))
			r.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			late := relaytest.Khatru(t)
			late.SetOnline(false)
			r := start(t, relays(relaytest.Khatru(t), late))
			r.submit(requestFor(1))
			r.await(idOf(1), "partial served,waiting")
			meanwhile(r)
			late.SetOnline(true)
			r.await(idOf(1), "complete served,served")
		})
	}
}

var setback = regexp.MustCompile(`level=WARN msg="[^"]*relay[^"]*" relay=\S+ id=`)

func TestAnAnswerThatTimeMayCureIsRetried(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		misbehave     func(*conn, *nostr.Event)
		want, message string
	}{
		"stores nothing":  {says(true, "thanks"), "partial acked", "thanks"},
		"false duplicate": {says(false, "duplicate: have it"), "pending waiting", "duplicate: have it"},
		"errs":            {says(false, "error: disk full"), "pending waiting", "error: disk full"},
		"rate-limits":     {says(false, "rate-limited: slow down"), "pending waiting", "rate-limited: slow down"},
		"hangs up":        {func(c *conn, _ *nostr.Event) { c.Drop() }, "pending waiting", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var mended atomic.Bool
			target := onEvent(t, until(&mended, c.misbehave))
			r := start(t, relays(target))
			stored := r.submit(requestFor(1))[0].Event
			eventually(t, "it is sent again", func() bool { return len(target.Received()) > 1 })
			if got := r.await(idOf(1), c.want); got.Relays[0].Message != c.message || got.Revision > 2 {
				t.Errorf("got %s", got.Bytes)
			}
			// A lost connection has a warning of its own, and may end the attempt before that can give one.
			if n := len(setback.FindAllString(r.log.String(), -1)); n > 1 || n == 0 && !r.logged("relay unreachable") {
				t.Errorf("warned %d times", n)
			}
			mended.Store(true)
			r.await(idOf(1), "complete served")
			for _, ev := range target.Received() {
				if ev.String() != stored.String() {
					t.Errorf("sent %s, not the stored event", ev)
				}
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	refuses := says(false, "blocked: not on the list")
	mute := func(*conn, *nostr.Event) {}
	for want, scripts := range map[string][]func(*conn, *nostr.Event){
		"failed all_refused refused,refused":         {refuses, refuses},
		"partial quorum_unreachable served,refused":  {nil, refuses},
		"pending quorum_unreachable waiting,refused": {mute, refuses},
		"complete served,refused,served":             {nil, refuses, nil},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			var config string
			for _, script := range scripts {
				config += relays(onEvent(t, script))
			}
			r := start(t, config)
			r.submit(requestFor(1))
			got := r.await(idOf(1), want)
			if _, err := r.Wait(t.Context(), idOf(1)); errors.Is(err, client.ErrCannotComplete) != (got.Error != nil) {
				t.Errorf("Wait returned %v", err)
			}
			if got.Relays[1].Message != "blocked: not on the list" {
				t.Errorf("got %s", got.Bytes)
			}
		})
	}
}

func TestRequireAck(t *testing.T) {
	t.Parallel()
	r := start(t, "require = 'ack'"+relays(onEvent(t, says(true, ""))))
	r.submit(requestFor(1))
	r.await(idOf(1), "complete acked")
}

func TestADuplicateCountsOnceItIsRead(t *testing.T) {
	t.Parallel()
	var target *relaytest.Relay
	target = onEvent(t, func(c *conn, ev *nostr.Event) {
		target.Store(ev)
		says(false, "duplicate: have it")(c, ev)
	})
	r := start(t, relays(target))
	r.submit(requestFor(1))
	if got := r.await(idOf(1), "complete served"); !got.Relays[0].AckedAt.IsZero() {
		t.Errorf("an OK false was recorded as an acknowledgement: %s", got.Bytes)
	}
}

func TestOneOperatorCountsOnce(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	r := start(t, "quorum = 2"+relays(honest(t))+"operator = 'Acme'"+relays(honest(t))+"operator = 'acme'"+
		relays(onEvent(t, until(&mended, says(false, "error: later")))))
	r.submit(requestFor(1))
	r.await(idOf(1), "partial served,served,waiting")
	mended.Store(true)
	r.await(idOf(1), "complete served,served,served")
}

func TestAnAnchorKeepsItsPolicy(t *testing.T) {
	t.Parallel()
	up, down := honest(t), relaytest.Khatru(t)
	down.SetOnline(false)
	r := start(t, relays(up, down))
	r.submit(requestFor(1))
	r.await(idOf(1), "partial served,waiting")
	r.stop()
	r.configure(relays(up))
	r.start()
	r.submit(requestFor(2))
	r.await(idOf(2), "complete served")
	r.await(idOf(1), "partial served,waiting")
	eventually(t, "the daemon warns", func() bool { return strings.Contains(r.log.String(), "owed to a relay that is not configured") })
}

// The backlog is more than a courier's queue holds.
func TestADeadRelayHoldsUpNothingAndCatchesUp(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	const backlog = 1200
	dead := relaytest.Khatru(t)
	dead.SetOnline(false)
	r := start(t, "quorum = 1\nnats.sync = '1m'"+relays(honest(t), dead))
	r.submitMany(0, backlog)
	for n := range backlog {
		r.await(idOf(n), "complete served,waiting")
	}
	dead.SetOnline(true)
	for n := range backlog {
		r.await(idOf(n), "complete served,served")
	}
}

func TestABacklogDoesNotHoldUpNewAnchorsOnAPacedRelay(t *testing.T) {
	t.Parallel()
	const backlog = 80
	var mended atomic.Bool
	target := onEvent(t, until(&mended, says(false, "error: later")))
	r := start(t, relays(target))
	for n := range backlog {
		r.submit(requestFor(n))
	}
	r.stop()
	mended.Store(true)
	r.configure(relays(target) + "rate = '5/s'")
	sent := len(target.Received())
	r.start()
	eventually(t, "the backlog is moving", func() bool { return len(target.Received()) > sent+2 })

	fresh := r.submit(requestFor(backlog))[0].Event
	sent = len(target.Received())
	r.await(idOf(backlog), "complete served")
	if ahead := slices.IndexFunc(target.Received(), func(ev *nostr.Event) bool { return ev.ID == fresh.ID }) - sent; ahead > backlog/4 {
		t.Errorf("%d resends went first", ahead)
	}
}

func TestAStopRecordsTheAnswersInFlight(t *testing.T) {
	t.Parallel()
	var r *rig
	stopping := make(chan *rig, 1)
	slow := onEvent(t, func(c *conn, ev *nostr.Event) {
		r := <-stopping
		eventually(t, "the daemon is stopping", func() bool { return strings.Contains(r.log.String(), "msg=stopping") })
		c.Accept(ev)
	})
	r = start(t, relays(slow))
	stopping <- r
	r.submit(requestFor(1))
	eventually(t, "the event is in flight", func() bool { return len(slow.Received()) == 1 })
	r.stop()

	r.configure(relays(honest(t))) // so that nothing can be delivered now
	r.start()
	r.await(idOf(1), "complete served")
}
