package api

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
)

const (
	concurrency = 16
	// actConcurrency is for calls that mostly wait, and share their commits.
	actConcurrency = 512
	callTimeout    = 30 * time.Second
	// maxWait bounds a call's wait for its turn. Callers give up after 30 seconds by
	// default, and a token must not be spent for one that has.
	maxWait = 20 * time.Second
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
	// Each of these is nil unless calls take turns in that way.
	byAnchor, bySource *lines
}

func newQueue(e endpoint) queue {
	q := queue{
		room:    semaphore.NewWeighted(queueBytes),
		reserve: semaphore.NewWeighted(reserveBytes),
		turns:   semaphore.NewWeighted(e.turns),
		timeout: e.timeout,
		held:    &weights{bySubject: map[string]int64{}},
	}
	if e.anchorTurns > 0 {
		q.byAnchor = anchorLines(e.anchorTurns)
	}
	if names.Call(e.name).HasSourceSubject() {
		q.bySource = sourceLines(e.turns / 2)
	}
	return q
}

func weightOf(req request) int64 { return min(int64(len(req.body))+callOverhead, queueBytes) }

// add never waits, and has reply called exactly once.
func (q queue) add(work context.Context, subject string, req request, answer func(context.Context) ([]byte, error), reply func([]byte, error)) {
	release := q.admit(subject, weightOf(req))
	if release == nil {
		reply(nil, errBusy)
		return
	}
	go func() {
		defer release()
		endTurn, err := q.awaitTurn(work, req)
		if err != nil && work.Err() != nil {
			err = errStopping
		}
		if err != nil {
			reply(nil, err)
			return
		}
		defer endTurn()
		ctx, cancel := context.WithTimeout(work, q.timeout)
		defer cancel()
		reply(answer(ctx))
	}()
}

func (q queue) awaitTurn(work context.Context, req request) (end func(), err error) {
	ctx, cancel := context.WithTimeout(work, maxWait)
	defer cancel()
	leaveAnchorLine, leaveSourceLine := func() {}, func() {}
	if q.byAnchor != nil {
		if leaveAnchorLine, err = q.byAnchor.await(ctx, req); err != nil {
			return nil, err
		}
	}
	if q.bySource != nil && req.source != "" {
		if leaveSourceLine, err = q.bySource.await(ctx, req); err != nil {
			leaveAnchorLine()
			return nil, err
		}
	}
	leaveLines := func() {
		leaveSourceLine()
		leaveAnchorLine()
	}
	if q.turns.Acquire(ctx, 1) != nil {
		leaveLines()
		return nil, errBusy
	}
	return func() {
		q.turns.Release(1)
		leaveLines()
	}, nil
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
