package journal

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A Backlog is how far the consumer of a queue has come.
type Backlog struct {
	// Taken counts deliveries, and Waiting the messages that have no record.
	Taken, Waiting uint64
	// Since is when the first of those arrived.
	Since time.Time
}

// A Queue names a consumer, whose handle is not safe to ask while it is in use.
type Queue struct{ Stream, consumer string }

// QueueOf names a consumer that was just made.
func QueueOf(c jetstream.Consumer) Queue { return Queue{c.CachedInfo().Stream, c.CachedInfo().Name} }

// Backlog asks the server about a queue.
func (j *Journal) Backlog(ctx context.Context, q Queue) (Backlog, error) {
	consumer, err := j.js.Consumer(ctx, q.Stream, q.consumer)
	if err != nil {
		return Backlog{}, err
	}
	info := consumer.CachedInfo()
	b := Backlog{Taken: info.Delivered.Consumer, Waiting: info.NumPending + uint64(info.NumAckPending)}
	if b.Waiting == 0 {
		return b, nil
	}
	stream, err := j.js.Stream(ctx, q.Stream)
	if err != nil {
		return b, err
	}
	first, err := stream.GetMsg(ctx, info.AckFloor.Stream+1, jetstream.WithGetMsgSubject(cmp.Or(info.Config.FilterSubject, ">")))
	if err == nil {
		b.Since = first.Time
	} else if errors.Is(err, jetstream.ErrMsgNotFound) {
		err = nil // it was taken meanwhile
	}
	return b, err
}
