package pull

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Ordered calls visit for each message after the given sequence, in order,
// until ctx ends or visit fails. It always returns an error.
func Ordered(ctx context.Context, stream jetstream.Stream, after uint64, visit func(msg jetstream.Msg, seq uint64) error) error {
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(batchOf(consumer, jetstream.DefaultMaxMessages), jetstream.PullHeartbeat(AckWait / 2))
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

// stallLimit is how long [Stored] waits for the next message.
const stallLimit = 30 * time.Second

var errEnd = errors.New("the last message has been read")

// Stored calls visit, in order, for each message that the stream held when it
// was looked up. It returns nil only if it reached the last of them.
func Stored(ctx context.Context, stream jetstream.Stream, visit func(jetstream.Msg) error) error {
	state := stream.CachedInfo().State
	if state.Msgs == 0 {
		return nil
	}
	// The consumer would wait for ever for a server that is gone.
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	stalled := time.AfterFunc(stallLimit, func() { giveUp(errors.New("the NATS server stopped answering")) })
	defer stalled.Stop()

	err := Ordered(ctx, stream, 0, func(msg jetstream.Msg, seq uint64) error {
		stalled.Stop()
		defer stalled.Reset(stallLimit)
		if err := visit(msg); err != nil {
			return err
		}
		if seq >= state.LastSeq {
			return errEnd
		}
		return nil
	})
	if errors.Is(err, errEnd) {
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}
