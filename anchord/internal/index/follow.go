package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const (
	// A commit costs two fsyncs and a page for nearly every key, so it waits for
	// company: briefly if someone is waiting for the index, and otherwise longer.
	shortLinger = 10 * time.Millisecond
	linger      = 500 * time.Millisecond
	maxBatch    = 8000
	// stalledAfter is how long the index may stand still behind the journal
	// before it is read afresh. It outlasts one timed-out attempt to begin.
	stalledAfter = 12 * time.Second
)

// Follow applies the journal until ctx ends, which is no error. It calls seen,
// which must not block, for each record of every daemon as it is read.
func (x *Index) Follow(ctx context.Context, seen func(record.Record)) error {
	entries := make(chan journal.Entry, maxBatch)
	g, following := errgroup.WithContext(ctx)
	g.Go(func() error {
		defer close(entries)
		return x.read(following, entries, seen)
	})
	g.Go(func() error {
		for first := range entries {
			for waited := time.Duration(0); len(entries) < maxBatch/2 && following.Err() == nil && (waited == 0 || waited < linger && x.waiters.Load() == 0); waited += shortLinger {
				time.Sleep(shortLinger)
			}
			batch := []journal.Entry{first}
			for range len(entries) {
				batch = append(batch, <-entries)
			}
			err := catchDamage(func() error { return x.commit(batch) })
			if errors.Is(err, errDamaged) {
				x.broken.Store(true)
				return fmt.Errorf("write the index: %w; the next start rebuilds it", err)
			} else if err != nil {
				return fmt.Errorf("write the index: %w", err)
			}
		}
		return nil
	})
	if err := g.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// read outlasts a server that is gone and a cluster that has no leader. It ends,
// with no error, once the journal is known to have lost records.
func (x *Index) read(ctx context.Context, entries chan<- journal.Entry, seen func(record.Record)) error {
	cursor, _ := x.position()
	for x.journal.Loss().Err() == nil {
		tailing, cancel := context.WithCancel(ctx)
		x.restart.Store(&cancel)
		err := x.journal.Tail(tailing, cursor, func(e journal.Entry, err error) error {
			if errors.Is(err, record.ErrNewer) {
				return err // to skip it could leave its anchor undelivered
			} else if err != nil {
				x.log.Error("the journal holds something that is not a record; check who may write there", "err", err)
			}
			seen(e.Record)
			select {
			case entries <- e:
				cursor = e.Seq
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		cancel()
		if errors.Is(err, record.ErrNewer) || errors.Is(err, jetstream.ErrStreamNotFound) || !pause.For(ctx, time.Second) {
			return err
		}
		x.log.Warn("cannot read the journal; retrying", "err", err)
	}
	return nil
}

// commit moves the cursor in the transaction that applies the entries, so a
// crash can only leave the index behind the journal.
func (x *Index) commit(batch []journal.Entry) error {
	last := batch[len(batch)-1]
	err := x.db.Update(func(tx *bolt.Tx) error {
		touched := map[anchor.ID]bool{}
		for _, e := range batch {
			id, err := applyMembership(tx, e)
			if err = cmp.Or(err, apply(tx, e)); err != nil {
				return err
			} else if id != nil {
				touched[*id] = true
			}
		}
		for id := range touched {
			if err := markLagging(tx, id); err != nil {
				return err
			}
		}
		if err := cmp.Or(growTree(tx, batch), tally(tx, batch), x.saveFurthest(tx)); err != nil {
			return err
		}
		return tx.Bucket(metaBucket).Put(cursorKey, cursorValue(last.Seq, last.Bytes))
	})
	if err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.cursor < x.headAtOpen && last.Seq >= x.headAtOpen {
		close(x.caughtUp)
	}
	x.cursor = last.Seq
	close(x.advanced)
	x.advanced = make(chan struct{})
	return nil
}

func (x *Index) position() (cursor uint64, advanced <-chan struct{}) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.cursor, x.advanced
}

// Sync waits until the index holds everything that was stored before the call.
func (x *Index) Sync(ctx context.Context) error {
	head, err := x.journal.Head(ctx)
	if err != nil {
		return err
	}
	return x.Reach(ctx, head)
}

// Reach waits until the index holds the journal up to the given sequence.
func (x *Index) Reach(ctx context.Context, head uint64) error {
	x.waiters.Add(1)
	defer x.waiters.Add(-1)
	for cursor, advanced := x.position(); cursor < head; cursor, advanced = x.position() {
		select {
		case <-advanced:
		case <-time.After(stalledAfter):
			// A consumer that died with its server can stay silent, and report nothing.
			if restart := x.restart.Swap(nil); restart != nil {
				(*restart)()
			}
		case <-x.journal.Damaged():
			return x.journal.Loss().Err()
		case <-ctx.Done():
			return fmt.Errorf("the index has read %d of %d records: %w", cursor, head, ctx.Err())
		}
	}
	return nil
}
