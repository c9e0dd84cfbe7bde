package journal

import (
	"context"
	"sync"
)

// Pressure counts records that are due to be written in bulk. Whoever brings
// more work waits while it is large, which keeps memory flat under any load.
type Pressure struct {
	mu    sync.Mutex
	count int
	eased chan struct{}
}

// maxPressure is enough to keep the server busy while more is prepared.
const maxPressure = 4 * maxGroup

// Add counts n records until done is called.
func (p *Pressure) Add(n int) (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count += n; p.count > maxPressure && p.eased == nil {
		p.eased = make(chan struct{})
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.count -= n; p.count <= maxPressure && p.eased != nil {
			close(p.eased)
			p.eased = nil
		}
	}
}

// Wait returns once the count has been small, or ctx has ended.
func (p *Pressure) Wait(ctx context.Context) {
	p.mu.Lock()
	eased := p.eased
	if p.mu.Unlock(); eased != nil {
		select {
		case <-eased:
		case <-ctx.Done():
		}
	}
}
