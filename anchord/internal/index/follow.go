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
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const (
	// A commit costs three fsyncs, so it waits for company: briefly if someone is
	// waiting for the index, and otherwise longer.
	shortLinger = 5 * time.Millisecond
	linger      = 500 * time.Millisecond
	// maxWaiting bounds the weight of the arrivals that are read and not committed.
	maxWaiting = 8000
	// progressInterval spaces the log's lines about a rebuild.
	progressInterval = 10 * time.Second
)

// A backlog carries arrivals from the reader of the journal to the writer of the index.
type backlog struct {
	arrivals chan *arrival
	room     *semaphore.Weighted
}

// Follow applies the journal until ctx ends, which is no error. It calls seen,
// which must not block, for each record of every daemon as it is read.
func (x *Index) Follow(ctx context.Context, seen func(record.Record)) error {
	b := backlog{make(chan *arrival, maxWaiting), semaphore.NewWeighted(maxWaiting)}
	g, following := errgroup.WithContext(ctx)
	g.Go(func() error {
		defer close(b.arrivals)
		return x.read(following, b, seen)
	})
	g.Go(func() error { return x.write(following, b) })
	err := g.Wait()
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the end of ctx is no error
	}
	return err
}

// read outlasts a server that is gone and a cluster that has no leader. It ends,
// with no error, once the journal is known to have lost records.
func (x *Index) read(ctx context.Context, b backlog, seen func(record.Record)) error {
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
			a := &arrival{Entry: e}
			if err := x.readLeaves(tailing, a); err != nil {
				return err
			}
			seen(e.Record)
			if err := b.room.Acquire(ctx, a.weight()); err != nil {
				return err
			}
			b.arrivals <- a
			cursor = e.Seq
			return nil
		})
		cancel()
		if errors.Is(err, record.ErrNewer) || errors.Is(err, jetstream.ErrStreamNotFound) || !pause.For(ctx, time.Second) {
			return err
		}
		x.log.Warn("cannot read the journal; retrying", "err", err)
	}
	return nil
}

// write commits until the reader has ended, or the index is found damaged.
func (x *Index) write(ctx context.Context, b backlog) error {
	progress := rate.Sometimes{Interval: progressInterval}
	for {
		var first *arrival
		select {
		case first = <-b.arrivals:
		case <-x.broken.Done():
			return fmt.Errorf("the index cannot be used: %w; the next start rebuilds it", context.Cause(x.broken))
		}
		if first == nil {
			return nil
		}
		group, weight := x.gather(ctx, b, first)
		rebuilding := !x.IsCaughtUp()
		err := catchDamage(func() error { return x.commit(group) })
		x.noteDamage(err)
		if errors.Is(err, errDamaged) {
			return fmt.Errorf("the index cannot be used: %w; the next start rebuilds it", err)
		} else if err != nil {
			return fmt.Errorf("write the index: %w", err)
		}
		b.room.Release(weight)

		if rebuilding && x.IsCaughtUp() {
			x.log.Info("the index has caught up with the journal")
		} else if rebuilding {
			progress.Do(func() { x.log.Info("building the index", "progress", x.Rebuild()) })
		}
	}
}

// gather returns the arrivals that are to share a commit, and their weight.
func (x *Index) gather(ctx context.Context, b backlog, first *arrival) (group []*arrival, weight int64) {
	take := func(a *arrival) {
		group = append(group, a)
		weight += a.weight()
	}
	take(first)
	for waited := time.Duration(0); weight < maxWaiting/2 && waited < linger; waited += shortLinger {
		pause.For(ctx, shortLinger)
		for range len(b.arrivals) {
			take(<-b.arrivals)
		}
		if ctx.Err() != nil || x.waiters.Load() > 0 {
			break
		}
	}
	return group, weight
}

// commit stores the keys, and then the rest together with the cursor. A crash can
// only leave the cursor behind, and what is past it is then applied again.
func (x *Index) commit(group []*arrival) error {
	if err := x.loadSeenNames(); err != nil {
		return err
	}
	if err := x.storeKeys(group); err != nil {
		return err
	}
	last := group[len(group)-1]
	err := x.db.Update(func(tx *bolt.Tx) error {
		if err := cmp.Or(applyAll(tx, group), applyOrder(tx, group), growTree(tx, group), tally(tx, group), x.saveFurthest(tx)); err != nil {
			return err
		}
		if err := x.queueReviews(tx, group); err != nil {
			return err
		}
		if err := save(tx, anchorsKey, x.keys.anchors.Load()); err != nil {
			return err
		}
		if group[0].Seq == 1 {
			if err := save(tx, firstKey, digest.Sum(group[0].Bytes)); err != nil {
				return err
			}
		}
		return tx.Bucket(metaBucket).Put(cursorKey, cursorValue(last.Seq, last.Bytes))
	})
	if err == nil {
		x.committedAnchors.Store(x.keys.anchors.Load())
		x.advance(last.Seq)
	}
	return err
}

func applyAll(tx *bolt.Tx, group []*arrival) error {
	touched := map[anchor.ID]bool{}
	for _, a := range group {
		if !a.isAnchor() {
			continue
		}
		batch, err := applyMembership(tx, a.Entry)
		if err := cmp.Or(err, apply(tx, a)); err != nil {
			return err
		}
		if batch != nil {
			touched[*batch] = true
		}
	}
	for batch := range touched {
		if err := markLagging(tx, batch); err != nil {
			return err
		}
	}
	return nil
}
