package anchord_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// misbehaviours are relays that must never count. None of them stores an event.
func misbehaviours(t *testing.T) map[string]relaytest.Script {
	t.Helper()
	hang := func(*conn) { <-t.Context().Done() }
	onBoth := func(f func(*conn)) relaytest.Script {
		return relaytest.Script{OnEvent: func(c *conn, _ *nostr.Event) { f(c) }, OnReq: func(c *conn, _ string, _ nostr.Filter) { f(c) }}
	}
	return map[string]relaytest.Script{
		"is slow":       onBoth(hang),
		"is mute":       onBoth(func(*conn) {}),
		"stops reading": {OnConnect: hang},
		"floods": onBoth(func(c *conn) {
			for c.Send("NOTICE", strings.Repeat("x", 1<<16)) { // until the daemon hangs up
			}
		}),
		"sends garbage":     onBoth(func(c *conn) { c.SendRaw(`["EVENT","abc`); c.SendRaw(`["OK",7,true]`); c.SendRaw("\x00") }),
		"sends huge frames": onBoth(func(c *conn) { c.SendRaw(strings.Repeat("x", 2<<20)) }),
		"stores nothing":    {OnEvent: says(true, "")},
		"answers for another id": {
			OnEvent: func(c *conn, _ *nostr.Event) { c.Send("OK", rootOf(0).String(), true, "") },
		},
		"serves another event under the id": {
			OnEvent: says(true, ""),
			OnReq: func(c *conn, sub string, f nostr.Filter) {
				c.SendRaw(fmt.Sprintf(`["EVENT",%q,%s]`, sub, &nostr.Event{ID: f.IDs[0], Kind: anchor.Kind}))
				c.Send("EOSE", sub)
			},
		},
		"loops on auth": {
			OnEvent: func(c *conn, ev *nostr.Event) {
				c.Send("AUTH", ev.ID)
				c.Send("OK", ev.ID, false, "auth-required: again")
			},
			OnAuth: says(true, ""),
		},
	}
}

func TestBadRelaysNeverCountAndHoldUpNoOther(t *testing.T) {
	t.Parallel()
	// More than a courier has in flight, so each bad relay's window fills.
	anchors := 120
	if underRace {
		anchors = 10
	}
	dead, good := honest(t), honest(t)
	dead.SetOnline(false)
	config := "quorum = 2\nnats.sync = '1m'" + relays(good, dead)
	heard := map[string]*relaytest.Relay{}
	for name, script := range misbehaviours(t) {
		heard[name] = relaytest.Scripted(t, script)
		config += relays(heard[name])
	}
	delete(heard, "stops reading")
	r := start(t, config)
	r.submitMany(0, anchors)
	for n := range anchors {
		eventually(t, "the good relay serves it", func() bool { return must(r.Status(t.Context(), idOf(n))).Relays[0].Status == record.Served })
	}
	for name, bad := range heard {
		eventually(t, "it reaches the relay that "+name, func() bool { return len(bad.Received()) > 0 })
	}
	records, _ := r.export()
	for _, rec := range records {
		if rec.Policy.Count(rec.Relays[1:]) > 0 || rec.Error != nil {
			t.Fatalf("got %s", rec.Bytes)
		}
	}
}
