package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
)

// readTimeout bounds a read that the relay keeps putting off.
const readTimeout = time.Minute

// A readBack asks one relay whether it serves events. Those that are asked for
// during one read share the next.
type readBack struct {
	client *relay.Client

	mu      sync.Mutex
	events  []*nostr.Event
	results []chan relay.Presence
	reading bool
}

// ask returns a channel that gets exactly one result, from a read that begins
// after the call.
func (r *readBack) ask(ev *nostr.Event) <-chan relay.Presence {
	result := make(chan relay.Presence, 1)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, ev)
	r.results = append(r.results, result)
	if !r.reading {
		r.reading = true
		go r.read()
	}
	return result
}

// read runs until nothing is asked. Closing the client cuts it short.
func (r *readBack) read() {
	for {
		events, results := r.take()
		if len(events) == 0 {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
		for i, presence := range r.client.Confirm(ctx, events...) {
			results[i] <- presence
		}
		cancel()
	}
}

func (r *readBack) take() ([]*nostr.Event, []chan relay.Presence) {
	r.mu.Lock()
	defer r.mu.Unlock()
	events, results := r.events, r.results
	r.events, r.results = nil, nil
	r.reading = len(events) > 0
	return events, results
}

// await returns the result of ask, or "unknown" once ctx has ended.
func await(ctx context.Context, result <-chan relay.Presence) relay.Presence {
	select {
	case presence := <-result:
		return presence
	case <-ctx.Done():
		return relay.Presence{Status: relay.Unknown, Err: context.Cause(ctx)}
	}
}
