package intake

import (
	"context"
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A member is a good request on its way into a batch.
type member struct {
	id    anchor.ID
	claim anchor.Claim
	// canonical is its line in the batch's claims list.
	canonical []byte
	private   record.Private
}

func (m *member) key() journal.Key { return journal.Key{Source: m.claim.Source, ID: m.id} }

// bytes is at least the length of its line in either list.
func (m *member) bytes() int {
	const escaping, restOfPrivate = 6, 256
	return max(len(m.canonical)+1, escaping*len(m.private.OnBehalfOf)+restOfPrivate)
}

// A window gathers the members of one batch.
type window struct {
	members []*member
	joined  map[anchor.ID]bool
	bytes   int
	full    chan struct{}

	// done is closed once the members are stored, or err is set.
	done   chan struct{}
	stored storedBatch
	err    error
}

// A storedBatch returns the record that storing a batch gave a member. It returns
// false for one that was an anchor already.
type storedBatch func(anchor.ID) (e journal.Entry, ok bool, err error)

// windows holds the window that new members of one kind of batch join. It closes when
// its time is up, when it is full, or at a stop, and its members are then stored.
type windows struct {
	mu   sync.Mutex
	open *window
	// flushing is set by a stop: no window waits from then on.
	flushing bool
	// sealing lets each window see what the one before it stored.
	sealing sync.Mutex
}

// Flush closes the open windows now, and each later one at once.
func (in *Intake) Flush() {
	for _, ws := range []*windows{&in.eachWindows, &in.compactWindows} {
		ws.mu.Lock()
		ws.flushing = true
		ws.closeOpen()
		ws.mu.Unlock()
	}
}

func (ws *windows) closeOpen() {
	if ws.open != nil {
		close(ws.open.full)
		ws.open = nil
	}
}

// A batchStore stores one kind of batch, whose members the index does not have.
type batchStore func(context.Context, []*member, index.Absence) (storedBatch, error)

// join adds the members to a window, which the first of them opens, and returns it.
func (in *Intake) join(ctx context.Context, ws *windows, store batchStore, members []*member) *window {
	size := 0
	for _, m := range members {
		size += m.bytes()
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w := ws.open; w != nil && (len(w.members)+len(members) > record.MaxMembers || w.bytes+size > record.MaxListBytes) {
		ws.closeOpen()
	}
	if ws.open == nil {
		ws.open = &window{joined: map[anchor.ID]bool{}, full: make(chan struct{}), done: make(chan struct{})}
		go in.seal(ctx, ws, ws.open, store)
	}
	w := ws.open
	for _, m := range members {
		if !w.joined[m.id] {
			w.joined[m.id] = true
			w.members = append(w.members, m)
		}
	}
	w.bytes += size
	if ws.flushing {
		ws.closeOpen()
	}
	return w
}

// wait returns once the window's members are stored.
func (w *window) wait(ctx context.Context) error {
	select {
	case <-w.done:
		return w.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// sealTimeout bounds the storing of one batch.
const sealTimeout = time.Minute

func (in *Intake) seal(ctx context.Context, ws *windows, w *window, store batchStore) {
	defer close(w.done)
	select {
	case <-w.full:
	case <-time.After(in.Batch.Window.Duration):
	}
	ws.mu.Lock()
	if ws.open == w {
		ws.open = nil
	}
	ws.mu.Unlock()

	if ws == &in.eachWindows {
		defer in.Journal.Pressure.Add(len(w.members))()
	}
	ws.sealing.Lock()
	defer ws.sealing.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sealTimeout) // it serves other callers too
	defer cancel()
	w.stored, w.err = in.storeWindow(ctx, w.members, store)
}

// storeWindow leaves out the members that have become anchors meanwhile.
func (in *Intake) storeWindow(ctx context.Context, members []*member, store batchStore) (storedBatch, error) {
	if err := in.Index.Sync(ctx); err != nil {
		return nil, err
	}
	unknown, absence, err := in.Index.Unknown(idsOf(members))
	if err != nil {
		return nil, err
	}
	fresh := make([]*member, len(unknown))
	for n, i := range unknown {
		fresh[n] = members[i]
	}
	if len(fresh) == 0 {
		return func(anchor.ID) (journal.Entry, bool, error) { return journal.Entry{}, false, nil }, nil
	}
	return store(ctx, fresh, absence)
}

func idsOf(members []*member) []anchor.ID {
	ids := make([]anchor.ID, len(members))
	for i, m := range members {
		ids[i] = m.id
	}
	return ids
}
