package pause

import (
	"context"
	"time"
)

// A Signal wakes one waiter. Notifications that nobody has waited for yet count
// as one.
type Signal struct{ notified chan struct{} }

// NewSignal returns a signal that has not been notified.
func NewSignal() *Signal { return &Signal{make(chan struct{}, 1)} }

// Notify never blocks.
func (s *Signal) Notify() {
	select {
	case s.notified <- struct{}{}:
	default:
	}
}

// Wait returns once the signal is notified, the time has passed, or ctx has ended.
func (s *Signal) Wait(ctx context.Context, atMost time.Duration) {
	select {
	case <-s.notified:
	case <-time.After(atMost):
	case <-ctx.Done():
	}
}
