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
// v has checked it, and perhaps one stored event first. It calls ready when the
// subscription is open. It returns why that ended, and never nil. Events may
// have been missed by then, so follow again and then [Client.Scan].
func (c *Client) Follow(ctx context.Context, filter nostr.Filter, v *Verifier, ready func(), visit func(Sighting)) error {
	filter.Limit = 1
	return c.withSession(ctx, func(ctx context.Context, s *session) error {
		sub := &subscription{events: make(chan jsontext.Value, followBacklog), live: true}
		id := s.subscribe(sub)
		defer s.unsubscribe(ctx, id)
		if err := s.send(ctx, "REQ", id, filter); err != nil {
			return err
		}
		defer s.finishWith(ctx, sub)()
		ready := sync.OnceFunc(ready)
		for data := range sub.events {
			s.mu.Lock()
			sub.bytesLeft += len(data)
			s.mu.Unlock()
			if data == nil {
				ready()
			} else if ev, err := v.decode(data, filter); err == nil {
				visit(Sighting{Event: ev, At: time.Now()})
			}
		}
		return sub.err
	})
}
