package relay_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
)

func TestAbsentIsToldFromCouldNotAsk(t *testing.T) {
	want := note(0)
	serve := func(edit func(*nostr.Event)) func(*conn, string, nostr.Filter) {
		return func(c *conn, sub string, _ nostr.Filter) {
			ev := *want
			edit(&ev)
			c.Send("EVENT", sub, ev)
			c.Send("EOSE", sub)
		}
	}
	for name, tc := range map[string]struct {
		onReq func(*conn, string, nostr.Filter)
		opts  relay.Options
		want  relay.Status
	}{
		"served": {onReq: serve(func(*nostr.Event) {}), want: relay.Served},
		"served with an extra member": {onReq: func(c *conn, sub string, _ nostr.Filter) {
			c.SendRaw(`["EVENT","` + sub + `",{"seen":1,` + want.String()[1:] + `]`)
			c.Send("EOSE", sub)
		}, want: relay.Served},
		"served, then dropped": {onReq: func(c *conn, sub string, _ nostr.Filter) { c.Send("EVENT", sub, want); c.Drop() }, want: relay.Served},
		"empty":                {want: relay.Absent},
		"changed content":      {onReq: serve(func(ev *nostr.Event) { ev.Content = "other" }), want: relay.Invalid},
		"another's signature":  {onReq: serve(func(ev *nostr.Event) { ev.Sig = note(1).Sig }), want: relay.Invalid},
		"upper-case signature": {onReq: serve(func(ev *nostr.Event) { ev.Sig = strings.ToUpper(ev.Sig) }), want: relay.Invalid},
		"relabelled":           {onReq: serve(func(ev *nostr.Event) { *ev = *note(1); ev.ID = want.ID }), want: relay.Invalid},
		"outside the filter":   {onReq: serve(func(ev *nostr.Event) { *ev = *note(1) }), want: relay.Invalid},
		"mute":                 {onReq: func(*conn, string, nostr.Filter) {}, opts: brief, want: relay.Unknown},
		"another's EOSE":       {onReq: func(c *conn, _ string, _ nostr.Filter) { c.Send("EOSE", "other") }, opts: brief, want: relay.Unknown},
		"closed":               {onReq: func(c *conn, sub string, _ nostr.Filter) { c.Send("CLOSED", sub, "error: no") }, want: relay.Unknown},
		"dropped":              {onReq: func(c *conn, _ string, _ nostr.Filter) { c.Drop() }, want: relay.Unknown},
		"failed query, then EOSE": {onReq: func(c *conn, sub string, _ nostr.Filter) {
			c.Send("NOTICE", "database is locked")
			c.Send("EOSE", sub)
		}, want: relay.Unknown},
		"endless": {onReq: func(c *conn, sub string, _ nostr.Filter) {
			other := note(1)
			for open := true; open; {
				open = c.Send("EVENT", sub, other)
			}
		}, want: relay.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, _ := scripted(t, script{OnReq: tc.onReq}, tc.opts)
			if p := c.Confirm(t.Context(), want)[0]; p.Status != tc.want {
				t.Errorf("Confirm: %+v, want %s", p, tc.want)
			}

			c, _ = scripted(t, script{OnReq: tc.onReq}, tc.opts)
			page, err := c.Query(t.Context(), nostr.Filter{IDs: []string{want.ID}, Limit: 1})
			got := relay.Absent
			switch {
			case len(page.Events) > 0:
				got = relay.Served
			case err != nil:
				got = relay.Unknown
			case page.Invalid != nil:
				got = relay.Invalid
			}
			if got != tc.want {
				t.Errorf("Query: %+v, %v, want %s", page, err, tc.want)
			}
		})
	}
}

func TestAGreetingDoesNotSpoilARead(t *testing.T) {
	var greeted atomic.Bool
	c, _ := scripted(t, script{OnReq: func(c *conn, sub string, f nostr.Filter) {
		if !greeted.Swap(true) {
			c.Send("NOTICE", "welcome")
		}
		c.Serve(sub, f)
	}}, relay.Options{})
	if p := c.Confirm(t.Context(), note(0))[0]; p.Status != relay.Absent {
		t.Errorf("got %+v", p)
	}
}

func TestConfirmSurvivesASilentCap(t *testing.T) {
	c, r := scripted(t, script{OnReq: func(c *conn, sub string, f nostr.Filter) {
		f.Limit = 2
		c.Serve(sub, f)
	}}, relay.Options{})
	events := []*nostr.Event{note(0), note(1), note(2), note(3), note(4)}
	r.Store(events...)
	for i, p := range c.Confirm(t.Context(), events...) {
		if p.Status != relay.Served {
			t.Errorf("event %d: %+v", i, p)
		}
	}
}

func TestReadsAreLimitedAndClosed(t *testing.T) {
	limits, closed := make(chan int, 1), make(chan string, 1)
	c, _ := scripted(t, script{
		Info:    `{"name":"strict","limitation":{"max_limit":7,"payment_required":true}}`,
		OnReq:   func(c *conn, sub string, f nostr.Filter) { limits <- f.Limit; c.Send("EOSE", sub) },
		OnClose: func(_ *conn, sub string) { closed <- sub },
	}, relay.Options{})
	if info := must(c.Info(t.Context())); info.Name != "strict" || !info.Limits.PaymentRequired {
		t.Errorf("got %+v", info)
	}
	// The client learns the limit beside the connection, in its own time.
	for limit := 0; limit != 7; <-closed {
		must(c.Query(t.Context(), nostr.Filter{Kinds: []int{1}}))
		if limit = <-limits; limit != 7 && limit != relay.MaxLimit {
			t.Fatalf("asked for %d events", limit)
		}
	}
}

func TestInfoRefusesErrorsAndHugeDocuments(t *testing.T) {
	for info, want := range map[string]string{"": "HTTP status 404", `{"name":"` + strings.Repeat("x", 1<<20) + `"}`: "at most"} {
		c, _ := scripted(t, script{Info: info}, relay.Options{})
		if _, err := c.Info(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
