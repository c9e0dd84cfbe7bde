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
	"golang.org/x/sync/singleflight"

	"github.com/nostranchor/nostr-anchor/anchord/internal/inputs"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// retryDelay is how long a request waits after the journal failed to take it.
const retryDelay = 2 * time.Second

// Consume accepts queued requests until stop ends. Those in hand may take until
// work ends.
func (in *Intake) Consume(stop, work context.Context, consumer jetstream.Consumer, prefix names.Prefix) error {
	defer in.summariseWarnings()
	r := in.newReader(stop, work, consumer, func(subject string, data []byte) *job {
		m := Message{Source: strings.TrimPrefix(subject, prefix.Roots("")), Data: data}
		return newJob(m, request.Parse(m.Source, data))
	})
	r.shared = true
	if err := r.run(consumer); err != nil {
		return fmt.Errorf("take requests: %w", err)
	}
	return nil
}

// ConsumeInput is [Intake.Consume] for a producer's own messages.
func (in *Intake) ConsumeInput(stop, work context.Context, consumer jetstream.Consumer, mapping inputs.Mapping) error {
	defer in.summariseWarnings()
	r := in.newReader(stop, work, consumer, func(_ string, data []byte) *job {
		return newJob(Message{Source: string(mapping.Source), Data: data}, []request.Item{mapping.Item(data)})
	})
	stopWatching, err := r.watchRefusals(string(mapping.Source))
	if err == nil {
		defer stopWatching()
		err = r.run(consumer)
	}
	if err != nil {
		return fmt.Errorf("take input %s: %w", mapping.Source, err)
	}
	return nil
}

// A reader turns one queue's messages into records. It works on them side by side,
// so that their records can be committed together, but those about one anchor keep
// their order.
type reader struct {
	*Intake
	stop, work context.Context
	queue      journal.Queue
	parse      func(subject string, data []byte) *job
	// shared is set if several sources use the queue.
	shared bool

	// room bounds the jobs that the consumer has delivered and that are not done.
	room *semaphore.Weighted
	// whileFull lets one job at a time try a journal that is full.
	whileFull singleflight.Group
}

func (in *Intake) newReader(stop, work context.Context, consumer jetstream.Consumer, parse func(string, []byte) *job) *reader {
	return &reader{Intake: in, stop: stop, work: work, queue: journal.QueueOf(consumer), parse: parse, room: semaphore.NewWeighted(in.inHand())}
}

// run returns nil once stop ends.
func (r *reader) run(consumer jetstream.Consumer) error {
	for consumer != nil {
		err := r.drain(consumer)
		if !errors.Is(err, jetstream.ErrConsumerDeleted) {
			return err
		}
		r.Log.Warn("the daemon's consumer or its stream was deleted; making it again", "stream", r.queue.Stream)
		// A server tells of a stream's deletion before it removes the stream's folder. One
		// that is made again at once can lose its files to that, and then stores nothing.
		if !pause.For(r.stop, retryDelay) {
			return nil
		}
		consumer = r.reopen()
	}
	return nil
}

// reopen returns nil only once stop ends. To exit would stop the other queues too.
func (r *reader) reopen() jetstream.Consumer {
	var logged string
	for {
		consumer, err := r.queue.Open(r.stop)
		if err == nil {
			return consumer
		}
		if r.stop.Err() == nil && err.Error() != logged {
			r.Log.Error("a queue cannot be read; retrying", "stream", r.queue.Stream, "err", err)
			logged = err.Error()
		}
		r.queue.Step() // a restart would do no better
		if !pause.For(r.stop, retryDelay) {
			return nil
		}
	}
}

// drain works through one consumer's deliveries, and returns once none is in hand.
func (r *reader) drain(consumer jetstream.Consumer) error {
	s := newSchedule()
	if r.shared {
		stopLooking := r.lookAhead(s)
		defer stopLooking()
	}
	return pull.Overlapping(r.stop, consumer, func(msg jetstream.Msg) (finish func(), err error) {
		meta, err := msg.Metadata()
		if err != nil {
			return nil, err
		}
		r.queue.Delivered(meta.Sequence.Stream, meta.Timestamp)
		outcome := r.begin(s, msg, meta)
		return func() { r.answer(msg, meta.Sequence.Stream, outcome()) }, nil
	})
}

// begin waits for room, and returns what records the message.
func (r *reader) begin(s *schedule, msg jetstream.Msg, meta *jetstream.MsgMetadata) (outcome func() error) {
	at := position{meta.Sequence.Stream, meta.Timestamp.UnixNano()}
	j := r.read(msg.Subject(), msg.Data(), at.seq)
	weight := r.weight(j)

	s.deep.Store(meta.NumPending > request.MaxItems)
	s.waiting.Store(true)
	s.wake()
	r.Journal.Pressure.Wait(r.stop)
	err := r.room.Acquire(r.stop, weight)
	s.waiting.Store(false)
	if err != nil {
		return func() error { return err }
	}

	t, early := s.delivered(at, msg.Subject(), j, weight)
	return func() error {
		defer r.room.Release(weight)
		if early {
			<-t.done
			return t.err
		}
		err := r.record(j, t.turn, meta.NumDelivered == 1)
		s.end(t, err)
		return err
	}
}

func (r *reader) read(subject string, data []byte, seq uint64) *job {
	j := r.parse(subject, data)
	j.Origin = fmt.Sprintf("%s/%d", r.queue.Stream, seq)
	j.progress = r.queue.Step
	return j
}

// answer acknowledges a message, or gives it back. If either answer is lost, the
// message comes again, which is harmless.
func (r *reader) answer(msg jetstream.Msg, seq uint64, err error) {
	switch {
	case err == nil:
		_ = msg.Ack()
		r.queue.Acknowledged(seq)
	case errors.Is(err, errEarly):
		_ = msg.NakWithDelay(r.Batch.Window.Duration + retryDelay)
	case r.stop.Err() != nil:
		_ = msg.Nak()
	default:
		_ = msg.NakWithDelay(retryDelay)
	}
}

// errEarly puts off a successor whose predecessor may be in another daemon's window.
var errEarly = errors.New("its predecessor is not stored yet")

// record stores a queued job once the jobs that it depends on are done.
func (r *reader) record(j *job, t *turn, firstTry bool) error {
	if err := t.await(); err != nil {
		return err
	}
	if firstTry && r.Batch.Window.Duration > 0 && r.lacksPredecessor(j) {
		return errEarly
	}
	err := r.untilSigned(func() error {
		return r.untilThereIsRoom(j.Source, func() error { return r.accept(r.work, j) })
	})
	if err != nil {
		r.warn("request not recorded; it stays queued", j.Source, "message", j.Origin, "err", err)
	}
	return err
}

func (r *reader) lacksPredecessor(j *job) bool {
	for i, item := range j.items {
		old := item.Request.Supersedes
		isOld := func(earlier request.Item) bool { return earlier.ID == *old }
		if old == nil || slices.ContainsFunc(j.items[:i], isOld) {
			continue
		}
		if _, err := r.Index.ByID(r.work, *old); errors.Is(err, journal.ErrNotFound) {
			return true
		}
	}
	return false
}

// untilThereIsRoom keeps a job in hand while the journal is full. Given back, it
// could come again after its successor, which would then be rejected for good.
func (r *reader) untilThereIsRoom(source string, write func() error) error {
	try := func() error {
		err := write()
		// A server does not answer a group in the middle of which the account
		// becomes full. It refuses the next.
		if errors.Is(err, jetstream.ErrAsyncPublishTimeout) && r.stop.Err() == nil {
			err = write()
		}
		return err
	}
	err := try()
	for journal.Full(err) && r.stop.Err() == nil {
		tried := false
		_, _, _ = r.whileFull.Do("", func() (any, error) {
			tried = true
			r.warn("requests wait until there is room", source, "stream", r.queue.Stream, "err", err)
			for journal.Full(err) && pause.For(r.stop, retryDelay) {
				r.queue.Step() // a restart would not help
				err = try()
			}
			return nil, nil
		})
		if !tried && r.stop.Err() == nil {
			err = try()
		}
	}
	return err
}
