package relay

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"
)

// maxReadBytes bounds what one request may bring back.
const maxReadBytes = 16 << 20

// A subscription is one REQ, open until its EOSE. The session's mutex guards
// it; err may be read once events is closed.
type subscription struct {
	events chan jsontext.Value
	// What the relay may still send.
	eventsLeft, bytesLeft int
	finished              bool
	// A live one outlasts its EOSE, for which it gets a nil event. Its limits
	// bound only what waits to be read.
	live bool
	err  error
}

var errTooMuch = errors.New("the relay sent far more than was asked for")

func (sub *subscription) onEvent(event jsontext.Value) bool {
	if sub == nil || sub.finished {
		return false
	}
	sub.eventsLeft--
	sub.bytesLeft -= len(event)
	if sub.eventsLeft < 0 && !sub.live || sub.bytesLeft < 0 || len(sub.events) == cap(sub.events) {
		return sub.finish(errTooMuch)
	}
	sub.events <- event
	return true
}

func (sub *subscription) onEOSE() bool {
	if sub != nil && sub.live {
		return sub.onEvent(nil)
	}
	return sub.finish(nil)
}

func (sub *subscription) finish(err error) bool {
	if sub == nil || sub.finished {
		return false
	}
	sub.finished, sub.err = true, err
	close(sub.events)
	return true
}

// A closedError is a relay's refusal to answer a REQ.
type closedError struct{ text string }

func (e *closedError) Error() string { return fmt.Sprintf("the relay refused the read: %q", e.text) }

var errDoubtful = errors.New("the relay complained while answering, so its answer may be short")

// A visitor takes each event of a read, unverified, and says if more are wanted.
type visitor func(event jsontext.Value) (more bool)

// read runs one filter. A nil error means that the relay said EOSE, or that
// visit wanted no more. visit may see an event twice.
func (c *Client) read(ctx context.Context, filter nostr.Filter, visit visitor) error {
	return c.withSession(ctx, func(ctx context.Context, s *session) error {
		err := s.request(ctx, filter, visit)
		if errors.Is(err, errDoubtful) { // the notice may have been a mere greeting
			err = s.request(ctx, filter, visit)
		}
		return err
	})
}

// rateLimitWaits are the waits before a read that was refused as too frequent is
// sent again.
var rateLimitWaits = []time.Duration{250 * time.Millisecond, time.Second, 2 * time.Second}

// readPatiently is read for a caller that has no retries of its own.
func (c *Client) readPatiently(ctx context.Context, filter nostr.Filter, visit visitor) error {
	err := c.read(ctx, filter, visit)
	for _, wait := range rateLimitWaits {
		if !isRateLimit(err) || sleep(ctx, wait) != nil {
			break
		}
		err = c.read(ctx, filter, visit)
	}
	return err
}

func isRateLimit(err error) bool {
	closed, ok := errors.AsType[*closedError](err)
	return ok && classify(closed.text) == RateLimited
}

// withSession runs a request on the connection, and once more after
// authenticating if the relay demands that.
func (c *Client) withSession(ctx context.Context, request func(context.Context, *session) error) error {
	s, err := c.current(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := s.bind(ctx)
	defer cancel()

	err = request(ctx, s)
	if closed, ok := errors.AsType[*closedError](err); ok && classify(closed.text) == authRequired {
		if authErr := c.authenticate(ctx, s); authErr != nil {
			return fmt.Errorf("%w; %w", err, authErr)
		}
		err = request(ctx, s)
	}
	return err
}

func (s *session) request(ctx context.Context, filter nostr.Filter, visit visitor) error {
	limits := s.limits.Load()
	weight := limits.subscriptionWeight()
	if s.slots.Acquire(ctx, weight) != nil {
		return context.Cause(ctx)
	}
	defer s.slots.Release(weight)

	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	filter.Limit = atMost(filter.Limit, limits.MaxLimit)
	// Events published meanwhile may come on top of the limit.
	room := 2*filter.Limit + 16
	sub := &subscription{events: make(chan jsontext.Value, room), eventsLeft: room}
	id := s.subscribe(sub)
	defer s.unsubscribe(ctx, id)
	before, sent := s.lastNotice(), time.Now()
	if err := s.send(ctx, "REQ", id, filter); err != nil {
		return err
	}
	defer s.finishWith(ctx, sub)()
	for event := range sub.events {
		if !visit(event) {
			return nil
		}
	}

	if isRateLimit(sub.err) {
		s.pacer.slowDown(sent)
	}
	switch {
	case sub.err != nil:
		return s.explain(sub.err, before)
	case s.lastNotice() != before:
		// khatru reports a failed query as a NOTICE and then an ordinary EOSE.
		return s.explain(errDoubtful, before)
	default:
		return nil
	}
}

func (s *session) subscribe(sub *subscription) (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastSub++
	id = strconv.Itoa(s.lastSub)
	s.subs[id], sub.bytesLeft = sub, maxReadBytes
	return id
}

// finishWith ends the subscription with ctx. Ending it, and not its reader,
// lets what has arrived be seen.
func (s *session) finishWith(ctx context.Context, sub *subscription) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		sub.finish(context.Cause(ctx))
	})
}

func (s *session) unsubscribe(ctx context.Context, id string) {
	s.mu.Lock()
	delete(s.subs, id)
	s.mu.Unlock()
	frame := []byte(`["CLOSE","` + id + `"]`)
	select {
	case s.outbox <- frame: // even if ctx has ended: relays limit open subscriptions
	default:
		select {
		case s.outbox <- frame:
		case <-ctx.Done():
		}
	}
}
