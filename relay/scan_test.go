package relay_test

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

// cappedRelay holds the events and returns the newest, never more than limit.
func cappedRelay(t *testing.T, limit int, events []*nostr.Event) *relay.Client {
	t.Helper()
	r := relaytest.Scripted(t, relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
		f.Limit = min(f.Limit, limit)
		c.Serve(sub, f)
	}})
	r.Store(events...)
	url, err := relay.ParseURL(r.URL())
	if err != nil {
		t.Fatal(err)
	}
	c := relay.NewClient(url, relay.Options{Timeout: time.Minute})
	t.Cleanup(c.Close)
	return c
}

// inSeconds signs so many events in each of some seconds, oldest first.
func inSeconds(t *testing.T, counts ...int) (events []*nostr.Event) {
	t.Helper()
	key, err := relay.GenerateKey()
	for second, count := range counts {
		for i := 0; i < count && err == nil; i++ {
			ev := &nostr.Event{Kind: 1, CreatedAt: nostr.Timestamp(1000 + second), Content: strconv.Itoa(i)}
			events, err = append(events, ev), key.Sign(ev)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func TestScanFindsAllOrSaysThatItMayNotHave(t *testing.T) {
	for _, c := range []struct {
		cap      int
		seconds  []int
		complete bool
	}{
		{500, nil, true},
		{500, []int{1}, true},
		{500, []int{35}, true},
		{10, []int{7, 7, 7, 7, 7}, true},
		{3, []int{1, 2, 1, 2, 2, 1}, true},
		{100, []int{60, 60, 60}, true},
		{1000, []int{2, 510, 2}, true},
		{10, []int{2, 35, 2}, false},
		{10, []int{35, 2}, false},
		{100, []int{120}, false},
	} {
		events, found := inSeconds(t, c.seconds...), 0
		err := cappedRelay(t, c.cap, events).Scan(t.Context(), nostr.Filter{Kinds: []int{1}}, &relay.Verifier{}, func(relay.Sighting) { found++ })
		if c.complete && (err != nil || found != len(events)) || !c.complete && !errors.Is(err, relay.ErrCrowded) {
			t.Errorf("%v under a cap of %d: found %d of %d, %v", c.seconds, c.cap, found, len(events), err)
		}
	}
}

func TestScanDoesNotTrustACopyOfAKnownID(t *testing.T) {
	good, verifier := inSeconds(t, 1)[0], &relay.Verifier{}
	forged := *good
	forged.Content = "changed"
	for i, held := range []*nostr.Event{&forged, good, &forged} {
		found := 0
		err := cappedRelay(t, 10, []*nostr.Event{held}).Scan(t.Context(), nostr.Filter{}, verifier, func(relay.Sighting) { found++ })
		if found != i%2 || errors.Is(err, relay.ErrBadEvent) != (found == 0) {
			t.Errorf("relay %d: found %d, %v", i, found, err)
		}
	}
}
