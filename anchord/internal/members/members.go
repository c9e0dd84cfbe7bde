// Package members keeps the members of each batch in the state of that batch.
// It works from the index, so any daemon finishes what a crash left undone.
package members

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const (
	// maxHeld bounds the first records that are kept to save reading them back.
	maxHeld = 1 << 15
	// settling is how long a batch may stay partial before its members are told.
	// It is usually complete by then, which saves each member a record.
	settling = 500 * time.Millisecond
	// page is how many members are read and written together.
	page    = 1000
	readers = 16
)

// A Keeper follows the batches of one journal.
type Keeper struct {
	journal *journal.Journal
	index   *index.Index
	log     *slog.Logger
	due     *pause.Signal

	// deliver is told of each compact batch that may now be sent. It must not block.
	deliver func(journal.Entry)
	// held are members' records, by sequence.
	held *lru.Cache[uint64, journal.Entry]
}

// New returns a keeper. Give it every record through [Keeper.Observe].
func New(j *journal.Journal, x *index.Index, deliver func(journal.Entry), log *slog.Logger) *Keeper {
	held, _ := lru.New[uint64, journal.Entry](maxHeld) // only a size below one fails
	return &Keeper{journal: j, index: x, log: log, due: pause.NewSignal(), deliver: deliver, held: held}
}

// Hold takes a member's record that has just been stored.
func (k *Keeper) Hold(e journal.Entry) { k.held.Add(e.Seq, e) }

func (k *Keeper) read(ctx context.Context, seq uint64) (journal.Entry, error) {
	e, held := k.held.Peek(seq)
	if !held {
		return k.journal.At(ctx, seq)
	}
	k.held.Remove(seq)
	return e, nil
}

// Observe never blocks.
func (k *Keeper) Observe(r record.Record) {
	if r.Source == record.BatchSource || r.Batch != nil {
		k.due.Notify()
	}
}

// Run works until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for ctx.Err() == nil {
		wait, err := k.pass(ctx)
		if err != nil && ctx.Err() == nil {
			k.log.Warn("members have not caught up with their batch; will retry", "err", err)
			pause.For(ctx, time.Second)
		} else if wait > 0 {
			k.due.Wait(ctx, wait)
		}
	}
}

// pass returns how long the next may wait if no record comes.
func (k *Keeper) pass(ctx context.Context) (wait time.Duration, err error) {
	if err := k.index.Sync(ctx); err != nil {
		return 0, err
	}
	if err := k.countBatches(ctx); err != nil {
		return 0, err
	}
	keys, err := k.index.LaggingBatches(page)
	wait = math.MaxInt64
	for i := 0; i < len(keys) && err == nil; i++ {
		var batch journal.Entry
		if batch, err = k.journal.Latest(ctx, keys[i]); err != nil {
			break
		}
		if young := k.journal.Now().Sub(batch.At).Abs() < settling; young && batch.State == record.Partial && batch.FirstCompleteAt.IsZero() {
			wait = min(wait, settling)
		} else {
			wait, err = 0, k.bringUp(ctx, batch)
		}
	}
	return wait, err
}

// countBatches notes the repeats of each new compact batch, and has it sent.
func (k *Keeper) countBatches(ctx context.Context) error {
	keys, err := k.index.UncountedBatches(page)
	for i := 0; i < len(keys) && err == nil; i++ {
		err = k.count(ctx, keys[i])
	}
	return err
}

func (k *Keeper) count(ctx context.Context, key journal.Key) error {
	repeats, err := k.index.Repeats(key.ID)
	if err != nil {
		return err
	}
	batch, err := k.journal.Known(ctx, key)
	if err != nil {
		return err
	}
	batch, err = k.journal.Update(ctx, batch, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		return lifecycle.Count(prev.Record, repeats, now), nil
	})
	if err == nil {
		k.deliver(batch)
	}
	return err
}

func (k *Keeper) bringUp(ctx context.Context, batch journal.Entry) error {
	seqs, err := k.index.LaggingMembers(batch.AnchorID)
	if err != nil {
		return err
	}
	defer k.journal.Pressure.Add(len(seqs))() // so that intake cannot outrun us
	for seqs := range slices.Chunk(seqs, page) {
		entries := make([]journal.Entry, len(seqs))
		var reading errgroup.Group
		for first := range readers {
			reading.Go(func() (err error) {
				for i := first; i < len(seqs) && err == nil; i += readers {
					entries[i], err = k.read(ctx, seqs[i])
				}
				return err
			})
		}
		if err := reading.Wait(); err != nil {
			return err
		}
		if err := k.journal.UpdateAll(ctx, entries, follow(batch)); err != nil {
			return err
		}
	}
	return nil
}

func follow(batch journal.Entry) journal.Change {
	return func(prev journal.Entry, now time.Time) (*record.Record, error) {
		if prev.Derived() {
			return nil, nil
		}
		return lifecycle.Follow(prev.Record, batch.Stored, now), nil
	}
}

// Current returns the anchor whose event stands for e: its batch, or else e
// itself. It also returns e, brought up to that batch now.
func (k *Keeper) Current(ctx context.Context, e journal.Entry) (current, carrier journal.Entry, err error) {
	carrier, err = k.journal.Carrier(ctx, e)
	if err != nil || e.Batch == nil {
		return e, carrier, err
	}
	if e.Derived() { // it follows its batch by being read again
		if e, err = k.journal.Known(ctx, journal.KeyOf(e.Record)); err != nil {
			return e, carrier, err
		}
	}
	e, err = k.journal.Update(ctx, e, follow(carrier))
	return e, carrier, err
}
