package api

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	concurrency = 16
	callTimeout = 30 * time.Second
	// queueBytes bounds the calls that one endpoint holds. Each weighs its body
	// and callOverhead, which stands for its goroutine.
	queueBytes   = 64 << 20
	callOverhead = 4 << 10
)

var (
	errBusy     = unavailable("too many calls are waiting")
	errStopping = unavailable("the daemon is stopping")
)

// A queue holds one endpoint's calls. Left to wait in the subscription, those
// past its limit would be dropped with no reply.
type queue struct {
	room, turns *semaphore.Weighted
	timeout     time.Duration
}

func newQueue(e endpoint) queue {
	return queue{room: semaphore.NewWeighted(queueBytes), turns: semaphore.NewWeighted(e.turns), timeout: e.timeout}
}

// add never waits, and has reply called exactly once.
func (q queue) add(work context.Context, size int, answer func(context.Context) ([]byte, error), reply func([]byte, error)) {
	weight := min(int64(size)+callOverhead, queueBytes)
	if !q.room.TryAcquire(weight) {
		reply(nil, errBusy)
		return
	}
	go func() {
		defer q.room.Release(weight)
		if q.turns.Acquire(work, 1) != nil {
			reply(nil, errStopping)
			return
		}
		defer q.turns.Release(1)
		ctx, cancel := context.WithTimeout(work, q.timeout)
		defer cancel()
		reply(answer(ctx))
	}()
}

// drain returns once every call has its reply, which the end of work hastens.
// The queue takes no more.
func (q queue) drain() { _ = q.room.Acquire(context.Background(), queueBytes) }
