package api

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// recheck is how soon a wait learns of a record while the index is behind.
const recheck = 2 * time.Second

// isSettled reports whether an anchor is complete, or will not become so by waiting.
func isSettled(r record.Record) bool { return r.State == record.Complete || r.Obstacle() != nil }

// Await replaces each record with its anchor's latest, once that is settled or the
// wait is over. If the daemon stops or the journal cannot be read, the records that
// were last seen stay.
func (a *API) Await(ctx context.Context, records []record.Stored, wait time.Duration) {
	deadline := time.Now().Add(wait)
	// Once the wait is over, the rest are still read once each.
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(callTimeout))
	defer cancel()
	defer context.AfterFunc(a.running, cancel)()
	for i := range records {
		if !isSettled(records[i].Record) && a.awaitOne(ctx, &records[i], deadline) != nil {
			return
		}
	}
}

func (a *API) awaitOne(ctx context.Context, r *record.Stored, deadline time.Time) error {
	changed := pause.NewSignal()
	defer a.waiters.add(r.AnchorID, changed)()
	if r.Batch != nil { // a compact member has no record of its own
		defer a.waiters.add(r.Batch.AnchorID, changed)()
	}
	for ctx.Err() == nil {
		latest, err := a.Journal.Latest(ctx, journal.KeyOf(r.Record))
		if err == nil {
			*r = latest.Stored
		}
		left := time.Until(deadline)
		if isSettled(r.Record) || left <= 0 {
			return err
		}
		changed.Wait(ctx, min(left, recheck))
	}
	return ctx.Err()
}

// Observe wakes those that wait for the record's anchor. It never blocks.
func (a *API) Observe(r record.Record) { a.waiters.notify(r.AnchorID) }

// waiters holds a signal for each wait that is under way.
type waiters struct {
	mu   sync.Mutex
	byID map[anchor.ID][]*pause.Signal
}

func (w *waiters) add(id anchor.ID, signal *pause.Signal) (remove func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byID == nil {
		w.byID = map[anchor.ID][]*pause.Signal{}
	}
	w.byID[id] = append(w.byID[id], signal)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.byID[id] = slices.DeleteFunc(w.byID[id], func(s *pause.Signal) bool { return s == signal })
		if len(w.byID[id]) == 0 {
			delete(w.byID, id)
		}
	}
}

func (w *waiters) notify(id anchor.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, signal := range w.byID[id] {
		signal.Notify()
	}
}
