// Package pull takes messages from a durable consumer, one at a time.
package pull

import (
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
