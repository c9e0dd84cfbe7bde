package relay

import (
	"context"
	"sync"
	"time"
)

const (
	firstPenalty = 250 * time.Millisecond
	maxPenalty   = 2 * time.Minute
	// forgetAfter is the quiet time after which an old complaint no longer counts.
	forgetAfter = 5 * time.Minute
)

// A pacer spaces the events sent to one relay. The gap doubles when the relay
// complains and shrinks with each acceptance, but never below the floor.
type pacer struct {
	floor time.Duration
	// turn admits one waiter at a time, so that a new gap applies to all that
	// are already queued.
	turn chan struct{}

	mu      sync.Mutex
	penalty time.Duration
	last    time.Time // the gap is counted from here
	slowed  time.Time
}

func newPacer(floor time.Duration) *pacer {
	return &pacer{floor: floor, turn: make(chan struct{}, 1)}
}

// Gap returns the present least time between two events: [Options.Gap], or more
// after the relay has asked us to slow down.
func (c *Client) Gap() time.Duration {
	p := c.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(p.floor, p.penalty)
}

// wait returns when the next event may be sent.
func (p *pacer) wait(ctx context.Context) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for d := p.take(); d > 0; d = p.take() {
		if err := sleep(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// take claims the present moment for a send, or says how long is left.
func (p *pacer) take() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.last) > forgetAfter {
		p.penalty = 0
	}
	left := time.Until(p.last.Add(max(p.floor, p.penalty)))
	if left <= 0 {
		p.last = time.Now()
	}
	return left
}

// slowDown widens the gap after a complaint about something sent at the given
// time. Complaints about one burst count once.
func (p *pacer) slowDown(sent time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sent.Before(p.slowed) {
		return
	}
	p.slowed = time.Now()
	p.last = p.slowed
	p.penalty = min(max(2*p.penalty, 2*p.floor, firstPenalty), maxPenalty)
}

// speedUp narrows the gap after the acceptance of an event sent at the given
// time. Late acceptances from before a complaint say nothing about the new gap.
func (p *pacer) speedUp(sent time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sent.Before(p.slowed) {
		return
	}
	if p.penalty -= p.penalty / 10; p.penalty < time.Millisecond {
		p.penalty = 0
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
