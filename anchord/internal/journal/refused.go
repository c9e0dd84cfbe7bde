package journal

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// WatchRefusals calls doubtful for each of an input's messages that our stream
// may have refused. Such a stream sends no acknowledgements, so nobody else hears
// of a refusal. It does nothing for any other queue. doubtful must not block.
func (q Queue) WatchRefusals(ctx context.Context, doubtful func(data []byte)) (stop func(), err error) {
	if q.captured == "" {
		return func() {}, nil
	}
	space := &freeSpace{queue: q}
	sub, err := q.js.Conn().Subscribe(q.captured, func(msg *nats.Msg) {
		fits := space.take(ctx, msg.Size())
		if !fits || instructsJetStream(msg.Header) {
			doubtful(msg.Data)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", q.captured, err)
	}
	return func() { _ = sub.Unsubscribe() }, nil // fails only if the connection is gone
}

// instructsJetStream goes by the prefix, since each release of the server adds
// headers that can make a stream refuse a message.
func instructsJetStream(header nats.Header) bool {
	for name := range header {
		if strings.HasPrefix(name, "Nats-") {
			return true
		}
	}
	return false
}

// freeSpace estimates the room in a queue's stream. It is not safe for concurrent use.
type freeSpace struct {
	queue Queue
	bytes int64
	asked time.Time
}

// storageOverhead is more than the server stores with each message.
const storageOverhead = 64

// take reports whether a message of that size surely fitted. It asks the server
// at most once a second.
func (f *freeSpace) take(ctx context.Context, size int) bool {
	if time.Since(f.asked) > time.Second {
		f.bytes = f.ask(ctx)
		f.asked = time.Now()
	}
	f.bytes -= int64(size) + storageOverhead
	return f.bytes > 0
}

func (f *freeSpace) ask(ctx context.Context) int64 {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	stream, err := f.queue.js.Stream(ctx, f.queue.Stream)
	if err != nil {
		return 0 // it may be deleted, or have no leader
	}
	info := stream.CachedInfo()
	if info.Config.MaxBytes <= 0 {
		return math.MaxInt64
	}
	// The margin is for what was refused just before the consumer made room.
	return info.Config.MaxBytes/2 - int64(info.State.Bytes)
}
