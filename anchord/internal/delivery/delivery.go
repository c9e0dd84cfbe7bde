// Package delivery sends stored events to relays, reads them back, and records
// what each relay did.
//
//	Offer ─┐                                        ┌─ worker for another relay
//	       ├─▶ queue ─▶ attempt: send, read back ───┴─▶ recorder ─▶ journal
//	sweep ─┘
//
// Each relay has a worker of its own, so no relay waits for another. The worker's
// queue takes sources in turn. Each attempt emits what it heard as results, and
// the one recorder merges the results for an anchor and writes its next record.
//
// Nothing here needs to survive a crash. What is owed is in the journal, and
// whatever was dropped, failed or cut short is found again by a sweep.
package delivery

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/metrics"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Config is what delivery depends on.
type Config struct {
	Journal *journal.Journal
	Index   *index.Index
	Reread  config.Reread
	// Key answers the relays' NIP-42 challenges.
	Key     relay.Signer
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// A Delivery is the workers of all the configured relays, and their recorder.
type Delivery struct {
	cfg      Config
	recorder *recorder

	current atomic.Pointer[[]*relayWorker]
	// changed tells Run that there may be workers to start.
	changed chan struct{}
}

// New returns a delivery with no relays yet.
func New(cfg Config) *Delivery {
	d := &Delivery{cfg: cfg, recorder: newRecorder(cfg.Journal, cfg.Log), changed: make(chan struct{}, 1)}
	d.current.Store(new([]*relayWorker))
	return d
}

// Offer queues a new or changed anchor for each relay that is owed it. It never
// blocks.
func (d *Delivery) Offer(e journal.Entry) {
	var attempts []*attempt
	shortestQueue := maxQueued
	for _, w := range d.workers() {
		if a := w.prepare(e); a != nil {
			attempts = append(attempts, a)
			shortestQueue = min(shortestQueue, w.queue.len())
		}
	}
	// The recorder must know of every attempt before the first can have a result.
	for _, a := range attempts {
		a.track(e, a.worker.keepsUpWith(shortestQueue))
	}
	for _, a := range attempts {
		a.worker.enqueue(a, newAnchors)
	}
}

// Observe is told of every record, so that a cancellation or retirement by any
// daemon stops what this one has queued. It never blocks.
func (d *Delivery) Observe(r record.Record) {
	if r.State == record.Cancelling || r.State == record.Retired {
		d.withdraw(r.AnchorID)
	}
}

// Halt sends the anchor's event no more. It waits until the answers to what was
// already sent are recorded, or ctx ends.
func (d *Delivery) Halt(ctx context.Context, id anchor.ID) {
	for _, a := range d.withdraw(id) {
		select {
		case <-a.done:
		case <-ctx.Done():
		}
	}
}

// withdraw keeps an anchor's event from being sent, and returns the attempts that
// may have sent it already.
func (d *Delivery) withdraw(id anchor.ID) (started []*attempt) {
	for _, w := range d.workers() {
		a := w.attemptAt(id)
		if a == nil {
			continue
		}
		a.withdraw()
		if a.started.Load() {
			started = append(started, a)
		}
	}
	return started
}
