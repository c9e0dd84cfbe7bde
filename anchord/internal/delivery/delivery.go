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
	"github.com/nostranchor/nostr-anchor/witness/record"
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
	p := newParcel(e)
	for _, c := range d.couriers {
		if slices.ContainsFunc(e.Relays, func(r record.Relay) bool { return r.URL == c.url && lifecycle.Owed(e.Record, r) }) {
			c.offer(p)
		}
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
