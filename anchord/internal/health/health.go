// Package health tells whether the pipeline is alive, and says so to systemd.
package health

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// A Stage is a part of the pipeline that works through a queue.
type Stage struct {
	Name string
	// Read returns a count that moves with each piece of work, and whether any
	// is waiting.
	Read func(context.Context) (done uint64, waiting bool, err error)
}

// ErrUnreadable is wrapped by the error for a stage that could not be read.
var ErrUnreadable = errors.New("cannot be read")

// A Check finds stages that are stuck. It does nothing between calls.
type Check struct {
	// Stages returns those that there are now.
	Stages func() []Stage
	// Patience is how long work may wait while none is done.
	Patience time.Duration

	mu    sync.Mutex
	waits map[string]wait // by the stage's name
}

// A wait is since when work has been seen to wait at one count.
type wait struct {
	done  uint64
	since time.Time
}

// Alive returns an error that names the first stage that is stuck or unreadable.
func (c *Check) Alive(ctx context.Context) error {
	for _, s := range c.Stages() {
		done, waiting, err := s.Read(ctx)
		if err != nil {
			return fmt.Errorf("%s %w: %w", s.Name, ErrUnreadable, err)
		}
		if waited := c.note(s.Name, done, waiting); waited > c.Patience {
			return fmt.Errorf("%s has had work for %s, and has done none", s.Name, waited.Round(time.Second))
		}
	}
	return nil
}

// Reset forgets how long work has waited, after a time in which none could be done.
func (c *Check) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.waits)
}

func (c *Check) note(stage string, done uint64, waiting bool) (waited time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !waiting {
		delete(c.waits, stage)
		return 0
	}
	if w, ok := c.waits[stage]; ok && w.done == done {
		return time.Since(w.since)
	}
	if c.waits == nil {
		c.waits = map[string]wait{}
	}
	c.waits[stage] = wait{done, time.Now()}
	return 0
}
