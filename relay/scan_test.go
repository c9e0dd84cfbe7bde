package relay_test

import (
	"errors"
	"strconv"
	"strings"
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
		{500, []int{19}, true},
		{10, []int{7, 7, 7, 7, 7}, true},
		{3, []int{1, 2, 1, 2, 2, 1}, true},
		{100, []int{60, 60, 60}, true},
		{1000, []int{2, 510, 2}, true},
		{10, []int{2, 35, 2}, false},
		{10, []int{35, 2}, false},
		{100, []int{120}, false},
		{50, []int{60}, false},
		{513, []int{1, 520}, false},
		{37, []int{60}, false},
		{768, []int{800}, false},
		{500, []int{50, 1}, true},
	} {
		events, found := inSeconds(t, c.seconds...), 0
		err := cappedRelay(t, c.cap, events).Scan(t.Context(), nostr.Filter{Kinds: []int{1}}, &relay.Verifier{}, func(relay.Sighting) { found++ })
		if c.complete && (err != nil || found != len(events)) || !c.complete && !errors.Is(err, relay.ErrCrowded) {
			t.Errorf("%v under a cap of %d: found %d of %d, %v", c.seconds, c.cap, found, len(events), err)
		}
	}
}

func TestAStatedLimitTellsACapFromTheTrueCount(t *testing.T) {
	for info, want := range map[string]error{
		"":                                   relay.ErrCrowded,
		`{"limitation": {"max_limit": 30}}`:  relay.ErrCrowded,
		`{"limitation": {"max_limit": 500}}`: nil,
	} {
		c, r := scripted(t, script{Info: info}, relay.Options{})
		r.Store(inSeconds(t, 30)...)
		err := c.Scan(t.Context(), nostr.Filter{Kinds: []int{1}}, &relay.Verifier{}, func(relay.Sighting) {})
		if !errors.Is(err, want) {
			t.Errorf("with the document %q: %v", info, err)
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

func TestACapOfAnySizeShowsAgainstTheAuthorsOtherEvents(t *testing.T) {
	for _, c := range []struct {
		cap, inTheSecond int
		want             error
	}{{37, 40, relay.ErrCrowded}, {3, 4, relay.ErrCrowded}, {500, 40, nil}} {
		// The filter leaves out an older event, and then a newer one.
		for _, seconds := range [][]int{{1, c.inTheSecond, 0}, {0, c.inTheSecond, 1}} {
			events := inSeconds(t, seconds...)
			crowded := new(nostr.Timestamp(1001))
			filter := nostr.Filter{Kinds: []int{1}, Authors: []string{events[0].PubKey}, Since: crowded, Until: crowded}
			err := cappedRelay(t, c.cap, events).Scan(t.Context(), filter, &relay.Verifier{}, func(relay.Sighting) {})
			if !errors.Is(err, c.want) {
				t.Errorf("%v under a cap of %d: %v", seconds, c.cap, err)
			}
		}
	}
}

func TestScanReadsOnPastEventsDatedZero(t *testing.T) {
	key := must(relay.GenerateKey())
	for _, c := range []struct {
		atZero int
		want   error
	}{{4, nil}, {12, relay.ErrCrowded}} {
		var events []*nostr.Event
		for i := range c.atZero + 8 {
			ev := &nostr.Event{Kind: 1, Content: strconv.Itoa(i)}
			if i >= c.atZero {
				ev.CreatedAt = nostr.Timestamp(1000 + i)
			}
			events = append(events, must(ev, key.Sign(ev)))
		}
		found := 0
		err := cappedRelay(t, 10, events).Scan(t.Context(), nostr.Filter{Kinds: []int{1}}, &relay.Verifier{}, func(relay.Sighting) { found++ })
		if !errors.Is(err, c.want) || err == nil && found != len(events) {
			t.Errorf("with %d dated zero: found %d of %d, %v", c.atZero, found, len(events), err)
		}
	}
}

func TestAHugeEventSpoilsOnlyItsOwnAnswer(t *testing.T) {
	small := inSeconds(t, 1)[0]
	huge := &nostr.Event{Kind: 2, CreatedAt: 1000, Content: strings.Repeat("x", 2<<20)}
	c := cappedRelay(t, 10, []*nostr.Event{small, huge})
	lost := must(c.Connected(t.Context()))
	found := 0
	err := c.Scan(t.Context(), nostr.Filter{Kinds: []int{1, 2}}, &relay.Verifier{}, func(relay.Sighting) { found++ })
	if found != 1 || !errors.Is(err, relay.ErrBadEvent) || !strings.Contains(err.Error(), "larger than the limit") {
		t.Errorf("found %d, %v", found, err)
	}
	select {
	case <-lost:
		t.Error("the connection was lost")
	default:
	}
}

func TestARateLimitedReadIsSentAgain(t *testing.T) {
	refuse := true
	c, r := scripted(t, script{OnReq: func(c *conn, sub string, f nostr.Filter) {
		if refuse {
			c.Send("CLOSED", sub, "rate-limited: slow down")
		} else {
			c.Serve(sub, f)
		}
		refuse = !refuse
	}}, relay.Options{})
	r.Store(inSeconds(t, 1)...)
	found := 0
	err := c.Scan(t.Context(), nostr.Filter{Kinds: []int{1}}, &relay.Verifier{}, func(relay.Sighting) { found++ })
	if found != 1 || err != nil {
		t.Errorf("found %d, %v", found, err)
	}
}
