package intake

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
)

const (
	// streamHeadStart lets a message that the stream did keep get its record from there.
	streamHeadStart = time.Second
	// doubtfulBytes bounds the messages that are held in memory. Each weighs its
	// body and doubtfulOverhead, which stands for its goroutine.
	doubtfulBytes    = 64 << 20
	doubtfulOverhead = 4 << 10
)

var errTooManyDoubtful = errors.New("too many such messages are waiting")

// Dropped counts the messages of inputs that their stream may have refused, and
// that could not be recorded from memory either.
func (in *Intake) Dropped() uint64 { return in.dropped.Load() }

// watchRefusals records, from memory, the messages that an input's own stream may
// have refused. stop waits for those in hand.
func (r *reader) watchRefusals(source string) (stop func(), err error) {
	room := semaphore.NewWeighted(doubtfulBytes)
	unsubscribe, err := r.queue.WatchRefusals(r.stop, func(data []byte) {
		weight := int64(len(data)) + doubtfulOverhead
		if !room.TryAcquire(weight) {
			r.drop(source, errTooManyDoubtful)
			return
		}
		go func() {
			defer room.Release(weight)
			if err := r.recordDoubtful(data); err != nil {
				r.drop(source, err)
			}
		}()
	})
	return func() {
		unsubscribe()
		_ = room.Acquire(context.Background(), doubtfulBytes) // the end of work hastens it
	}, err
}

func (r *reader) recordDoubtful(data []byte) error {
	pause.For(r.stop, streamHeadStart)
	j := r.parse("", data)
	j.Origin = "input"
	if r.Index.Has(j.items[0].ID) {
		return nil
	}
	try := func() error {
		return r.untilThereIsRoom(j.Source, func() error { return r.acceptUnqueued(r.work, j) })
	}
	err := r.untilSigned(try)
	// These retries outlast a cluster's election. No queue brings the message again.
	for retries := 5; retries > 0 && err != nil && pause.For(r.stop, retryDelay); retries-- {
		err = r.untilSigned(try)
	}
	return err
}

func (r *reader) drop(source string, cause error) {
	r.dropped.Add(1)
	r.warn("an input's message may be lost: its stream may have refused it, for a Nats- header or for lack of room; have the producer send it again", source, "err", cause)
}
