package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/nostranchor/nostr-anchor/anchord/internal/inputs"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// retryDelay is how long a request waits after the journal failed to take it.
const retryDelay = 2 * time.Second

// inHand bounds the requests that have been taken from the queue and have no
// record yet. Each KiB of a message weighs at least as much as a request.
func (in *Intake) inHand() int64 {
	if in.Window > 0 {
		return maxMembers + request.MaxItems
	}
	return 2 * request.MaxItems
}

// Consume accepts queued requests until stop ends. Those in hand may take until
// work ends.
func (in *Intake) Consume(stop, work context.Context, queue jetstream.Consumer, prefix names.Prefix) error {
	return in.drain(stop, work, queue, "requests", func(subject string, m Message) *job {
		m.Source = strings.TrimPrefix(subject, prefix.Roots(""))
		return newJob(m)
	})
}

// ConsumeInput is [Intake.Consume] for a producer's own messages.
func (in *Intake) ConsumeInput(stop, work context.Context, queue jetstream.Consumer, mapping inputs.Mapping) error {
	return in.drain(stop, work, queue, "input "+string(mapping.Source), func(_ string, m Message) *job {
		items := []request.Item{mapping.Item(m.Data)}
		return &job{Message{Source: string(mapping.Source), Origin: m.Origin}, items, make([]journal.Entry, 1)}
	})
}

// drain works on messages side by side, so that their records can be committed
// together, but those about one anchor keep their order.
func (in *Intake) drain(stop, work context.Context, queue jetstream.Consumer, name string, read func(subject string, m Message) *job) error {
	room, order := semaphore.NewWeighted(in.inHand()), turns{last: map[anchor.ID]*turn{}}
	err := pull.Overlapping(stop, queue, func(msg jetstream.Msg) (finish func(), err error) {
		meta, err := msg.Metadata()
		if err != nil {
			return nil, err
		}
		j := read(msg.Subject(), Message{Data: msg.Data(), Origin: fmt.Sprintf("%s/%d", meta.Stream, meta.Sequence.Stream)})
		in.Journal.Pressure.Wait(stop)
		weight := min(int64(max(len(j.items), len(msg.Data())>>10)), in.inHand())
		if room.Acquire(stop, weight) != nil {
			return func() { _ = msg.Nak() }, nil //nolint:nilerr // a stop is no failure
		}
		t := order.take(j)
		return func() {
			defer room.Release(weight)
			defer order.end(t)
			// If either answer is lost, the request comes again, which is harmless.
			switch t.err = in.acceptInTurn(work, j, t, meta.NumDelivered == 1); {
			case t.err == nil:
				_ = msg.Ack()
			case errors.Is(t.err, errEarly):
				_ = msg.NakWithDelay(in.Window + retryDelay)
			default:
				in.Log.Warn("request not recorded; it stays queued", "message", j.Origin, "err", t.err)
				_ = msg.NakWithDelay(retryDelay)
			}
		}, nil
	})
	if err != nil {
		return fmt.Errorf("take %s: %w", name, err)
	}
	return nil
}

// errEarly puts off a successor whose predecessor may be in another daemon's window.
var errEarly = errors.New("its predecessor is not stored yet")

func (in *Intake) acceptInTurn(ctx context.Context, j *job, t *turn, firstTry bool) error {
	if err := t.await(); err != nil {
		return err
	}
	for i, item := range j.items {
		old := item.Request.Supersedes
		if old == nil || in.Window == 0 || !firstTry || slices.ContainsFunc(j.items[:i], func(earlier request.Item) bool { return earlier.ID == *old }) {
			continue
		}
		if _, err := in.Index.ByID(ctx, *old); errors.Is(err, journal.ErrNotFound) {
			return errEarly
		}
	}
	return in.accept(ctx, j)
}
