// Package health tells whether the pipeline is alive, and says so to systemd.
package health

import (
	"context"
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

	done  uint64
	since time.Time // when work was first seen to wait at that count
}

// A Check finds stages that are stuck. It does nothing between calls.
type Check struct {
	Stages []Stage
	// Patience is how long work may wait while none is done.
	Patience time.Duration

	mu sync.Mutex
}

// Alive returns an error that names the first stage that is stuck or unreadable.
func (c *Check) Alive(ctx context.Context) error {
	for i := range c.Stages {
		s := &c.Stages[i]
		done, waiting, err := s.Read(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		if waited := c.note(s, done, waiting); waited > c.Patience {
			return fmt.Errorf("%s has had work for %s, and has done none", s.Name, waited.Round(time.Second))
		}
	}
	return nil
}

func (c *Check) note(s *Stage, done uint64, waiting bool) (waited time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !waiting {
		s.since = time.Time{}
		return 0
	}
	if s.since.IsZero() || done != s.done {
		s.done, s.since = done, time.Now()
	}
	return time.Since(s.since)
}
