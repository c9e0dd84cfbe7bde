package delivery

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// An errand is one courier's attempt at one anchor, queued or in flight.
type errand struct {
	// seat is the courier's window, or its room for settling, once it is launched.
	seat chan struct{}
	id   anchor.ID
	// wanted ends when the event must be sent no more.
	wanted   context.Context
	withdraw func()
	begun    atomic.Bool
	done     chan struct{}
}

// errands keeps a courier to one errand for each anchor.
type errands struct{ byID sync.Map }

// claim returns nil if the anchor has an errand already.
func (all *errands) claim(id anchor.ID) *errand {
	e := &errand{id: id, done: make(chan struct{})}
	e.wanted, e.withdraw = context.WithCancel(context.Background())
	if _, taken := all.byID.LoadOrStore(id, e); taken {
		return nil
	}
	return e
}

func (all *errands) release(e *errand) {
	all.byID.Delete(e.id)
	close(e.done)
}

// withdraw keeps an anchor's event from leaving, and returns the errands that
// may have sent it already.
func (d *Delivery) withdraw(id anchor.ID) (begun []*errand) {
	for _, c := range d.couriers() {
		if found, ok := c.errands.byID.Load(id); ok {
			e := found.(*errand)
			if e.withdraw(); e.begun.Load() {
				begun = append(begun, e)
			}
		}
	}
	return begun
}

// Observe is told of every record, so that a cancellation or retirement by any
// daemon stops what this one has queued. It never blocks.
func (d *Delivery) Observe(r record.Record) {
	if r.State == record.Cancelling || r.State == record.Retired {
		d.withdraw(r.AnchorID)
	}
}

// Halt sends the anchor's event no more, and waits until the answers to what
// has left are recorded, or ctx ends.
func (d *Delivery) Halt(ctx context.Context, id anchor.ID) {
	for _, e := range d.withdraw(id) {
		select {
		case <-e.done:
		case <-ctx.Done():
		}
	}
}
