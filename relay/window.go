package relay

import (
	"context"
	"sync"
	"time"
)

const (
	firstWindow = 20
	// maxWindow is below the 128 at which nostr-rs-relay drops its OKs.
	maxWindow = 100
	// pacedWindow is one event on its way, and one that waits for its turn.
	pacedWindow = 2
	// targetDelay is how long an event should wait for its OK at most, unless
	// the relay needs half of that for an event on its own.
	targetDelay = 2 * time.Second
)

// A window bounds the events that await their OK. It grows while answers are
// prompt, and shrinks when events queue up at the relay.
type window struct {
	// freed wakes the one caller that may be in enter.
	freed chan struct{}

	mu       sync.Mutex
	size     int
	inFlight int
	// baseDelay is how long the relay takes over an event that waits for no other.
	baseDelay time.Duration
}

func newWindow() *window { return &window{freed: make(chan struct{}, 1), size: firstWindow} }

// Window returns how many events it is now useful to have handed to
// [Client.PublishWhile] at once: 1 or 2 for a paced or slow relay, and up to 100.
// Any more wait for a place, in the order of their calls.
func (c *Client) Window() int {
	c.window.mu.Lock()
	size := c.window.size
	c.window.mu.Unlock()
	if gap := c.Gap(); gap > 0 {
		// Enough to keep the pace with a relay that takes a quarter of a second.
		return min(size, max(pacedWindow, int(time.Second/4/gap)))
	}
	return size
}

// enter waits for a place. Only one caller at a time may be in it.
func (w *window) enter(ctx context.Context) error {
	for !w.tryEnter() {
		select {
		case <-w.freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (w *window) tryEnter() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.inFlight >= w.size {
		return false
	}
	w.inFlight++
	return true
}

func (w *window) leave() {
	w.mu.Lock()
	w.inFlight--
	w.mu.Unlock()
	select {
	case w.freed <- struct{}{}:
	default:
	}
}

// load returns the number of events in flight.
func (w *window) load() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.inFlight
}

// answered adapts the size to an answer that took delay, for an event that was
// sent as one of load.
func (w *window) answered(load int, delay time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if load == 1 || w.baseDelay == 0 || delay < w.baseDelay {
		w.baseDelay = delay
	}
	target := max(targetDelay, 2*w.baseDelay)
	// This many would have been answered within the target, at that pace.
	fit := int(int64(load) * int64(target) / int64(max(delay, 1)))
	w.size = max(1, min(w.size+1, fit, maxWindow))
}

// unanswered halves the window, since the relay may have dropped an event for
// want of room.
func (w *window) unanswered() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.size = min(w.size, max(pacedWindow, w.size/2))
}
