package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
)

// A Queue is a stream of requests, and the daemons' durable consumer of it. It
// stays valid when that consumer is deleted and made again.
type Queue struct {
	Stream string
	*queue
}

type queue struct {
	js       jetstream.JetStream
	consumer string
	// filter is an input's subject in someone else's stream, and captured is its
	// subject if the stream is ours.
	filter, captured string
	// prepare makes or checks the stream.
	prepare func(context.Context) error

	steps atomic.Uint64

	mu sync.Mutex
	// arrivals has the time at which each message was stored, by its sequence,
	// from its delivery to this daemon until its acknowledgement.
	arrivals map[uint64]time.Time
}

func (j *Journal) newQueue(stream, consumer string, prepare func(context.Context) error) Queue {
	return Queue{stream, &queue{js: j.js, consumer: consumer, prepare: prepare, arrivals: map[uint64]time.Time{}}}
}

// Requests returns the durable consumer of queued requests.
func (j *Journal) Requests(ctx context.Context) (jetstream.Consumer, error) {
	q := j.newQueue(string(j.cfg.RootsStream), names.RootsConsumer, func(ctx context.Context) error {
		_, err := j.ensure(ctx, j.rootsStream())
		return err
	})
	return q.Open(ctx)
}

type queueConsumer struct {
	jetstream.Consumer
	queue Queue
}

// QueueOf returns the queue of a consumer from [Journal.Requests] or [Journal.Input].
func QueueOf(c jetstream.Consumer) Queue { return c.(queueConsumer).queue }

// Open returns the queue's consumer. It makes whichever of the consumer and our
// own stream is missing.
func (q Queue) Open(ctx context.Context) (jetstream.Consumer, error) {
	if err := q.prepare(ctx); err != nil {
		return nil, err
	}
	consumer, err := q.js.CreateOrUpdateConsumer(ctx, q.Stream, jetstream.ConsumerConfig{
		Durable:       q.consumer,
		FilterSubject: q.filter,
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       pull.AckWait,
		MaxAckPending: -1, // each daemon bounds what it holds, which may be a whole window
	})
	if err != nil {
		return nil, fmt.Errorf("consume stream %s: %w", q.Stream, advise(err))
	}
	return queueConsumer{consumer, q}, nil
}

// Subjects returns those that have a message in the queue, and a way to read them.
func (q Queue) Subjects(ctx context.Context) (subjects []string, next Peek, err error) {
	stream, err := q.js.Stream(ctx, q.Stream)
	if err != nil {
		return nil, nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return nil, nil, err
	}
	next = func(ctx context.Context, subject string, after uint64) (*jetstream.RawStreamMsg, error) {
		msg, err := stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subject))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, nil
		}
		return msg, err
	}
	return slices.Collect(maps.Keys(info.State.Subjects)), next, nil
}

// A Peek returns a subject's first message after a sequence, or nil if there is
// none. The message stays in the queue.
type Peek func(ctx context.Context, subject string, after uint64) (*jetstream.RawStreamMsg, error)
