package delivery

import (
	"slices"
	"testing"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func TestLanesTakeTurns(t *testing.T) {
	q := newFairQueue()
	for i, l := range []lane{{"a", newAnchors}, {"a", newAnchors}, {"a", newAnchors}, {"a", resends}, {"b", newAnchors}, {"b", newAnchors}} {
		q.push(l, &attempt{key: journal.Key{ID: anchor.ID{byte(i)}}})
	}
	var order []byte
	for a := q.pop(); a != nil; a = q.pop() {
		order = append(order, a.key.ID[0])
	}
	if want := []byte{0, 3, 4, 1, 5, 2}; !slices.Equal(order, want) || q.len() != 0 {
		t.Errorf("got %v, want %v", order, want)
	}
}

func TestTheWatchdogSeesWorkThatNoRelayHoldsUp(t *testing.T) {
	w := &relayWorker{queue: newFairQueue(), wake: pause.NewSignal(), attempts: map[anchor.ID]*attempt{}}
	w.setSession(t.Context())
	expect := func(when string, wantSteps uint64, wantWaiting bool) {
		t.Helper()
		if steps, waiting, _ := w.progress(t.Context()); steps != wantSteps || waiting != wantWaiting {
			t.Errorf("%s: got %d steps, and waiting is %t", when, steps, waiting)
		}
	}
	expect("idle", 0, false)
	w.resend(journal.Key{Source: "a"})
	expect("queued, and not dispatched", 0, true)
	a := w.queue.pop()
	answered := a.waitOnRelay()
	expect("waiting for the relay", 0, false)
	answered()
	expect("waiting for the recorder", 1, true)
	w.finish(a)
	expect("finished", 2, false)
}
