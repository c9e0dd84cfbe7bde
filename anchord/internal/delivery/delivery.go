// Package delivery sends stored events to relays, reads them back, and records
// what each relay did. Each relay has its own courier, so none waits for
// another.
//
// Nothing here needs to survive a crash. What is owed is in the journal, and
// whatever was dropped, failed or cut short is found again by a sweep.
package delivery

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/relay"
)

// A Delivery is the couriers of all the configured relays.
type Delivery struct {
	journal  *journal.Journal
	index    *index.Index
	log      *slog.Logger
	schedule config.Reread
	couriers []*courier
}

// New starts connecting to the relays. key answers their NIP-42 challenges.
func New(j *journal.Journal, x *index.Index, relays []config.Relay, schedule config.Reread, key *relay.Key, log *slog.Logger) *Delivery {
	d := &Delivery{journal: j, index: x, log: log, schedule: schedule}
	for _, r := range relays {
		client := relay.NewClient(r.URL.URL, relay.Options{Key: key, Gap: r.Rate.Gap, Logger: log})
		d.couriers = append(d.couriers, newCourier(d, r.URL.String(), client))
	}
	return d
}

// Offer hands a new or reopened anchor to the couriers that owe it. It never
// blocks.
func (d *Delivery) Offer(e journal.Entry) {
	var owing []*courier
	shortest := queueSize
	for _, c := range d.couriers {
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

// Run delivers until stop ends. Deliveries under way may take until work ends.
func (d *Delivery) Run(stop, work context.Context) {
	var wg sync.WaitGroup
	for _, c := range d.couriers {
		wg.Go(func() { c.run(stop, work) })
	}
	d.warnOfRemovedRelays(stop)
	wg.Wait()
}

// Close drops the connections.
func (d *Delivery) Close() {
	for _, c := range d.couriers {
		c.client.Close()
	}
}

func (d *Delivery) warnOfRemovedRelays(ctx context.Context) {
	if d.index.Sync(ctx) != nil {
		return
	}
	for _, url := range d.index.Creditors() {
		if !slices.ContainsFunc(d.couriers, func(c *courier) bool { return c.url == url }) {
			d.log.Warn("anchors are owed to a relay that is not configured; they wait until it is, or until `anchord retry`", "relay", url)
		}
	}
}
