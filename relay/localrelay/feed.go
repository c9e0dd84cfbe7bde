package localrelay

import (
	"context"
	"sync"

	"github.com/fiatjaf/khatru"
	"github.com/nbd-wtf/go-nostr"
)

// A feed sends new events to open subscriptions, in place of khatru's own.
type feed struct {
	subs sync.Map // a set of *subscription
}

type subscription struct {
	id     string
	filter nostr.Filter
	ws     *khatru.WebSocket
}

// subscribe follows the filter until ctx, a REQ's context, ends. It ignores
// the queries that khatru makes for itself.
func (f *feed) subscribe(ctx context.Context, filter nostr.Filter) {
	id, ok := subscriptionID(ctx)
	if !ok {
		return
	}
	sub := &subscription{id: id, filter: filter, ws: khatru.GetConnection(ctx)}
	f.subs.Store(sub, nil)
	context.AfterFunc(ctx, func() { f.subs.Delete(sub) })
}

// subscriptionID guards khatru's accessor, which panics outside a REQ.
func subscriptionID(ctx context.Context) (id string, ok bool) {
	defer func() { ok = recover() == nil }()
	return khatru.GetSubscriptionID(ctx), true
}

func (f *feed) broadcast(ev *nostr.Event) {
	for key := range f.subs.Range {
		if sub := key.(*subscription); sub.filter.Matches(ev) {
			// A failed write ends the connection, and with it the subscription.
			_ = sub.ws.WriteJSON(nostr.EventEnvelope{SubscriptionID: &sub.id, Event: *ev})
		}
	}
}
