package intake

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// maxMembers closes a window early. It bounds a window's memory, and keeps
// each member's proof to fifteen hashes.
const maxMembers = 1 << 15

// A window gathers the members of one batch.
type window struct {
	members []record.Record
	place   map[anchor.ID]int
	full    chan struct{}

	// done is closed once the rest are set.
	done    chan struct{}
	entries []journal.Entry
	err     error
}

// windows holds the window that new members join. It closes when its time is up,
// when it is full, or at a stop, and its members are then stored as one batch.
type windows struct {
	mu   sync.Mutex
	open *window
	// flushing is set by a stop: no window waits from then on.
	flushing bool
	// sealing lets each window see what the one before it stored.
	sealing sync.Mutex
}

// Flush closes the open window now, and each later one at once.
func (in *Intake) Flush() {
	in.windows.mu.Lock()
	defer in.windows.mu.Unlock()
	in.windows.flushing = true
	in.windows.closeOpen()
}

func (ws *windows) closeOpen() {
	if ws.open != nil {
		close(ws.open.full)
		ws.open = nil
	}
}

// join adds the members to a window, which the first of them opens. It returns
// their current records once they and their batch are stored.
func (in *Intake) join(ctx context.Context, members []record.Record) ([]journal.Entry, error) {
	ws := &in.windows
	ws.mu.Lock()
	if ws.open != nil && len(ws.open.members)+len(members) > maxMembers {
		ws.closeOpen()
	}
	if ws.open == nil {
		ws.open = &window{place: map[anchor.ID]int{}, full: make(chan struct{}), done: make(chan struct{})}
		go in.seal(ctx, ws.open)
	}
	w := ws.open
	places := make([]int, len(members))
	for i, r := range members {
		place, repeat := w.place[r.AnchorID]
		if !repeat {
			place = len(w.members)
			w.place[r.AnchorID] = place
			w.members = append(w.members, r)
		}
		places[i] = place
	}
	if ws.flushing {
		ws.closeOpen()
	}
	ws.mu.Unlock()

	select {
	case <-w.done:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	entries := make([]journal.Entry, len(members))
	for i := 0; i < len(places) && w.err == nil; i++ {
		entries[i] = w.entries[places[i]]
	}
	return entries, w.err
}

func (in *Intake) seal(ctx context.Context, w *window) {
	ctx = context.WithoutCancel(ctx) // it serves other callers too
	defer close(w.done)
	select {
	case <-w.full:
	case <-time.After(in.Window):
	}
	in.windows.mu.Lock()
	if in.windows.open == w {
		in.windows.open = nil
	}
	in.windows.mu.Unlock()

	defer in.Journal.Pressure.Add(len(w.members))()
	in.windows.sealing.Lock()
	defer in.windows.sealing.Unlock()
	w.entries = make([]journal.Entry, len(w.members))
	w.err = in.storeWindow(ctx, w)
}

// storeWindow leaves out the members that have become anchors meanwhile.
func (in *Intake) storeWindow(ctx context.Context, w *window) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var fresh selection
	if err := in.Index.Sync(ctx); err != nil {
		return err
	}
	for i, r := range w.members {
		if !in.Index.Has(r.AnchorID) {
			fresh.add(i, r)
			continue
		}
		w.entries[i], err = in.Journal.Latest(ctx, journal.KeyOf(r))
		if err != nil {
			return err
		}
	}
	return fresh.store(ctx, w.entries, in.storeBatch)
}

// storeBatch stores the batch, and then each member. A crash between the two
// leaves a batch with members that no record cites. That is harmless: their
// requests were not acknowledged, and come again for another batch. So is a
// member that loses its compare-and-swap: it already cites a batch.
func (in *Intake) storeBatch(ctx context.Context, members []record.Record) ([]journal.Entry, error) {
	ids := make([]anchor.ID, len(members))
	for i, r := range members {
		ids[i] = r.AnchorID
	}
	claim, places, err := record.NewBatch(ids)
	if err != nil {
		return nil, err
	}
	batch, err := in.anchor(ctx, claim, record.Evidence{Role: record.Authorization, Ref: fmt.Sprint("window:", len(ids)), Digest: claim.Root})
	if err != nil {
		return nil, err
	}
	// The same members make the same batch, which may have come further since.
	if batch.Revision > 1 {
		batch, err = in.Journal.First(ctx, journal.KeyOf(batch.Record))
		if err != nil {
			return nil, err
		}
	}
	now, first := in.Journal.Now().UTC(), batch.Stored
	for i, r := range members {
		members[i] = lifecycle.Join(r, places[i], first, now)
	}
	return in.store(ctx, members)
}
