package gather

import (
	"context"
	"errors"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

// A history is every anchor that one relay holds of some keys.
type history struct {
	keys map[string]bool
	result
}

var errLongHistory = errors.New("the keys have too many anchors to keep")

// ReadHistories reads all the keys' anchors from each relay, so that later queries for
// them need no request. That pays when there are many: some relays answer each filter
// for a scope or a root by going through all that its author has signed.
//
// A relay that has more than limit, or cannot be read to the end, is asked query by
// query as before. It must return before any call of [Gatherer.Gather].
func (g *Gatherer) ReadHistories(ctx context.Context, keys []string, limit int) {
	each(g.connections, func(c *connection) { c.history = c.readHistory(ctx, keys, limit) })
}

func (c *connection) readHistory(ctx context.Context, keys []string, limit int) *history {
	h := &history{keys: map[string]bool{}}
	for _, key := range keys {
		h.keys[key] = true
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	filter := nostr.Filter{Kinds: evidence.Anchors.Kinds(), Authors: keys}
	err := c.client.Scan(ctx, filter, &c.sharedReader.verifier, func(seen relay.Sighting) {
		if len(h.seenAt) >= limit {
			stop(errLongHistory)
			return
		}
		c.sharedReader.add(&h.result, seen)
	})
	// A relay may answer so wide a filter with nothing, and still answer a narrow one.
	if err != nil || ctx.Err() != nil || len(h.seenAt) == 0 {
		return nil
	}
	return h
}

// covers reports whether the history holds a query's whole answer. To ask only whether
// there is any such event is cheap already.
func (h *history) covers(q evidence.Query) bool {
	return h != nil && q.Topic == evidence.Anchors && h.keys[q.Author] && !q.OneIsEnough
}
