package client

import (
	"context"
	"sync"
	"time"
)

// All members of a compact batch come in one message, which is acknowledged once none
// has anything left to do. Until then, a replica remembers which of them wait. One that
// does not remember asks about every member again, and is told that most are done.

// waitingLeaves says when each waiting member of a batch is due.
type waitingLeaves map[int]time.Time

const maxWaitingBatches = 1024

// attemptMembers is [replica.attempt] for the members of a compact batch.
func (r *replica) attemptMembers(ctx context.Context, batch Record, attempts uint64) (wait time.Duration) {
	earlier, remembered := r.waiting.Get(batch.AnchorID)
	var (
		attempting sync.WaitGroup
		mu         sync.Mutex
		waiting    = waitingLeaves{}
	)
	postpone := func(leaf int, due time.Time) {
		mu.Lock()
		defer mu.Unlock()
		waiting[leaf] = due
	}
	_, err := r.client.tellMembers(ctx, batch, 0, func(leaf int, member Record) error {
		due, waits := earlier[leaf]
		if remembered && !waits {
			return nil
		}
		if time.Now().Before(due) {
			postpone(leaf, due)
			return nil
		}
		if err := r.handlers.Acquire(ctx, 1); err != nil {
			return err
		}
		attempting.Go(func() {
			defer r.handlers.Release(1)
			if wait := r.attempt(ctx, member, attempts); wait > 0 {
				postpone(leaf, time.Now().Add(wait))
			}
		})
		return nil
	})
	attempting.Wait()

	switch {
	case err != nil && ctx.Err() != nil:
		return atOnce
	case err != nil:
		r.Logger.Warn("a batch's members will be read again", "batch", batch.AnchorID, "in", backoff(attempts), "err", err)
		return backoff(attempts)
	case len(waiting) == 0:
		r.waiting.Remove(batch.AnchorID)
		return 0
	}
	r.waiting.Add(batch.AnchorID, waiting)
	return waiting.untilNext()
}

func (w waitingLeaves) untilNext() time.Duration {
	var next time.Time
	for _, due := range w {
		if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return max(time.Until(next), atOnce)
}
