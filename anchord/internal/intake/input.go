package intake

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/nostranchor/nostr-anchor/anchord/internal/inputs"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// ConsumeInput is [Intake.Consume] for a producer's own messages. None can name
// a predecessor, so they need no order.
func (in *Intake) ConsumeInput(stop, work context.Context, queue jetstream.Consumer, mapping inputs.Mapping) error {
	room := semaphore.NewWeighted(in.inHand())
	err := pull.Overlapping(stop, queue, func(msg jetstream.Msg) (finish func(), err error) {
		meta, err := msg.Metadata()
		if err != nil {
			return nil, err
		}
		weight := min(int64(len(msg.Data())>>10)+1, in.inHand())
		if room.Acquire(stop, weight) != nil {
			return func() { _ = msg.Nak() }, nil //nolint:nilerr // a stop is no error
		}
		m := Message{Source: string(mapping.Source), Origin: fmt.Sprintf("%s/%d", meta.Stream, meta.Sequence.Stream)}
		return func() {
			defer room.Release(weight)
			if err := in.accept(work, &job{m, []request.Item{mapping.Item(msg.Data())}, make([]journal.Entry, 1)}); err != nil {
				in.Log.Warn("an input's message was not recorded; it will come again", "message", m.Origin, "err", err)
				_ = msg.NakWithDelay(retryDelay)
			} else {
				_ = msg.Ack()
			}
		}, nil
	})
	if err != nil {
		return fmt.Errorf("read input %s: %w", mapping.Source, err)
	}
	return nil
}
