package pull

import (
	"cmp"
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// A Part says what to read of a stream.
type Part struct {
	// After is the sequence before the first message.
	After       uint64
	HeadersOnly bool
}

// Ordered calls visit for each message, in order, until ctx ends or visit fails.
// It always returns an error.
func Ordered(ctx context.Context, stream jetstream.Stream, part Part, visit func(msg jetstream.Msg, seq uint64) error) error {
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: part.After + 1, HeadersOnly: part.HeadersOnly,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(batchOf(consumer, jetstream.DefaultMaxMessages), jetstream.PullHeartbeat(AckWait/2))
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
