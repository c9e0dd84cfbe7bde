package journal

import (
	"context"
	"sync"
)

// contact says whether the journal can be read now.
type contact struct {
	mu sync.Mutex
	// lost is closed when contact is lost. It is nil while there is none.
	lost chan struct{}
	// made is closed when contact is made. It is nil while nobody waits for that.
	made chan struct{}
}

func (c *contact) set(inContact bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case inContact && c.lost == nil:
		c.lost = make(chan struct{})
		if c.made != nil {
			close(c.made)
			c.made = nil
		}
	case !inContact && c.lost != nil:
		close(c.lost)
		c.lost = nil
	}
}

// state returns lost while there is contact, and otherwise made.
func (c *contact) state() (lost, made <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lost != nil {
		return c.lost, nil
	}
	if c.made == nil {
		c.made = make(chan struct{})
	}
	return nil, c.made
}

// InContact waits until the journal can be read, and returns a channel that is
// closed when it no longer can.
func (j *Journal) InContact(ctx context.Context) (<-chan struct{}, error) {
	for {
		lost, made := j.contact.state()
		if lost != nil {
			return lost, nil
		}
		select {
		case <-made:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
