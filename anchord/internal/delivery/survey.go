package delivery

import (
	"context"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Survey asks the anchor's relays for its event now. It returns what they
// showed once all have answered, that is enough, or ctx has ended.
func (d *Delivery) Survey(ctx context.Context, r record.Record, enough func(heard []record.Relay) bool) (heard []record.Relay) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	couriers := d.couriers()
	answers, asked := make(chan []record.Relay, len(couriers)), 0
	for _, c := range couriers {
		if known, ok := c.standing(r); ok {
			asked++
			go func() { answers <- newsOf(known, c.client.Confirm(ctx, r.Event)[0]) }()
		}
	}
	for ; asked > 0 && !enough(heard); asked-- {
		heard = append(heard, <-answers...)
	}
	return heard
}

// standing returns what the record says of this courier's relay.
func (c *courier) standing(r record.Record) (record.Relay, bool) {
	for _, known := range r.Relays {
		if known.URL == c.url {
			return known, true
		}
	}
	return record.Relay{}, false
}

// newsOf returns what a read shows, if anything. Only a finished answer can
// show a loss: a relay that is unreachable or silent has shown nothing.
func newsOf(known record.Relay, p relay.Presence) []record.Relay {
	switch p.Status {
	case relay.Served:
		return []record.Relay{{URL: known.URL, Status: record.Served, ServedAt: p.At}}
	case relay.Absent, relay.Invalid:
		return []record.Relay{{URL: known.URL, Status: record.Lost, ServedAt: known.ServedAt, LostAt: time.Now()}}
	default:
		return nil
	}
}

// Note records what was heard outside a delivery, and sends what was lost again.
func (d *Delivery) Note(ctx context.Context, e journal.Entry, heard []record.Relay) (journal.Entry, error) {
	p := newParcel(e)
	if err := p.record(ctx, d.journal, d.log, heard...); err != nil {
		for _, c := range d.couriers() {
			c.behind.Store(true) // it may have been stored all the same
		}
		return e, err
	}
	if p.latest.Seq != e.Seq {
		d.Offer(p.latest)
	}
	return p.latest, nil
}
