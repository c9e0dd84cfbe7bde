package api

import (
	"context"
	"sync"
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
	// reserveBytes more are kept for subjects that hold less than modestBytes, so
	// that a source which fills the queue shuts out no other.
	reserveBytes = 16 << 20
	modestBytes  = 2 << 20
)

var (
	errBusy     = unavailable("too many calls are waiting")
	errStopping = unavailable("the daemon is stopping")
)

// A queue holds one endpoint's calls. Left to wait in the subscription, those
// past its limit would be dropped with no reply.
type queue struct {
	room, reserve, turns *semaphore.Weighted
	timeout              time.Duration
	held                 *weights
}

func newQueue(e endpoint) queue {
	return queue{
		room:    semaphore.NewWeighted(queueBytes),
		reserve: semaphore.NewWeighted(reserveBytes),
		turns:   semaphore.NewWeighted(e.turns),
		timeout: e.timeout,
		held:    &weights{bySubject: map[string]int64{}},
	}
}

// add never waits, and has reply called exactly once.
func (q queue) add(work context.Context, subject string, size int, answer func(context.Context) ([]byte, error), reply func([]byte, error)) {
	release := q.admit(subject, min(int64(size)+callOverhead, queueBytes))
	if release == nil {
		reply(nil, errBusy)
		return
	}
	go func() {
		defer release()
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

// admit returns nil if there is no room for the call.
func (q queue) admit(subject string, weight int64) (release func()) {
	held := q.held.add(subject, weight)
	space := q.room
	admitted := space.TryAcquire(weight)
	if !admitted && held <= modestBytes {
		space = q.reserve
		admitted = space.TryAcquire(weight)
	}
	if !admitted {
		q.held.add(subject, -weight)
		return nil
	}
	return func() {
		q.held.add(subject, -weight)
		space.Release(weight)
	}
}

// drain returns once every call has its reply, which the end of work hastens.
// The queue takes no more.
func (q queue) drain() {
	_ = q.room.Acquire(context.Background(), queueBytes)
	_ = q.reserve.Acquire(context.Background(), reserveBytes)
}

// weights sums the calls that are held.
type weights struct {
	mu        sync.Mutex
	bySubject map[string]int64
}

// add returns the subject's new sum.
func (w *weights) add(subject string, weight int64) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bySubject[subject] += weight
	sum := w.bySubject[subject]
	if sum == 0 {
		delete(w.bySubject, subject)
	}
	return sum
}
