package pull

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
)

const (
	// fetchWait bounds one request for messages, and so the delay after one is lost.
	fetchWait = 2 * time.Second
	// fetchPause follows a request that failed.
	fetchPause = 250 * time.Millisecond
)

// Shared is [Each] for a consumer that several processes share. It handles up to n
// messages at once, and asks only for as many as it can begin, so that none waits here
// while another process is idle. It returns once every call of handle has.
func Shared(ctx context.Context, consumer jetstream.Consumer, n int, handle func(jetstream.Msg)) error {
	var handling sync.WaitGroup
	defer handling.Wait()
	free, largest := semaphore.NewWeighted(int64(n)), int(batchOf(consumer, n))
	for free.Acquire(ctx, 1) == nil {
		room := 1
		for room < largest && free.TryAcquire(1) {
			room++
		}
		err := fetch(ctx, consumer, room, func(msg jetstream.Msg) {
			room--
			release := hold(msg)
			handling.Go(func() {
				defer free.Release(1)
				defer release()
				handle(msg)
			})
		})
		free.Release(int64(room))
		switch {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, nats.ErrConnectionClosed):
			return err
		case deleted(ctx, consumer):
			return jetstream.ErrConsumerDeleted
		default:
			pause.For(ctx, fetchPause)
		}
	}
	return nil
}

// fetch gives take up to n messages, each as it arrives.
func fetch(ctx context.Context, consumer jetstream.Consumer, n int, take func(jetstream.Msg)) error {
	ctx, cancel := context.WithTimeout(ctx, fetchWait)
	defer cancel()
	batch, err := consumer.Fetch(n, jetstream.FetchContext(ctx))
	if err != nil {
		return err
	}
	for msg := range batch.Messages() {
		take(msg)
	}
	return batch.Error()
}
