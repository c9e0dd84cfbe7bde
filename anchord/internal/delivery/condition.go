package delivery

import (
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

// A condition is what a relay has lately done for anchors. A connection alone says little:
// a relay that hangs, or that refuses everything, has one too.
type condition struct {
	mu sync.Mutex
	// latest came of the last event that it was sent. setback says why, unless that was served.
	latest  overview.Condition
	setback string
	// troubleSince is the first setback since it last served an event.
	troubleSince time.Time
	// connectedUntil is when its last connection ended, or when the worker began.
	connectedUntil time.Time
}

func (c *condition) served() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = overview.Serving
	c.setback = ""
	c.troubleSince = time.Time{}
}

func (c *condition) failed(how overview.Condition, setback string, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = how
	c.setback = setback
	if c.troubleSince.IsZero() {
		c.troubleSince = now
	}
}

func (c *condition) disconnected(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.connectedUntil = now
}

// describe fills in a relay's health. dialErr is why it is not connected, if that is known.
func (c *condition) describe(r *overview.Relay, dialErr error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.Condition, r.Trouble, r.TroubleSince = c.latest, c.setback, c.troubleSince.UTC()
	if r.Connected {
		return
	}
	r.Condition = overview.Down
	if dialErr != nil {
		r.Trouble = dialErr.Error()
	}
	if c.troubleSince.IsZero() || c.latest == overview.Refusing {
		r.TroubleSince = c.connectedUntil.UTC()
	}
}
