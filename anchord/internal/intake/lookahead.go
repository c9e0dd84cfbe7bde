package intake

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
)

// All sources share one queue, which its consumer delivers in order. So that one
// source's backlog holds up no other, the look-ahead reads the other sources'
// messages from the stream, and records them early. Each stays in the queue until
// the consumer delivers it, and is acknowledged then. After a crash it is a repeat.
//
// A consumer for each source would be plainer, but a work queue allows none beside
// the unfiltered one that daemons of earlier releases use.
const (
	lookAheadInterval = 250 * time.Millisecond
	// lookAheadBatch bounds the messages of one source in one look.
	lookAheadBatch = 64
)

// lookAhead runs until stop is called, which waits for its tasks.
func (r *reader) lookAhead(s *schedule) (stop func()) {
	ctx, cancel := context.WithCancel(r.stop)
	var tasks sync.WaitGroup
	tasks.Go(func() {
		for pause.For(ctx, lookAheadInterval) {
			if s.waiting.Load() || s.deep.Load() {
				r.look(ctx, s, &tasks)
			}
			if s.waiting.Load() {
				continue
			}
			select {
			case <-s.active:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		tasks.Wait()
	}
}

// look gives up at an error, since the consumer comes to every message anyway.
func (r *reader) look(ctx context.Context, s *schedule, tasks *sync.WaitGroup) {
	s.forgetPassed()
	subjects, peek, err := r.queue.Subjects(ctx)
	if len(subjects) == 1 {
		return
	}
	for i := 0; i < len(subjects) && err == nil; i++ {
		// As a filter, a subject with a wildcard would match the other sources too.
		if !strings.ContainsAny(subjects[i], "*>") {
			err = r.goAhead(ctx, s, tasks, peek, subjects[i])
		}
	}
	if err != nil && ctx.Err() == nil {
		r.Log.Debug("could not look ahead in the queue", "stream", r.queue.Stream, "err", err)
	}
}

func (r *reader) goAhead(ctx context.Context, s *schedule, tasks *sync.WaitGroup, peek journal.Peek, subject string) error {
	for range lookAheadBatch {
		after, ok := s.mayGoAhead(subject)
		if !ok {
			return nil
		}
		msg, err := peek(ctx, subject, after)
		if msg == nil {
			return err
		}
		j := r.read(subject, msg.Data, msg.Sequence)
		t := s.startEarly(position{msg.Sequence, msg.Time.UnixNano()}, subject, j, r.weight(j))
		if t == nil {
			return nil
		}
		tasks.Go(func() { s.end(t, r.record(j, t.turn, true)) })
	}
	return nil
}
