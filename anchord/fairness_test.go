package anchord_test

import (
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// sentBefore counts the events that a relay got from the given one on, until it got ev.
func sentBefore(target *relaytest.Relay, from int, ev *nostr.Event) int {
	return slices.IndexFunc(target.Received()[from:], func(got *nostr.Event) bool { return got.ID == ev.ID })
}

func TestSourcesTakeTurns(t *testing.T) {
	t.Parallel()
	const backlog, aFew = 400, 8

	t.Run("among new anchors", func(t *testing.T) {
		t.Parallel()
		target := honest(t)
		r := start(t, relays(target)+"rate = '10/s'")
		r.submit(requestsFor(0, backlog))
		other := must(r.SubmitJSON(t.Context(), "other", []byte(requestFor(0))))[0]
		sent := len(target.Received())
		r.await(other.AnchorID, "complete served")
		if ahead := sentBefore(target, 0, other.Event) - sent; ahead > aFew {
			t.Errorf("%d events of the other source went first", ahead)
		}
	})

	t.Run("among those that a relay missed", func(t *testing.T) {
		t.Parallel()
		target := honest(t)
		target.SetOnline(false)
		r := start(t, relays(target)+"rate = '10/s'")
		r.submit(requestsFor(0, backlog))
		other := must(r.SubmitJSON(t.Context(), "other", []byte(requestFor(0))))[0]
		target.SetOnline(true)
		r.await(other.AnchorID, "complete served")
		if ahead := sentBefore(target, 0, other.Event); ahead > aFew {
			t.Errorf("%d events of the other source went first", ahead)
		}
	})
}

func TestNoCancellationWaitsForAnother(t *testing.T) {
	t.Parallel()
	const anchors = 60
	mute := relaytest.Scripted(t, relaytest.Script{OnEvent: func(*conn, *nostr.Event) {}, OnReq: func(*conn, string, nostr.Filter) {}})
	r := start(t, relays(mute))
	r.submit(requestsFor(0, anchors))
	var calls sync.WaitGroup
	for n := range anchors {
		calls.Go(func() { must(r.Cancel(t.Context(), idOf(n), "")) })
	}
	calls.Wait()

	// Each waits three seconds for the mute relay, so all begin before the first ends.
	records, _ := r.export()
	stopped := map[anchor.ID]bool{}
	for _, rec := range records {
		if rec.State == record.Cancelled && len(stopped) < anchors {
			t.Fatalf("one had ended when only %d had begun", len(stopped))
		}
		if rec.State == record.Cancelling {
			stopped[rec.AnchorID] = true
		}
	}
}

func TestADaemonThatCannotReadTheJournalStopsSending(t *testing.T) {
	t.Parallel()
	const anchors = 60
	s := external(t, nil)
	link := &saboteur{match: regexp.MustCompile("nothing that is sent")}
	link.listen(t, s.Addr().String())
	var received atomic.Int32
	paced := onEvent(t, func(c *conn, ev *nostr.Event) {
		if received.Add(1) == 2 {
			link.severed.Store(true)
		}
		c.Accept(ev)
	})
	r := newRig(t, "nats.url = '"+link.url+"'\n"+relays(paced)+"rate = '2/s'")
	r.dialURL = s.ClientURL()
	r.start()
	r.submit(requestsFor(0, anchors))
	eventually(t, "it stops", func() bool { return r.logged("the journal cannot be read, so nothing is sent") })
	sent := len(paced.Received())
	if sent == anchors {
		t.Fatal("it sent everything first")
	}

	// This takes two seconds, in which the pace would allow four events.
	r.shows("/readyz", "not ready")
	r.shows("/healthz", "alive")
	if now := len(paced.Received()); now > sent+1 {
		t.Errorf("it sent %d more", now-sent)
	}
	link.severed.Store(false)
	eventually(t, "it goes on", func() bool { return len(paced.Received()) > sent+2 })
}
