package attest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
)

const (
	maxAtOnce = 8
	// longestWait bounds the wait after a failure, unless the server asks for more.
	longestWait = time.Minute
	// maxRetryAfter bounds what it may ask for.
	maxRetryAfter = time.Hour
)

// A pace says when the next request may go to a server. It begins with one request
// at a time, and allows one more with each success. A failure sets that back to one,
// and makes all requests wait.
type pace struct {
	configured *rate.Limiter
	// changed wakes the one caller of begin.
	changed *pause.Signal

	mu               sync.Mutex
	atOnce, underWay int
	notBefore        time.Time
	waits            *backoff.ExponentialBackOff
}

// newPace takes the least time between two requests, which may be zero.
func newPace(gap time.Duration) *pace {
	return &pace{
		configured: rate.NewLimiter(rate.Every(gap), 1),
		changed:    pause.NewSignal(),
		atOnce:     1,
		waits:      backoff.NewExponentialBackOff(backoff.WithMaxInterval(longestWait), backoff.WithMaxElapsedTime(0)),
	}
}

// begin waits until a request may be sent. Unless it fails, end must follow.
func (p *pace) begin(ctx context.Context) error {
	for wait := p.tryBegin(); wait > 0; wait = p.tryBegin() {
		p.changed.Wait(ctx, wait)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// tryBegin counts a request as under way, or says how long to wait at most.
func (p *pace) tryBegin() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if wait := time.Until(p.notBefore); wait > 0 {
		return wait
	}
	if p.underWay >= p.atOnce {
		return longestWait
	}
	turn := p.configured.Reserve()
	if wait := turn.Delay(); wait > 0 {
		turn.Cancel()
		return wait
	}
	p.underWay++
	return 0
}

// end takes the outcome of a request.
func (p *pace) end(err error) {
	defer p.changed.Notify()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.underWay--
	if err == nil {
		p.atOnce = min(p.atOnce+1, maxAtOnce)
		p.waits.Reset()
		return
	}
	p.atOnce = 1
	// Requests that fail together count as one failure.
	if time.Now().After(p.notBefore) {
		p.notBefore = time.Now().Add(p.waits.NextBackOff())
	}
	var asked interface{ RetryAfter() time.Duration }
	if errors.As(err, &asked) {
		if until := time.Now().Add(min(asked.RetryAfter(), maxRetryAfter)); until.After(p.notBefore) {
			p.notBefore = until
		}
	}
}
