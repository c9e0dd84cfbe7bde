package delivery

import (
	"context"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
)

// A reader reads events back from one relay. Those that are asked for during
// one request share the next.
type reader struct {
	client *relay.Client
	asks   chan ask
}

type ask struct {
	event  *nostr.Event
	result chan relay.Presence
}

func newReader(client *relay.Client) *reader {
	// Each delivery has at most one ask open, so ask never blocks.
	return &reader{client: client, asks: make(chan ask, window+maxSettling)}
}

// ask returns a channel that gets exactly one result.
func (r *reader) ask(ev *nostr.Event) <-chan relay.Presence {
	a := ask{ev, make(chan relay.Presence, 1)}
	r.asks <- a
	return a.result
}

// run answers every ask until close, with "unknown" once ctx has ended.
func (r *reader) run(ctx context.Context) {
	for first := range r.asks {
		batch, events := []ask{first}, []*nostr.Event{first.event}
		for range len(r.asks) {
			a := <-r.asks
			batch, events = append(batch, a), append(events, a.event)
		}
		for i, presence := range r.client.Confirm(ctx, events...) {
			batch[i].result <- presence
		}
	}
}

func (r *reader) close() { close(r.asks) }
