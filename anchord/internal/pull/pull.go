// Package pull takes messages from a stream.
package pull

import (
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
	for ctx.Err() == nil {
		msg, err := next(ctx, consumer, messages)
		if msg == nil {
			return err
		}
		release := hold(msg)
		err = handle(msg)
		release()
		if err != nil {
			return err
		}
	}
	return nil
}

func open(consumer jetstream.Consumer, ahead int) (jetstream.MessagesContext, error) {
	return consumer.Messages(batchOf(consumer, ahead), jetstream.PullHeartbeat(AckWait))
}

// batchOf asks for n messages at once, or fewer if the consumer allows only that.
// A server copies its max_request_batch to each consumer, and refuses a larger
// request with a status that the client library drops.
func batchOf(consumer jetstream.Consumer, n int) jetstream.PullMaxMessages {
	if limit := consumer.CachedInfo().Config.MaxRequestBatch; limit > 0 {
		n = min(n, limit)
	}
	return jetstream.PullMaxMessages(n)
}

// next returns neither a message nor an error once ctx has ended. If the consumer
// is gone, the error is [jetstream.ErrConsumerDeleted].
func next(ctx context.Context, consumer jetstream.Consumer, messages jetstream.MessagesContext) (jetstream.Msg, error) {
	for tries := 0; ; tries++ {
		msg, err := nextWithin(ctx, messages, tries)
		if ctx.Err() != nil && msg == nil {
			return nil, nil
		}
		if errors.Is(err, context.DeadlineExceeded) {
			continue
		}
		if !errors.Is(err, jetstream.ErrNoHeartbeat) {
			return msg, err
		}
		// The server tells of a deletion only those whose pull is waiting just then.
		if deleted(ctx, consumer) {
			return nil, jetstream.ErrConsumerDeleted
		}
	}
}

// shortWaits end the first tries to get a message. The client library does not ask for
// more while its last request is still being sent, and does not look again until it is
// called again. Without these, a busy consumer now and then stands still until it
// misses a heartbeat.
var shortWaits = []time.Duration{20 * time.Millisecond, 500 * time.Millisecond}

func nextWithin(ctx context.Context, messages jetstream.MessagesContext, tries int) (jetstream.Msg, error) {
	if tries < len(shortWaits) {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, shortWaits[tries])
		defer cancel()
	}
	return messages.Next(jetstream.NextContext(ctx))
}

// deleted is false if the server does not answer.
func deleted(ctx context.Context, consumer jetstream.Consumer) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := consumer.Info(ctx)
	return errors.Is(err, jetstream.ErrConsumerNotFound) || errors.Is(err, jetstream.ErrStreamNotFound)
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
		msg, err := next(ctx, consumer, messages)
		if msg == nil {
			return err
		}
		release := hold(msg)
		finish, err := begin(msg)
		if err != nil {
			release()
			return err
		}
		finishing.Go(func() {
			defer release()
			finish()
		})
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
	return func() {
		released.Store(true)
		first.Stop()
	}
}
