package relay_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

func TestPublishAndConfirmOnKhatru(t *testing.T) {
	c := dial(t, relaytest.Khatru(t).URL(), relay.Options{})
	events := make([]*nostr.Event, 130)
	var wg sync.WaitGroup
	for i := range events {
		events[i] = note(i)
		wg.Go(func() {
			if a := c.Publish(t.Context(), events[i]); a.Class != relay.Accepted {
				t.Errorf("event %d: %+v", i, a)
			}
		})
	}
	wg.Wait()
	for i, p := range c.Confirm(t.Context(), append(events, note(-1))...) {
		want := relay.Served
		if i == len(events) {
			want = relay.Absent
		}
		if p.Status != want {
			t.Errorf("event %d: %+v, want %s", i, p, want)
		}
	}
}

func TestAnswersAreClassedAndKept(t *testing.T) {
	for _, tc := range []struct {
		ok   bool
		text string
		want relay.Class
	}{
		{true, "", relay.Accepted},
		{true, "duplicate: have this event", relay.Accepted},
		{true, "blocked: but true all the same", relay.Accepted},
		{false, "duplicate: have it", relay.Duplicate},
		{false, "rate-limited: slow down, please", relay.RateLimited},
		{false, "ERROR: rate-limited: too fast", relay.RateLimited},
		{false, "blocked: rate-limited: plugin", relay.RateLimited},
		{false, "error: disk full", relay.Transient},
		{false, "Write error: MDB_MAP_FULL", relay.Transient},
		{false, "", relay.Transient},
		{false, "blocked", relay.Transient},
		{false, "whatever: new prefix", relay.Transient},
		{false, "invalid: created_at too late", relay.Transient},
		{false, "blocked: event too much in the future", relay.Transient},
		{false, "rejected: created_at is more than 900 seconds in the future", relay.Transient},
		{false, "invalid: The event created_at field is out of the acceptable range (+1800sec) for this relay.", relay.Transient},
		{false, "invalid: event creation date must be older than 1798277400", relay.Transient},
		{false, "invalid: event creation date must be newer than 1703668500", relay.Refused},
		{false, "error: rate limit exceeded", relay.RateLimited},
		{false, "blocked: slow down", relay.RateLimited},
		{false, "invalid: created_at too early", relay.Refused},
		{false, "invalid: bad signature", relay.Refused},
		{false, "blocked: not on the list", relay.Refused},
		{false, "blocked: banned from future posting", relay.Refused},
		{false, "restricted: pay first", relay.Refused},
		{false, "pow: difficulty 3 is less than 20", relay.Refused},
		{false, "mute: no one was listening", relay.Refused},
		{false, "unsupported: kind", relay.Refused},
		{false, "deleted: user requested deletion", relay.Refused},
		{false, "replaced: have newer event", relay.Refused},
		{false, "rejected: content is longer than 1 bytes", relay.Refused},
		{false, "auth-required: and we have no key", relay.Refused},
	} {
		c, _ := scripted(t, script{OnEvent: func(c *conn, ev *nostr.Event) { c.Send("OK", ev.ID, tc.ok, tc.text) }}, relay.Options{})
		if a := c.Publish(t.Context(), note(0)); a.Class != tc.want || a.Text != tc.text || a.At.IsZero() {
			t.Errorf("OK %v %q gave %+v, want %s", tc.ok, tc.text, a, tc.want)
		}
	}
}

func TestSilenceIsNeverAnAnswer(t *testing.T) {
	for name, tc := range map[string]struct {
		onEvent func(*conn, *nostr.Event)
		opts    relay.Options
		cause   string
	}{
		"mute":         {func(*conn, *nostr.Event) {}, brief, "did not answer in time"},
		"wrong id":     {func(c *conn, _ *nostr.Event) { c.Send("OK", note(9).ID, true, "") }, brief, "did not answer in time"},
		"truncated OK": {func(c *conn, ev *nostr.Event) { c.SendRaw(`["OK","` + ev.ID + `",true`) }, brief, "did not answer in time"},
		"quoted true":  {func(c *conn, ev *nostr.Event) { c.Send("OK", ev.ID, "true", "") }, brief, "did not answer in time"},
		"notice only":  {func(c *conn, _ *nostr.Event) { c.Send("NOTICE", "too large") }, brief, "did not answer in time"},
		"disconnect":   {func(c *conn, _ *nostr.Event) { c.Drop() }, relay.Options{}, "connection lost"},
		"huge frame":   {func(c *conn, ev *nostr.Event) { c.Send("OK", ev.ID, true, strings.Repeat("x", 2<<20)) }, relay.Options{}, "too big"},
		"flood": {func(c *conn, _ *nostr.Event) {
			for c.Send("EVENT", "nobody", strings.Repeat("x", 100<<10)) {
			}
		}, relay.Options{}, "floods"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, _ := scripted(t, script{OnEvent: tc.onEvent}, tc.opts)
			if a := c.Publish(t.Context(), note(0)); a.Class != relay.Unanswered || !strings.Contains(a.Err.Error(), tc.cause) {
				t.Errorf("got %+v, want no answer because %q", a, tc.cause)
			}
		})
	}
}

func TestAnswerSurvivesWhatSurroundsIt(t *testing.T) {
	c, _ := scripted(t, script{OnEvent: func(c *conn, ev *nostr.Event) {
		for _, junk := range []string{`["EVENT","abc`, `[]`, `{}`, `["OK"]`, `["EVENT","1"]`, `["EOSE",1]`, "\xff", `[null,null,null]`} {
			c.SendRaw(junk)
		}
		c.Send("OK", ev.ID, true)
		c.Drop()
	}}, relay.Options{})
	if a := c.Publish(t.Context(), note(0)); a.Class != relay.Accepted {
		t.Errorf("got %+v", a)
	}
}

func TestLongTextIsCutAtACharacter(t *testing.T) {
	c, _ := scripted(t, script{OnEvent: func(c *conn, ev *nostr.Event) {
		c.Send("OK", ev.ID, true, "x"+strings.Repeat("é", 1000))
	}}, relay.Options{})
	if a := c.Publish(t.Context(), note(0)); a.Text != "x"+strings.Repeat("é", 255) {
		t.Errorf("got %q", a.Text)
	}
}

// The relay answers only once it holds all the events, and in reverse.
func TestManyInFlightOnOneConnection(t *testing.T) {
	const n = 20
	var held []*nostr.Event
	var connections atomic.Int32
	c, _ := scripted(t, script{
		OnConnect: func(*conn) { connections.Add(1) },
		OnEvent: func(c *conn, ev *nostr.Event) {
			if held = append([]*nostr.Event{ev}, held...); len(held) == n {
				for _, ev := range held {
					c.Send("OK", ev.ID, true, ev.Content)
				}
			}
		},
	}, relay.Options{})
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			ev := note(i / 2) // each id has two callers
			if a := c.Publish(t.Context(), ev); a.Text != ev.Content {
				t.Errorf("event %d got %+v", i, a)
			}
		})
	}
	wg.Wait()
	if connections.Load() != 1 {
		t.Errorf("%d connections", connections.Load())
	}
}

func TestComplaintsSlowTheWholeRelay(t *testing.T) {
	for name, onEvent := range map[string]func(*conn, *nostr.Event){
		"OK": func(c *conn, ev *nostr.Event) { c.Send("OK", ev.ID, false, "rate-limited: slow down") },
		"NOTICE": func(c *conn, ev *nostr.Event) {
			c.Send("NOTICE", "Rate limited")
			c.Send("OK", ev.ID, false, "error: no")
		},
	} {
		c, _ := scripted(t, script{OnEvent: onEvent}, relay.Options{})
		if c.Publish(t.Context(), note(0)); c.Gap() == 0 {
			t.Errorf("a complaint by %s imposed no gap", name)
		}
	}
}
