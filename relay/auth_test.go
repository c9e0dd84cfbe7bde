package relay_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip42"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

func TestAuthenticatesOnceForWritesAndReads(t *testing.T) {
	for _, first := range []string{"write", "read"} {
		var auths atomic.Int32
		var url atomic.Value
		r := relaytest.Scripted(t, script{
			OnEvent: func(c *conn, ev *nostr.Event) {
				if auths.Load() > 0 {
					c.Accept(ev)
					return
				}
				c.Send("OK", ev.ID, false, "auth-required: who is it")
				c.Send("AUTH", "riddle") // after the refusal, the harder order
			},
			OnReq: func(c *conn, sub string, f nostr.Filter) {
				if auths.Load() > 0 {
					c.Serve(sub, f)
					return
				}
				c.Send("AUTH", "riddle")
				c.Send("CLOSED", sub, "ERROR: auth-required: who is it")
			},
			OnAuth: func(c *conn, ev *nostr.Event) {
				author, ok := nip42.ValidateAuthEvent(ev, "riddle", url.Load().(string))
				if ok && author == key.Public().String() {
					auths.Add(1)
				}
				c.Send("OK", ev.ID, ok, "")
			},
		})
		url.Store(r.URL())
		c := dial(t, r.URL(), relay.Options{Key: key})
		var wg sync.WaitGroup
		for i := range 10 {
			wg.Go(func() {
				if first == "write" {
					if a := c.Publish(t.Context(), note(i)); a.Class != relay.Accepted {
						t.Errorf("write: %+v", a)
					}
				} else if p := c.Confirm(t.Context(), note(i))[0]; p.Status != relay.Absent {
					t.Errorf("read: %+v", p)
				}
			})
		}
		wg.Wait()
		if auths.Load() != 1 {
			t.Errorf("%s: authenticated %d times", first, auths.Load())
		}
	}
}

func TestAuthenticationDoesNotLoop(t *testing.T) {
	for name, tc := range map[string]struct {
		ok    bool
		text  string
		want  relay.Class
		sends int
	}{
		"accepted, then demanded again": {true, "", relay.Transient, 2},
		"refused":                       {false, "restricted: not a member", relay.Refused, 1},
		"this AUTH is at fault":         {false, "invalid: created_at is too far off", relay.Transient, 1},
		"failed for now":                {false, "error: try later", relay.Transient, 1},
	} {
		c, r := scripted(t, script{
			OnEvent: func(c *conn, ev *nostr.Event) {
				c.Send("AUTH", "riddle")
				c.Send("OK", ev.ID, false, "auth-required: again")
			},
			OnAuth: func(c *conn, ev *nostr.Event) { c.Send("OK", ev.ID, tc.ok, tc.text) },
		}, relay.Options{Key: key})
		if a := c.Publish(t.Context(), note(0)); a.Class != tc.want || a.Text != "auth-required: again" || len(r.Received()) != tc.sends {
			t.Errorf("%s: got %+v after %d sends", name, a, len(r.Received()))
		}
	}
}

func TestAReplacedChallengeIsNoRefusal(t *testing.T) {
	var known atomic.Bool
	c, _ := scripted(t, script{
		OnConnect: func(c *conn) { c.Send("AUTH", "first") },
		OnEvent:   func(c *conn, ev *nostr.Event) { c.Send("OK", ev.ID, known.Load(), "auth-required: who is it") },
		OnAuth: func(c *conn, ev *nostr.Event) {
			known.Store(ev.Tags.FindWithValue("challenge", "second") != nil)
			c.Send("AUTH", "second")
			c.Send("OK", ev.ID, known.Load(), "restricted: wrong challenge")
		},
	}, relay.Options{Key: key})
	for _, want := range []relay.Class{relay.Transient, relay.Accepted} {
		if a := c.Publish(t.Context(), note(0)); a.Class != want {
			t.Errorf("got %+v, want %s", a, want)
		}
	}
}
