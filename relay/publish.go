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
// names its id. It sends a second time only after authenticating. While the
// relay is unreachable it returns Unanswered at once.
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
	err := cmp.Or(c.pacer.wait(ctx), wanted.Err())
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
	ok, err := s.exchange(ctx, "EVENT", ev)
	if errors.Is(err, errSilence) {
		c.window.unanswered()
	}
	if err != nil {
		return unanswered(err)
	}
	c.window.answered(load, ok.at.Sub(sent))
	answer := Answer{Class: Accepted, Text: ok.text, At: ok.at}
	if ok.accepted {
		s.useful.Store(true)
		s.pacer.speedUp(sent)
	} else if answer.Class = classify(ok.text); answer.Class == RateLimited {
		s.pacer.slowDown(sent)
	}
	return answer
}

// exchange sends an EVENT or AUTH message and waits for its OK.
func (s *session) exchange(ctx context.Context, label string, ev *nostr.Event) (okFrame, error) {
	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	before := s.lastNotice()
	reply, forget := s.expectOK(ev.ID)
	defer forget()

	if err := s.send(ctx, label, ev); err != nil {
		return okFrame{}, err
	}
	select {
	case ok := <-reply:
		return ok, nil
	case <-ctx.Done():
		if len(reply) > 0 { // the relay answered and then hung up
			return <-reply, nil
		}
		return okFrame{}, s.explain(context.Cause(ctx), before)
	}
}

func (s *session) expectOK(id string) (reply chan okFrame, forget func()) {
	reply = make(chan okFrame, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaiting[id] = append(s.awaiting[id], reply)
	return reply, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.awaiting[id] = slices.DeleteFunc(s.awaiting[id], func(c chan okFrame) bool { return c == reply })
		if len(s.awaiting[id]) == 0 {
			delete(s.awaiting, id)
		}
	}
}
