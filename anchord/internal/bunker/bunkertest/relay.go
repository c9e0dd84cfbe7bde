package bunkertest

import (
	"sync"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

// Relay starts one that passes events on and stores none. Like khatru, it says so when
// nobody listens. khatru itself does that with a data race, which would fail tests.
func Relay(t testing.TB) *relaytest.Relay {
	t.Helper()
	type subscription struct {
		conn *relaytest.Conn
		id   string
	}
	var filters sync.Map // by subscription
	return relaytest.Scripted(t, relaytest.Script{
		OnReq: func(c *relaytest.Conn, id string, filter nostr.Filter) {
			filters.Store(subscription{c, id}, filter)
			c.Send("EOSE", id)
		},
		OnClose: func(c *relaytest.Conn, id string) { filters.Delete(subscription{c, id}) },
		OnEvent: func(c *relaytest.Conn, ev *nostr.Event) {
			heard := false
			for key, filter := range filters.Range {
				if sub := key.(subscription); filter.(nostr.Filter).Matches(ev) && sub.conn.Send("EVENT", sub.id, ev) {
					heard = true
				}
			}
			if heard {
				c.Send("OK", ev.ID, true, "")
			} else {
				c.Send("OK", ev.ID, false, "mute: no one was listening for this")
			}
		},
	})
}
