// Package pull takes messages from a stream.
package pull

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// AckWait is how long a dead process's message waits to be delivered again. A
// live process keeps its message for as long as it needs.
const AckWait = 5 * time.Second

// Each calls handle for each message until ctx ends, which is no error, or
// handle fails. handle must acknowledge the message or give it back.
func Each(ctx context.Context, consumer jetstream.Consumer, handle func(jetstream.Msg) error) error {
	messages, err := open(consumer, 1)
	if err != nil {
		return err
	}
	defer messages.Stop()
	for ctx.Err() == nil && err == nil {
		var msg jetstream.Msg
		if msg, err = next(ctx, messages); msg != nil {
			release := hold(msg)
			err = handle(msg)
			release()
		}
	}
	return err
}

func open(consumer jetstream.Consumer, ahead int) (jetstream.MessagesContext, error) {
	return consumer.Messages(jetstream.PullMaxMessages(ahead), jetstream.PullHeartbeat(AckWait), jetstream.WithMessagesErrOnMissingHeartbeat(false))
}

// next returns neither a message nor an error once ctx has ended.
func next(ctx context.Context, messages jetstream.MessagesContext) (jetstream.Msg, error) {
	msg, err := messages.Next(jetstream.NextContext(ctx))
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return nil, nil
	}
	return msg, err
}

// ahead is how many messages are asked for at once. Until they are taken nothing
// holds them, so more would be delivered again whenever begin has to wait.
const ahead = 8

// Overlapping is [Each] for messages that are worked on side by side. It calls
// begin in order, and what that returns in a goroutine of its own. It returns
// once those have.
func Overlapping(ctx context.Context, consumer jetstream.Consumer, begin func(jetstream.Msg) (finish func(), err error)) error {
	messages, err := open(consumer, ahead)
	if err != nil {
		return err
	}
	var finishing sync.WaitGroup
	defer finishing.Wait()
	defer messages.Stop()
	for ctx.Err() == nil {
		msg, err := next(ctx, messages)
		if msg == nil {
			return err
		}
		release := hold(msg)
		finish, err := begin(msg)
		if err != nil {
			release()
			return err
		}
		finishing.Go(func() { finish(); release() })
	}
	return nil
}

// hold keeps a message from being delivered again, until it is released.
func hold(msg jetstream.Msg) (release func()) {
	var released atomic.Bool
	var remind func()
	remind = func() {
		if !released.Load() {
			_ = msg.InProgress() // at worst, the message is delivered twice
			time.AfterFunc(AckWait/3, remind)
		}
	}
	first := time.AfterFunc(AckWait/3, remind)
	return func() { released.Store(true); first.Stop() }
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
