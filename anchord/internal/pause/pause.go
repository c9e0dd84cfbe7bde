// Package pause waits in a way that a stop can cut short.
package pause

import (
	"context"
	"time"
)

// For waits by the monotonic clock, and reports false if ctx has ended.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
