package relay_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

func TestAnExactCountSettlesACrowdedSecond(t *testing.T) {
	t.Parallel()
	earlier := &nostr.Event{Kind: 1, CreatedAt: 1_700_000_000, Tags: nostr.Tags{}}
	tagged := append([]*nostr.Event{must(earlier, key.Sign(earlier))}, crowd(100, 1, sharded)...)
	// The relay serves the last stored first, so no page shows this one.
	withHidden := slices.Concat(tagged[:1], crowd(1, 1, untagged), tagged[1:])
	type reply = map[string]any
	var asked atomic.Int32
	for name, c := range map[string]struct {
		events []*nostr.Event
		reply  func(fitting int) reply
		want   error
	}{
		"exact":           {tagged, func(n int) reply { return reply{"count": n} }, nil},
		"with one hidden": {withHidden, func(n int) reply { return reply{"count": n} }, relay.ErrSharded},
		"capped":          {withHidden, func(n int) reply { return reply{"count": min(n, 100)} }, relay.ErrSharded},
		"approximate":     {tagged, func(n int) reply { return reply{"count": n, "approximate": true} }, relay.ErrSharded},
		"malformed":       {tagged, func(int) reply { return reply{"count": "many"} }, relay.ErrSharded},
		"from before the last came": {withHidden, func(n int) reply {
			if asked.Add(1) == 1 {
				n--
			}
			return reply{"count": n}
		}, relay.ErrSharded},
	} {
		r := relaytest.Scripted(t, relaytest.Script{
			Info:  `{"supported_nips": [45]}`,
			OnReq: func(conn *relaytest.Conn, sub string, f nostr.Filter) { f.Limit = 30; conn.Serve(sub, f) },
			OnCount: func(conn *relaytest.Conn, sub string, f nostr.Filter) {
				others := slices.DeleteFunc(slices.Clone(c.events), f.Matches)
				conn.Send("COUNT", sub, c.reply(len(c.events)-len(others)))
			},
		})
		r.Store(c.events...)
		client := relay.NewClient(must(relay.ParseURL(r.URL())), relay.Options{Timeout: time.Minute})
		t.Cleanup(client.Close)
		found, err := count(t, client, nostr.Filter{Kinds: []int{1}})
		if !errors.Is(err, c.want) || found != len(tagged) {
			t.Errorf("%s: found %d of %d, %v", name, found, len(tagged), err)
		}
	}
}
