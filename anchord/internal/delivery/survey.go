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
	workers := d.workers()
	answers := make(chan []record.Relay, len(workers))
	asked := 0
	for _, w := range workers {
		if known, ok := w.statusIn(r); ok {
			asked++
			go func() { answers <- resultsOf(known, await(ctx, w.readBack.ask(r.Event))) }()
		}
	}
	for ; asked > 0 && !enough(heard); asked-- {
		heard = append(heard, <-answers...)
	}
	return heard
}

// resultsOf returns what a read shows, if anything. Only a finished answer can
// show a loss: a relay that is unreachable or silent has shown nothing.
func resultsOf(known record.Relay, p relay.Presence) []record.Relay {
	switch p.Status {
	case relay.Served:
		return []record.Relay{{URL: known.URL, Status: record.Served, ServedAt: p.At}}
	case relay.Absent, relay.Invalid:
		return []record.Relay{{URL: known.URL, Status: record.Lost, ServedAt: known.ServedAt, LostAt: time.Now()}}
	default:
		return nil
	}
}

// Note records what a survey heard, and sends what was lost again.
func (d *Delivery) Note(ctx context.Context, e journal.Entry, heard []record.Relay) (journal.Entry, error) {
	if len(heard) == 0 {
		return e, nil
	}
	latest, err := d.recorder.write(ctx, e, heard)
	if err != nil {
		for _, w := range d.workers() {
			w.sweeper.request(e.Source) // it may have been stored all the same
		}
		return e, err
	}
	if latest.Seq != e.Seq {
		d.Offer(latest)
	}
	return latest, nil
}
