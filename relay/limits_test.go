package relay_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

// patient leaves a test's outcome to the relay, and not to the machine's speed.
var patient = relay.Options{Timeout: time.Minute}

var allNotes = nostr.Filter{Kinds: []int{1}}

func count(t *testing.T, c *relay.Client, filter nostr.Filter) (found int, err error) {
	t.Helper()
	err = c.Scan(t.Context(), filter, &relay.Verifier{}, func(relay.Sighting) { found++ })
	return found, err
}

func TestWhatIsLostAfterTheHandshakeIsSentAgain(t *testing.T) {
	t.Parallel()
	for name, greeting := range map[string]func(*conn){
		"then AUTH": func(c *conn) { c.Send("AUTH", "listening") },
		"silently":  func(*conn) {},
	} {
		var lost string
		c, r := scripted(t, script{OnReq: func(c *conn, sub string, f nostr.Filter) {
			if lost == "" {
				lost = sub
				greeting(c)
			} else if sub != lost {
				c.Serve(sub, f)
			}
		}}, patient)
		r.Store(note(0))
		if p := c.Confirm(t.Context(), note(0))[0]; p.Status != relay.Served {
			t.Errorf("a read, %s: %+v", name, p)
		}
	}

	listening := false
	c, _ := scripted(t, script{OnEvent: func(c *conn, ev *nostr.Event) {
		if listening {
			c.Accept(ev)
		}
		listening = c.Send("AUTH", "listening")
	}}, patient)
	if a := c.Publish(t.Context(), note(0)); a.Class != relay.Accepted {
		t.Errorf("an event: %+v", a)
	}
}

func TestASlowAnswerIsNotEndedByThatOfItsResend(t *testing.T) {
	t.Parallel()
	var first string
	c, _ := scripted(t, script{OnReq: func(c *conn, sub string, _ nostr.Filter) {
		if first == "" {
			first = sub
			c.Send("AUTH", "listening")
			return
		}
		c.Send("EVENT", first, note(0))
		c.Send("EOSE", sub)
		c.Send("EVENT", first, note(1))
		c.Send("EOSE", first)
	}}, patient)
	if page, err := c.Query(t.Context(), allNotes); len(page.Events) != 2 || err != nil {
		t.Errorf("got %d events, %v", len(page.Events), err)
	}
}

func TestSubscriptionIDsAreReused(t *testing.T) {
	t.Parallel()
	// The relay misses each CLOSE, and so sends an event for the id's last use.
	open := map[string]nostr.Filter{}
	var reused atomic.Bool
	events := map[string]*nostr.Event{}
	var mu sync.Mutex
	c, _ := scripted(t, script{OnReq: func(c *conn, sub string, f nostr.Filter) {
		mu.Lock()
		defer mu.Unlock()
		if last, isOpen := open[sub]; isOpen {
			reused.Store(true)
			c.Send("EVENT", sub, events[last.IDs[0]])
		}
		open[sub] = f
		time.Sleep(200 * time.Millisecond)
		c.Send("EOSE", sub)
	}}, patient)
	for i := 0; !reused.Load(); i++ {
		ev := note(i)
		mu.Lock()
		events[ev.ID] = ev
		mu.Unlock()
		if p := c.Confirm(t.Context(), ev)[0]; p.Status != relay.Absent || i > 10 {
			t.Fatalf("read %d: %+v", i, p)
		}
	}
}

func TestAWedgedConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	wedgedAtFirst := func(onReq func(*conn)) script {
		var first atomic.Pointer[conn]
		return script{OnReq: func(c *conn, sub string, f nostr.Filter) {
			first.CompareAndSwap(nil, c)
			if first.Load() == c {
				onReq(c)
			} else {
				c.Serve(sub, f)
			}
		}}
	}
	c, _ := scripted(t, wedgedAtFirst(func(c *conn) { c.Send("NOTICE", "Subscription rejected: Too many subscriptions") }), patient)
	if _, err := c.Query(t.Context(), allNotes); err != nil {
		t.Errorf("with all its subscriptions taken: %v", err)
	}

	c, _ = scripted(t, wedgedAtFirst(func(*conn) {}), brief)
	lost := must(c.Connected(t.Context()))
	if _, err := c.Query(t.Context(), allNotes); err == nil {
		t.Error("a mute relay answered")
	}
	<-lost
}

func TestALimitOnAllMessagesIsWaitedOut(t *testing.T) {
	t.Parallel()
	r := relaytest.Imitate(t, "nostream", 60)
	c := dial(t, r.URL(), patient)
	// Each takes three messages, so these are well over the 240.
	for i := range 110 {
		answer := c.Publish(t.Context(), note(i))
		for answer.Class == relay.RateLimited {
			answer = c.Publish(t.Context(), note(i))
		}
		if p := c.Confirm(t.Context(), note(i))[0]; answer.Class != relay.Accepted || p.Status != relay.Served {
			t.Fatalf("event %d: %+v, %+v", i, answer, p)
		}
	}
}

func TestAScanResumesAtItsPlace(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(c *conn, sub string){
		"CLOSED":     func(c *conn, sub string) { c.Send("CLOSED", sub, "rate-limited: slow down") },
		"NOTICE":     func(c *conn, _ string) { c.Send("NOTICE", "rate limited") },
		"both":       func(c *conn, sub string) { c.Send("NOTICE", "rate-limited: no"); c.Send("EOSE", sub) },
		"hanging up": func(c *conn, _ string) { c.Drop() },
	} {
		var requests, fromTheTop atomic.Int32
		c, r := scripted(t, script{OnReq: func(c *conn, sub string, f nostr.Filter) {
			if f.Until == nil {
				fromTheTop.Add(1)
			}
			if requests.Add(1) == 3 {
				interrupt(c, sub)
				return
			}
			f.Limit = 4
			c.Serve(sub, f)
		}}, patient)
		r.Store(inSeconds(t, 2, 2, 2, 2, 2, 2)...)
		if found, err := count(t, c, allNotes); found != 12 || err != nil || fromTheTop.Load() != 1 {
			t.Errorf("after %s: found %d in %d starts, %v", name, found, fromTheTop.Load(), err)
		}
	}
}

func TestAReaderWaitsOnlyWithinItsDeadline(t *testing.T) {
	t.Parallel()
	refuses := script{OnReq: func(c *conn, sub string, _ nostr.Filter) { c.Send("CLOSED", sub, "rate-limited: no more") }}
	c, _ := scripted(t, refuses, relay.Options{Timeout: time.Minute, Patience: time.Second})
	if _, err := c.Query(t.Context(), allNotes); err == nil || !strings.Contains(err.Error(), "no more") {
		t.Errorf("at the end of its patience: %v", err)
	}
	c, _ = scripted(t, refuses, relay.Options{Timeout: time.Minute, Patience: time.Hour})
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := c.Query(ctx, allNotes); err == nil || c.Gap() != 0 {
		t.Errorf("at its deadline: %v, with a gap of %v between events", err, c.Gap())
	}
}

// wideFilter fits each of the events through another value of each list.
func wideFilter(t *testing.T, n int) (nostr.Filter, []*nostr.Event) {
	t.Helper()
	filter := nostr.Filter{Kinds: []int{1, 2, 4, 5}, Tags: nostr.TagMap{}}
	keys := []*relay.Key{key, must(relay.GenerateKey()), must(relay.GenerateKey())}
	for _, k := range keys {
		filter.Authors = append(filter.Authors, k.Public().String())
	}
	var events []*nostr.Event
	for i := range n {
		value := fmt.Sprintf("value %03d", i)
		filter.Tags["x"] = append(filter.Tags["x"], value)
		ev := &nostr.Event{Kind: filter.Kinds[i%4], CreatedAt: nostr.Timestamp(1000 + i), Tags: nostr.Tags{{"x", value}}}
		events = append(events, must(ev, keys[i%3].Sign(ev)))
	}
	return filter, events
}

func TestFiltersStayWithinCommonLimits(t *testing.T) {
	t.Parallel()
	c, r := scripted(t, script{OnReq: func(c *conn, sub string, f nostr.Filter) {
		if len(f.Kinds) > 3 || len(f.Tags["x"]) > 100 {
			t.Errorf("asked for %d kinds and %d values", len(f.Kinds), len(f.Tags["x"]))
		}
		c.Serve(sub, f)
	}}, patient)
	filter, events := wideFilter(t, 101)
	r.Store(events...)
	if found, err := count(t, c, filter); found != len(events) || err != nil {
		t.Errorf("found %d, %v", found, err)
	}
	filter.Limit = 1
	if page, err := c.Query(t.Context(), filter); err != nil || len(page.Events) != 1 || page.Events[0].Event.ID != events[100].ID {
		t.Errorf("the newest is %+v, %v", page, err)
	}
}

func TestFiltersShrinkWhenRefused(t *testing.T) {
	t.Parallel()
	closes := func(text string) func(*conn, string) {
		return func(c *conn, sub string) { c.Send("CLOSED", sub, text) }
	}
	manyValues := func(f nostr.Filter) bool { return len(f.Tags["x"])+len(f.IDs) > 10 }
	for name, tc := range map[string]struct {
		isTooLarge func(nostr.Filter) bool
		refuse     func(*conn, string)
	}{
		"values, by a notice and an EOSE": {manyValues, func(c *conn, sub string) { c.Send("NOTICE", "too many tag values"); c.Send("EOSE", sub) }},
		"values, by a notice alone":       {manyValues, func(c *conn, _ string) { c.Send("NOTICE", "filter too large") }},
		"values, in unknown words":        {manyValues, closes("error: no")},
		"kinds":                           {func(f nostr.Filter) bool { return len(f.Kinds) > 1 }, closes("ERROR: too many kinds in filter: 2")},
		"authors":                         {func(f nostr.Filter) bool { return len(f.Authors) > 1 }, closes("invalid: too many authors")},
		"limit":                           {func(f nostr.Filter) bool { return f.Limit > 200 }, closes("invalid: limit too high")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, r := scripted(t, script{OnReq: func(c *conn, sub string, f nostr.Filter) {
				if tc.isTooLarge(f) {
					tc.refuse(c, sub)
				} else {
					c.Serve(sub, f)
				}
			}}, patient)
			filter, events := wideFilter(t, 20)
			r.Store(events...)
			if found, err := count(t, c, filter); found != len(events) || err != nil {
				t.Errorf("found %d, %v", found, err)
			}
			for _, p := range c.Confirm(t.Context(), events...) {
				if p.Status != relay.Served {
					t.Fatalf("by id: %+v", p)
				}
			}
		})
	}
}

func TestEachOfManyKindsIsFollowed(t *testing.T) {
	t.Parallel()
	c := dial(t, relaytest.Imitate(t, "strfry", 1).URL(), patient)
	kinds := []int{1, 2, 4, 5}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	seen := map[int]bool{}
	publish := func() {
		for _, kind := range kinds {
			ev := &nostr.Event{Kind: kind, CreatedAt: nostr.Now()}
			c.Publish(ctx, must(ev, key.Sign(ev)))
		}
	}
	err := c.Follow(ctx, nostr.Filter{Kinds: kinds}, &relay.Verifier{}, publish, func(s relay.Sighting) {
		seen[s.Event.Kind] = true
		if len(seen) == len(kinds) {
			stop()
		}
	})
	if len(seen) != len(kinds) {
		t.Errorf("saw %v, %v", seen, err)
	}
}

func TestEachRelaysWordsForABadDateAreUnderstood(t *testing.T) {
	t.Parallel()
	for name, limitsAge := range map[string]bool{"strfry": true, "rnostr": true, "nostream": false, "nostr-rs-relay": false} {
		c := dial(t, relaytest.Imitate(t, name, 1).URL(), patient)
		ahead := &nostr.Event{Kind: 1, CreatedAt: nostr.Now() + 3600}
		if a := c.Publish(t.Context(), must(ahead, key.Sign(ahead))); a.Class != relay.Transient || relay.TooOld(a.Text) {
			t.Errorf("%s, dated ahead: %+v", name, a)
		}
		old := &nostr.Event{Kind: 1, CreatedAt: 1000}
		if a := c.Publish(t.Context(), must(old, key.Sign(old))); limitsAge && (a.Class != relay.Refused || !relay.TooOld(a.Text)) {
			t.Errorf("%s, too old: %+v", name, a)
		}
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	t.Parallel()
	behind := must(url.Parse(strings.Replace(relaytest.Scripted(t, script{}).URL(), "ws", "http", 1)))
	var refused atomic.Pointer[time.Time]
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refused.CompareAndSwap(nil, new(time.Now())) {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		if waited := time.Since(*refused.Load()); waited < 2*time.Second {
			t.Errorf("a request came after %v", waited)
		}
		httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	c := dial(t, front.URL, patient)
	if a := c.Publish(t.Context(), note(0)); a.Class != relay.Unanswered || !strings.Contains(a.Err.Error(), "429") {
		t.Errorf("got %+v", a)
	}
	_, _ = c.Info(t.Context()) // which must not be sent yet
	if _, err := c.Query(t.Context(), allNotes); err != nil {
		t.Errorf("a reader with time to wait got %v", err)
	}
}

func TestASlowRelayGetsEachEventOnce(t *testing.T) {
	t.Parallel()
	var connections atomic.Int32
	// The first window takes the relay longer than the timeout, and so does a ping.
	c, r := scripted(t, script{
		OnConnect: func(*conn) { connections.Add(1) },
		OnEvent:   func(c *conn, ev *nostr.Event) { time.Sleep(200 * time.Millisecond); c.Accept(ev) },
	}, relay.Options{Timeout: 3 * time.Second, PingInterval: 100 * time.Millisecond})
	const events = 24
	first := c.Window()
	var wg sync.WaitGroup
	for i := range events {
		wg.Go(func() {
			if a := c.Publish(t.Context(), note(i)); a.Class != relay.Accepted {
				t.Errorf("event %d: %+v", i, a)
			}
		})
	}
	wg.Wait()
	if len(r.Received()) != events || connections.Load() != 1 || c.Window() >= first {
		t.Errorf("%d sends on %d connections, and the window is %d", len(r.Received()), connections.Load(), c.Window())
	}
}

func TestAWithdrawnEventLeavesTheQueueUnsent(t *testing.T) {
	t.Parallel()
	c, r := scripted(t, script{}, relay.Options{Gap: time.Hour})
	c.Publish(t.Context(), note(0))
	wanted, withdraw := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer withdraw()
	var wg sync.WaitGroup
	for i := range 30 {
		wg.Go(func() { c.PublishWhile(t.Context(), wanted, note(1+i)) })
	}
	wg.Wait()
	if len(r.Received()) != 1 || c.Window() > 2 {
		t.Errorf("%d were sent, and the window is %d", len(r.Received()), c.Window())
	}
}
