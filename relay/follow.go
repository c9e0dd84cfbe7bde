package relay

import (
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"
)

// followBacklog is how many events may wait for a slow visitor.
const followBacklog = 4096

// Follow visits each event that fits the filter as the relay takes it in, once
// v has checked it, and perhaps some stored events first. It calls ready when the
// subscription is open. It returns why that ended, and never nil. Events may
// have been missed by then, so follow again and then [Client.Scan].
func (c *Client) Follow(ctx context.Context, filter nostr.Filter, v *Verifier, ready func(), visit func(Sighting)) error {
	filter.Limit = 1
	ctx, end := context.WithCancelCause(ctx)
	var readers sync.WaitGroup
	defer readers.Wait()

	var visiting sync.Mutex
	check := func(data jsontext.Value) {
		if ev, err := v.decode(data, filter); err == nil {
			visiting.Lock()
			defer visiting.Unlock()
			visit(Sighting{Event: ev, At: time.Now()})
		}
	}
	// The parts of a large filter are followed side by side, and end together.
	err := c.inParts(filter, func(part nostr.Filter) error {
		return c.retryRead(ctx, func(_ context.Context, s *session) error {
			drain, err := s.openLive(ctx, part)
			if err == nil {
				readers.Go(func() { end(drain(check)) })
			}
			return err
		})
	})
	if err != nil {
		end(err)
		return err
	}
	ready()
	<-ctx.Done()
	end(nil)
	return context.Cause(ctx)
}

// openLive returns once the relay has taken a subscription that outlasts its EOSE.
// The caller must then call drain, which visits its events until it ends.
func (s *session) openLive(ctx context.Context, filter nostr.Filter) (drain func(visitor) error, err error) {
	ctx, unbind := s.bind(ctx)
	sub := &subscription{filter: filter, events: make(chan jsontext.Value, followBacklog), live: true, ready: make(chan struct{})}
	unsubscribe, err := s.subscribe(ctx, sub)
	if err == nil {
		<-sub.ready
		err = s.errorBeforeEOSE(sub)
	}
	if err != nil {
		unsubscribe()
		unbind()
		return nil, err
	}
	return func(visit visitor) error {
		defer unbind()
		defer unsubscribe()
		for data := range sub.events {
			s.mu.Lock()
			sub.bytesLeft += len(data)
			s.mu.Unlock()
			visit(data)
		}
		return sub.err
	}, nil
}

func (s *session) errorBeforeEOSE(sub *subscription) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sub.ended {
		return nil
	}
	return sub.err
}
