package journal

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A Backlog is how far the consumer of a queue has come.
type Backlog struct {
	// Taken changes with each delivery and each [Queue.Step].
	Taken uint64
	// Waiting counts the messages that have no record.
	Waiting uint64
	// Since is when the first of those arrived.
	Since time.Time
}

// Step notes progress that the server cannot see, such as part of one message.
func (q Queue) Step() { q.steps.Add(1) }

// Delivered notes when a message was stored, until it is [Queue.Acknowledged].
func (q Queue) Delivered(seq uint64, stored time.Time) {
	if q.filter == "" {
		return // our own streams tell the age of their first message
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.arrivals[seq] = stored
}

// Acknowledged notes that a message no longer waits.
func (q Queue) Acknowledged(seq uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.arrivals, seq)
}

// Backlog asks the server about a queue. It fetches no message: one large request,
// fetched by each health check, can break a leaf node's link.
func (j *Journal) Backlog(ctx context.Context, q Queue) (Backlog, error) {
	b := Backlog{Taken: q.steps.Load()}
	consumer, err := j.js.Consumer(ctx, q.Stream, q.consumer)
	deleted := errors.Is(err, jetstream.ErrConsumerNotFound)
	if err != nil && !deleted {
		return b, ignoreDeletedStream(err)
	}
	var earliest time.Time
	if !deleted {
		info := consumer.CachedInfo()
		b.Taken += info.Delivered.Consumer
		b.Waiting = info.NumPending + uint64(info.NumAckPending)
		earliest = q.earliestArrival(info.AckFloor.Stream)
		if b.Waiting == 0 {
			return b, nil
		}
	}

	stream, err := j.js.Stream(ctx, q.Stream)
	if err != nil {
		return b, ignoreDeletedStream(err)
	}
	state := stream.CachedInfo().State
	switch {
	case q.filter == "" && state.Msgs > 0: // a work queue holds only what waits
		b.Since = state.FirstTime
		if deleted {
			b.Waiting = state.Msgs
		}
	case !earliest.IsZero():
		b.Since = earliest
	case b.Waiting > 0: // none has reached this daemon, so this is a lower bound on the age
		b.Since = state.LastTime
	}
	return b, nil
}

// ignoreDeletedStream keeps a health check from failing while intake makes the
// queue again.
func ignoreDeletedStream(err error) error {
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

// earliestArrival also forgets the messages up to floor, which another daemon may
// have acknowledged.
func (q Queue) earliestArrival(floor uint64) (earliest time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	maps.DeleteFunc(q.arrivals, func(seq uint64, _ time.Time) bool { return seq <= floor })
	for _, stored := range q.arrivals {
		if earliest.IsZero() || stored.Before(earliest) {
			earliest = stored
		}
	}
	return earliest
}
