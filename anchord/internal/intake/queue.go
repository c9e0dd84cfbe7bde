package intake

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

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
// work ends. Messages are worked on side by side, so that their records can be
// committed together, but those about one anchor keep their order.
func (in *Intake) Consume(stop, work context.Context, queue jetstream.Consumer, prefix names.Prefix) error {
	room, order := semaphore.NewWeighted(in.inHand()), turns{last: map[anchor.ID]*turn{}}
	err := pull.Overlapping(stop, queue, func(msg jetstream.Msg) (finish func(), err error) {
		meta, err := msg.Metadata()
		if err != nil {
			return nil, err
		}
		j := newJob(Message{
			Source: strings.TrimPrefix(msg.Subject(), prefix.Roots("")),
			Data:   msg.Data(),
			Origin: fmt.Sprintf("%s/%d", meta.Stream, meta.Sequence.Stream),
		})
		weight := min(int64(max(len(j.items), len(j.Data)>>10)), in.inHand())
		if stopping := room.Acquire(stop, weight) != nil; stopping {
			return func() { _ = msg.Nak() }, nil
		}
		t := order.take(j)
		return func() {
			defer room.Release(weight)
			defer order.end(t)
			// If either answer is lost, the request comes again, which is harmless.
			if t.err = in.acceptInTurn(work, j, t); t.err == nil {
				_ = msg.Ack()
				return
			}
			in.Log.Warn("request not recorded; it stays queued", "sequence", meta.Sequence.Stream, "err", t.err)
			_ = msg.NakWithDelay(retryDelay)
		}, nil
	})
	if err != nil {
		return fmt.Errorf("take requests: %w", err)
	}
	return nil
}

func (in *Intake) acceptInTurn(ctx context.Context, j *job, t *turn) error {
	for _, earlier := range t.after {
		// To go on would reject a successor for want of its predecessor.
		if <-earlier.done; earlier.err != nil {
			return earlier.err
		}
	}
	if len(t.after) > 0 && in.Window > 0 { // or a repeat would make a batch of its own
		if err := in.Index.Sync(ctx); err != nil {
			return err
		}
	}
	t.after = nil
	return in.accept(ctx, j)
}

// A turn is a message's place behind the earlier ones that name any of its anchors.
type turn struct {
	ids   []anchor.ID
	after []*turn
	done  chan struct{}
	err   error
}

type turns struct {
	mu   sync.Mutex
	last map[anchor.ID]*turn
}

func (ts *turns) take(j *job) *turn {
	t := &turn{done: make(chan struct{})}
	for _, item := range j.items {
		if t.ids = append(t.ids, item.ID); item.Request.Supersedes != nil {
			t.ids = append(t.ids, *item.Request.Supersedes)
		}
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, id := range t.ids {
		if earlier := ts.last[id]; earlier != nil && earlier != t && !slices.Contains(t.after, earlier) {
			t.after = append(t.after, earlier)
		}
		ts.last[id] = t
	}
	return t
}

func (ts *turns) end(t *turn) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, id := range t.ids {
		if ts.last[id] == t {
			delete(ts.last, id)
		}
	}
	close(t.done)
}
