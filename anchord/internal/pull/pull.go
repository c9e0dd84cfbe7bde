// Package pull takes messages from a stream, one at a time.
package pull

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// AckWait is how long a dead process's message waits to be delivered again. A
// live process keeps its message for as long as it needs.
const AckWait = 5 * time.Second

// Each calls handle for each message until ctx ends, which is no error, or
// handle fails. handle must acknowledge the message or give it back.
func Each(ctx context.Context, consumer jetstream.Consumer, handle func(jetstream.Msg) error) error {
	messages, err := consumer.Messages(
		jetstream.PullMaxMessages(1), jetstream.PullHeartbeat(AckWait), jetstream.WithMessagesErrOnMissingHeartbeat(false))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for ctx.Err() == nil {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			break
		}
		if err == nil {
			err = hold(msg, handle)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func hold(msg jetstream.Msg, handle func(jetstream.Msg) error) error {
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case <-time.After(AckWait / 3):
				_ = msg.InProgress() // at worst, the message is delivered twice
			case <-done:
				return
			}
		}
	}()
	return handle(msg)
}

// Ordered calls visit for each message after the given sequence, in order,
// until ctx ends or visit fails. It always returns an error.
func Ordered(ctx context.Context, stream jetstream.Stream, after uint64, visit func(msg jetstream.Msg, seq uint64) error) error {
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullHeartbeat(AckWait / 2))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for {
		msg, err := messages.Next()
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		meta, err := msg.Metadata()
		if err == nil {
			err = visit(msg, meta.Sequence.Stream)
		}
		if err != nil {
			return err
		}
	}
}
