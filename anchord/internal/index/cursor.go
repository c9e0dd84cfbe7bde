package index

import (
	"context"
	"fmt"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

const (
	// stalledAfter is how long the index may stand still behind the journal
	// before it is read afresh. It outlasts one timed-out attempt to begin.
	stalledAfter = 12 * time.Second
	// rebuildWait is how long a caller waits for a rebuild before it is told of that.
	rebuildWait = 2 * time.Second
)

func (x *Index) advance(seq uint64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.cursor < x.headAtOpen && seq >= x.headAtOpen {
		close(x.caughtUp)
	}
	x.cursor = seq
	close(x.advanced)
	x.advanced = make(chan struct{})
}

func (x *Index) position() (cursor uint64, advanced <-chan struct{}) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.cursor, x.advanced
}

// CaughtUp is closed once the index holds all that was stored before it was opened.
func (x *Index) CaughtUp() <-chan struct{} { return x.caughtUp }

// IsCaughtUp reports whether that is so now.
func (x *Index) IsCaughtUp() bool { return x.Rebuild() == nil }

// Rebuild returns how far the index has come, or nil once it has caught up.
func (x *Index) Rebuild() *overview.Rebuild {
	cursor, _ := x.position()
	if cursor >= x.headAtOpen {
		return nil
	}
	return &overview.Rebuild{Read: cursor, Of: x.headAtOpen}
}

// AwaitRebuild gives a rebuild a moment to end, and otherwise says how far it is. It
// is for a caller that someone is waiting for.
func (x *Index) AwaitRebuild(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, rebuildWait)
	defer cancel()
	err := x.Reach(ctx, x.headAtOpen)
	if progress := x.Rebuild(); progress != nil && ctx.Err() != nil {
		return fmt.Errorf("the index is being built, and has read %s", progress)
	}
	return err
}

// SyncForLookUp is [Index.Sync] for such a caller.
func (x *Index) SyncForLookUp(ctx context.Context) error {
	if err := x.AwaitRebuild(ctx); err != nil {
		return err
	}
	return x.Sync(ctx)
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
