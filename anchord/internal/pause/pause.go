// Package pause waits in a way that a stop can cut short.
package pause

import (
	"context"
	"time"

	"github.com/nostranchor/nostr-anchor/relay/sleep"
)

// For is [sleep.For] as a loop's condition: it reports false if ctx has ended.
func For(ctx context.Context, d time.Duration) bool { return sleep.For(ctx, d) == nil }
