// Package delivery sends stored events to relays, reads them back, and records
// what each relay did. Each relay has its own courier, so none waits for
// another.
//
// Nothing here needs to survive a crash. What is owed is in the journal, and
// whatever was dropped, failed or cut short is found again by a sweep.
package delivery

import (
	"log/slog"
	"sync/atomic"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/metrics"
	"github.com/nostranchor/nostr-anchor/relay"
)

// A Delivery is the couriers of all the configured relays.
type Delivery struct {
	journal  *journal.Journal
	index    *index.Index
	log      *slog.Logger
	schedule config.Reread
	key      *relay.Key
	metrics  *metrics.Metrics

	staff   atomic.Pointer[[]*courier]
	staffed chan struct{} // says that there may be couriers to start
}

// New returns a delivery with no relays yet. key answers their NIP-42 challenges.
func New(j *journal.Journal, x *index.Index, schedule config.Reread, key *relay.Key, m *metrics.Metrics, log *slog.Logger) *Delivery {
	d := &Delivery{journal: j, index: x, log: log, schedule: schedule, key: key, metrics: m, staffed: make(chan struct{}, 1)}
	d.staff.Store(new([]*courier))
	return d
}

// Offer hands a new or reopened anchor to the couriers that owe it. It never
// blocks.
func (d *Delivery) Offer(e journal.Entry) {
	var owing []*courier
	shortest := queueSize
	for _, c := range d.couriers() {
		if known, ok := c.standing(e.Record); ok && lifecycle.Owed(e.Record, known) && c.takesOffers() {
			owing, shortest = append(owing, c), min(shortest, len(c.queue))
		}
	}
	// A relay that is paced or has fallen behind is not waited for.
	var abreast []string
	for _, c := range owing {
		if c.client.Gap() == 0 && len(c.queue) <= shortest+2*window {
			abreast = append(abreast, c.url)
		}
	}
	p := newParcel(e)
	p.await(abreast)
	for _, c := range owing {
		c.offer(p)
	}
}
