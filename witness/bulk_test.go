package witness_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
)

func TestALongCheckReadsEachRelayOnceIfItCan(t *testing.T) {
	t.Parallel()
	events, _ := runs(40)
	rival, member := variant("x"), variant("y")
	rival.Scope, member.Scope = "run/7", "run/9"
	batch, line := listed(member)
	// The relay serves the last stored first, and these are the oldest.
	events = slices.Concat([]*nostr.Event{sign(rival), batch}, events)
	var targets []witness.Target
	for _, ev := range events[2:] {
		targets = append(targets, must(witness.ParseTarget(ev.ID)))
	}
	targets = slices.Repeat(targets, 25)

	forged := *events[0]
	forged.Content = "forged"
	for name, c := range map[string]struct {
		// wide answers a request for all the signer's anchors.
		wide       func(*relaytest.Conn, string, nostr.Filter)
		asksScopes bool
	}{
		"whole":   {(*relaytest.Conn).Serve, false},
		"refused": {func(c *relaytest.Conn, sub string, _ nostr.Filter) { c.Send("CLOSED", sub, "restricted: no") }, true},
		"empty":   {func(c *relaytest.Conn, sub string, _ nostr.Filter) { c.Send("EOSE", sub) }, true},
		"with a forgery in place of the rival": {func(c *relaytest.Conn, sub string, f nostr.Filter) {
			for _, ev := range events[1:] {
				if f.Matches(ev) {
					c.Send("EVENT", sub, ev)
				}
			}
			c.Send("EVENT", sub, &forged)
			c.Send("EOSE", sub)
		}, true},
	} {
		var askedScopes atomic.Bool
		q := byRoot(holding(t, relaytest.Script{OnReq: func(conn *relaytest.Conn, sub string, f nostr.Filter) {
			if f.Tags["s"] != nil {
				askedScopes.Store(true)
			}
			if len(f.Tags)+len(f.IDs) == 0 && len(f.Kinds) == 1 && f.Limit > 100 {
				c.wide(conn, sub, f)
			} else {
				conn.Serve(sub, f)
			}
		}}, events...))
		q.Claims = lists(line)
		for i, status := range histories(t, q, targets) {
			want := witness.Pass
			if i%40 == 7 || i%40 == 9 {
				want = witness.Fail
			}
			if status != want {
				t.Fatalf("%s: history is %s for target %d", name, status, i)
			}
		}
		if askedScopes.Load() != c.asksScopes {
			t.Errorf("%s: the relay was asked for scopes: %v", name, askedScopes.Load())
		}
	}
}
