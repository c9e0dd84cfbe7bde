package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"
)

// Publish sends the event, at the relay's pace, and waits for the OK that
// names its id. It sends a second time only after authenticating, or if the relay
// was not yet listening. While the relay is unreachable it returns Unanswered at once.
func (c *Client) Publish(ctx context.Context, ev *nostr.Event) Answer {
	return c.PublishWhile(ctx, ctx, ev)
}

// PublishWhile is [Client.Publish] for an event that may be withdrawn. Once
// wanted ends the event is not sent, but if it has left, the answer is awaited.
func (c *Client) PublishWhile(ctx, wanted context.Context, ev *nostr.Event) Answer {
	s, err := c.current(ctx)
	if err != nil {
		return unanswered(err)
	}
	ctx, cancel := s.bind(ctx)
	defer cancel()

	answer := c.publish(ctx, wanted, s, ev)
	if answer.Class != authRequired {
		return answer
	}
	err = c.authenticate(ctx, s)
	if refusal, ok := errors.AsType[*authError](err); ok {
		answer.Class = refusal.class
		return answer
	} else if err != nil {
		return unanswered(err)
	}
	if answer = c.publish(ctx, wanted, s, ev); answer.Class == authRequired {
		// To authenticate again now would loop. But the relay has not turned our
		// key down, and may only have lost track of it.
		answer.Class = Transient
	}
	return answer
}

// admit waits for the event's turn, a place in the window, and the pace. Unless it
// fails, the caller must leave the window.
func (c *Client) admit(ctx, wanted context.Context) error {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	stop := context.AfterFunc(wanted, withdraw)
	defer stop()

	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := c.window.enter(ctx); err != nil {
		return err
	}
	err := c.events.wait(ctx)
	if err == nil {
		err = c.messages.wait(ctx)
	}
	err = cmp.Or(err, wanted.Err())
	if err != nil {
		c.window.leave()
	}
	return err
}

func (c *Client) publish(ctx, wanted context.Context, s *session, ev *nostr.Event) Answer {
	if err := c.admit(ctx, wanted); err != nil {
		return unanswered(err)
	}
	defer c.window.leave()
	sent, load := time.Now(), c.window.load()
	ok, err := s.sendForOK(ctx, "EVENT", ev)
	if refusal, dropped := errors.AsType[*refusalError](err); dropped {
		// nostream drops a message that is over its rate, with only a notice.
		return Answer{Class: RateLimited, Text: refusal.text, At: time.Now()}
	}
	if errors.Is(err, errSilence) {
		c.window.unanswered()
	}
	if err != nil {
		return unanswered(err)
	}
	c.window.answered(load, ok.at.Sub(sent))

	answer := Answer{Class: Accepted, Text: ok.text, At: ok.at}
	if !ok.accepted {
		answer.Class = classify(ok.text)
	}
	switch answer.Class {
	case Accepted:
		s.useful.Store(true)
		c.events.speedUp(sent)
	case RateLimited:
		c.events.slowDown(sent, ok.text)
	default:
	}
	return answer
}

// An exchange is an EVENT or AUTH message that awaits its OK. The session's mutex
// guards it; ok and err may be read once done is closed.
type exchange struct {
	request
	done     chan struct{}
	finished bool
	ok       okFrame
	err      error
}

func (e *exchange) finish(ok okFrame, err error) {
	if e.finished {
		return
	}
	e.finished = true
	e.ok, e.err = ok, err
	close(e.done)
}

// sendForOK sends an EVENT or AUTH message and waits for its OK.
func (s *session) sendForOK(ctx context.Context, label string, ev *nostr.Event) (okFrame, error) {
	e := &exchange{done: make(chan struct{})}
	e.fail = func(err error) { e.finish(okFrame{}, err) }
	e.resend = func() { s.trySend(label, ev) }
	s.mu.Lock()
	s.awaiting[ev.ID] = append(s.awaiting[ev.ID], e)
	s.track(&e.request)
	s.mu.Unlock()

	err := s.send(ctx, label, ev)
	if err == nil {
		select {
		case <-e.done:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		e.fail(e.explain(err)) // unless the relay answered and then hung up
	}
	delete(s.requests, &e.request)
	s.awaiting[ev.ID] = slices.DeleteFunc(s.awaiting[ev.ID], func(other *exchange) bool { return other == e })
	if len(s.awaiting[ev.ID]) == 0 {
		delete(s.awaiting, ev.ID)
	}
	return e.ok, e.err
}
