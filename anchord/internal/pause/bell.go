package pause

import (
	"context"
	"time"
)

// A Bell wakes one waiter. Rings that nobody has heard yet count as one.
type Bell struct{ rung chan struct{} }

// NewBell returns a silent bell.
func NewBell() *Bell { return &Bell{make(chan struct{}, 1)} }

// Ring never blocks.
func (b *Bell) Ring() {
	select {
	case b.rung <- struct{}{}:
	default:
	}
}

// Wait returns once the bell has rung, the time has passed, or ctx has ended.
func (b *Bell) Wait(ctx context.Context, atMost time.Duration) {
	select {
	case <-b.rung:
	case <-time.After(atMost):
	case <-ctx.Done():
	}
}
