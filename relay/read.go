package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay/sleep"
)

// A visitor takes each event of a read, unverified.
type visitor func(event jsontext.Value)

// read runs one filter. A nil error means that the relay said EOSE. It calls
// begin before each try, since a later one may bring the same events again.
func (c *Client) read(ctx context.Context, filter nostr.Filter, begin func(), visit visitor) error {
	return c.retryRead(ctx, func(ctx context.Context, s *session) error {
		begin()
		filter.Limit = atMost(filter.Limit, c.maxLimit(s))
		// Events published meanwhile may come on top of the limit.
		room := 2*filter.Limit + 16
		err := s.collect(ctx, &subscription{filter: filter, events: make(chan jsontext.Value, room), eventsLeft: room}, visit)
		if refusedAs(err, limitTooHigh) {
			c.lowerLimit(ctx, filter.Limit)
		}
		return err
	})
}

// collect opens a subscription, and visits what it brings until it ends.
func (s *session) collect(ctx context.Context, sub *subscription, visit visitor) error {
	unsubscribe, err := s.subscribe(ctx, sub)
	defer unsubscribe()
	if err != nil {
		return err
	}
	for event := range sub.events {
		visit(event)
	}
	return sub.err
}

// An attempt sends one request on a connection, and waits for its answer.
type attempt func(context.Context, *session) error

// maxRetries bounds the tries after a refusal that we can do something about.
// Rate limits are bounded by time instead.
const maxRetries = 4

// A reading is one request's progress through its tries.
type reading struct {
	*Client
	attempt  attempt
	giveUpAt time.Time
	// alone keeps other reads off the connection, so that a notice is about this one.
	alone     bool
	redialled bool
	retries   int
}

// retryRead is the one place where a read is paced and tried again. The caller
// thus stays at its place in a scan, whatever it takes to get a page.
func (c *Client) retryRead(ctx context.Context, attempt attempt) error {
	r := &reading{Client: c, attempt: attempt}
	for {
		s, err := c.current(ctx)
		if err == nil {
			err = r.tryAuthenticated(ctx, s)
		}
		if err == nil || ctx.Err() != nil || !r.prepareRetry(ctx, s, err) {
			return err
		}
	}
}

// prepareRetry reports whether another try may fare better, once it is time for one.
func (r *reading) prepareRetry(ctx context.Context, s *session, err error) bool {
	if busy, ok := errors.AsType[*busyError](err); ok {
		return r.waitOut(ctx, busy)
	}
	if refusal, ok := errors.AsType[*refusalError](err); ok {
		return r.prepareAfterRefusal(ctx, s, refusal)
	}
	if s == nil || s.ctx.Err() == nil || errors.Is(err, errSilence) || r.redialled {
		return false
	}
	r.redialled = true
	return r.awaitRedial(ctx, s) == nil
}

func (r *reading) prepareAfterRefusal(ctx context.Context, s *session, refusal *refusalError) bool {
	why := reasonFor(refusal.text)
	if why == tooFast {
		return time.Now().Before(r.patienceEnds())
	}
	r.retries++
	wasAlone := r.alone
	r.alone = true
	switch {
	case r.retries > maxRetries:
		return false
	case why == tooManySubscriptions && wasAlone:
		// We have none open, so the relay has missed their CLOSEs.
		s.end(fmt.Errorf("%w, since the relay said %q", errWedged, refusal.text))
		return r.awaitRedial(ctx, s) == nil
	case why == tooManySubscriptions:
		s.readOneAtATime.Store(true)
		return true
	case why == limitTooHigh:
		return true
	default:
		// A notice may have been a greeting, or about another request.
		return refusal.byNotice && !wasAlone
	}
}

// patienceEnds returns when to stop waiting for a rate limit. The wait for a free
// slot does not count, so the first call starts the clock.
func (r *reading) patienceEnds() time.Time {
	if r.giveUpAt.IsZero() {
		r.giveUpAt = time.Now().Add(r.opts.Patience)
	}
	return r.giveUpAt
}

// waitOut waits for the next dial, if that comes while there is still time.
func (r *reading) waitOut(ctx context.Context, busy *busyError) bool {
	deadline, hasDeadline := ctx.Deadline()
	if hasDeadline && deadline.Before(busy.until) || r.patienceEnds().Before(busy.until) {
		return false
	}
	ctx, cancel := context.WithDeadline(ctx, r.patienceEnds())
	defer cancel()
	_, err := r.Connected(ctx)
	return err == nil
}

// awaitRedial waits a short while for the connection that follows a lost one.
func (c *Client) awaitRedial(ctx context.Context, lost *session) error {
	ctx, cancel := context.WithTimeout(ctx, min(c.opts.Timeout, resendAfter))
	defer cancel()
	_, err := c.await(ctx, func(l link) bool {
		return l.session != nil && l.session != lost || errors.Is(l.err, errClosed)
	})
	return err
}

// tryAuthenticated tries once, and once more after authenticating if the relay
// demands that.
func (r *reading) tryAuthenticated(ctx context.Context, s *session) error {
	ctx, cancel := s.bind(ctx)
	defer cancel()
	err := r.try(ctx, s)
	if refusal, ok := errors.AsType[*refusalError](err); !ok || refusal.byNotice || classify(refusal.text) != authRequired {
		return err
	}
	if authErr := r.authenticate(ctx, s); authErr != nil {
		return fmt.Errorf("%w; %w", err, authErr)
	}
	return r.try(ctx, s)
}

func (r *reading) try(ctx context.Context, s *session) error {
	weight := s.document.Load().Limits.subscriptionWeight()
	if r.alone || s.readOneAtATime.Load() {
		weight = subscriptionSlots
	}
	if s.slots.Acquire(ctx, weight) != nil {
		return r.blamePace(context.Cause(ctx))
	}
	defer s.slots.Release(weight)
	if err := r.waitForPace(ctx); err != nil {
		return r.blamePace(err)
	}

	sent := time.Now()
	err := r.attempt(ctx, s)
	refusal, refused := errors.AsType[*refusalError](err)
	switch {
	case err == nil:
		r.reads.speedUp(sent)
	case refused && refusedAs(err, tooFast) && !refusal.byNotice: // a notice has slowed all messages
		r.reads.slowDown(sent, refusal.text)
	}
	return err
}

// eventsPerRead is how many events go ahead of a read when a relay limits all
// messages together. One read confirms them all, and costs two messages.
const eventsPerRead = 8

func (r *reading) waitForPace(ctx context.Context) error {
	if gap := r.messages.gap(); gap > 0 && r.window.load() > 0 {
		if err := sleep.For(ctx, min(eventsPerRead*gap, r.opts.Timeout)); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithDeadline(ctx, r.patienceEnds())
	defer cancel()
	if err := r.reads.wait(ctx); err != nil {
		return err
	}
	return r.messages.wait(ctx)
}

// blamePace names the rate limit that a read ran out of time behind.
func (c *Client) blamePace(err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	for _, p := range []*pacer{c.reads, c.messages} {
		if text, slowed := p.lastComplaint(); slowed {
			return fmt.Errorf("the relay limits our reads (%q); try again later, or allow a longer timeout", text)
		}
	}
	return err
}
