package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Service acts once for each scope. docs/acting.md says what that promises.
type Service struct {
	// Name is required. The server keeps the service's place in the journal under it,
	// and replicas that have the same one share the work. It is part of each
	// execution's id, so a service with a new name acts on every scope again.
	Name string
	// Source keeps to one source. It is fixed by a name's first use.
	Source anchor.Source
	// Handlers is how many executions this replica has under way at once. The default is 16.
	Handlers int
	// Wants, if set, is asked about each anchor before anything is spent on it. It may
	// be called concurrently. It is asked again before an execution is resumed, so its
	// answer for an anchor must not change.
	Wants func(Record) bool
	// Ready is called once no new record can be missed.
	Ready func()
	// Logger hears of what is tried again or passed over. The default is [slog.Default].
	Logger *slog.Logger
}

const (
	defaultHandlers = 16
	maxHandlers     = 4096
	// sourceCheck is how often a running service asks whether its source has become compact.
	sourceCheck = time.Minute
)

// Validate reports whether the service can be run.
func (s Service) Validate() error {
	switch {
	case s.Name == "":
		return errors.New("a service needs a name")
	case s.Handlers < 0 || s.Handlers > maxHandlers:
		return fmt.Errorf("a service has from 1 to %d handlers", maxHandlers)
	}
	return FollowOptions{Durable: s.Name, Source: s.Source}.Validate()
}

// Serve calls handle for each scope that has a complete anchor, until ctx ends, which is
// no error. For each it gets a token, redeems it, calls handle, marks the execution done
// and acknowledges the record. Calls are concurrent, and in no particular order.
//
// handle is called at least once for a scope, always with the same [Execution.ID] and
// the same root. It returns nil once it has acted, [ErrSkip] if it never will, or the
// result of [Later]. After any other error it is called again, within a minute. Either
// way, other scopes go on.
//
// A scope that has rivals waits until all but one are cancelled or superseded. An anchor
// with no scope is passed over. Serve outlasts a daemon or a server that is down.
// It fails if the service keeps to a source that goes into compact batches, and if its
// place is lost, as it is when the journal is restored.
func (c *Client) Serve(ctx context.Context, s Service, handle func(context.Context, Execution) error) error {
	err := c.serve(ctx, s, handle)
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		return nil
	}
	return err
}

func (c *Client) serve(ctx context.Context, s Service, handle func(context.Context, Execution) error) (err error) {
	if err := s.Validate(); err != nil {
		return err
	}
	if s.Source, err = c.narrow(s.Source); err != nil {
		return err
	}
	s.Handlers = cmp.Or(s.Handlers, defaultHandlers)
	s.Logger = cmp.Or(s.Logger, slog.Default()).With("service", s.Name)
	if s.Source != "" {
		if err := c.refuseCompactSource(ctx, s.Source); err != nil {
			return err
		}
	}
	consumer, err := c.durable(ctx, s.Name, c.prefix.Journal(cmp.Or(string(s.Source), names.Any), names.Any), serviceKind)
	if err != nil {
		return err
	}
	if s.Ready != nil {
		s.Ready()
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := &replica{Service: s, client: c, handle: handle, fail: stop, handlers: semaphore.NewWeighted(int64(s.Handlers))}
	r.waiting, _ = lru.New[anchor.ID, waitingLeaves](maxWaitingBatches) // only a size below one fails
	if s.Source != "" {
		go r.watchSource(ctx)
	}
	err = pull.Shared(ctx, consumer, s.Handlers, func(msg jetstream.Msg) { r.take(ctx, msg) })
	_ = c.nc.FlushTimeout(pull.AckWait) // a record whose acknowledgement is lost comes again, and is found done
	return cmp.Or(explainLostPlace(s.Name, err), context.Cause(ctx))
}

// A replica is one running call of [Client.Serve].
type replica struct {
	Service
	client   *Client
	handle   func(context.Context, Execution) error
	handlers *semaphore.Weighted
	waiting  *lru.Cache[anchor.ID, waitingLeaves]
	// fail ends the call with an error.
	fail context.CancelCauseFunc
}

func (r *replica) watchSource(ctx context.Context) {
	for pause.For(ctx, sourceCheck) {
		if err := r.client.refuseCompactSource(ctx, r.Source); err != nil {
			r.fail(err)
		}
	}
}

// take acknowledges a message once nothing is left to do for it, and otherwise has the
// server send it again later. If the answer is lost, the message comes again too.
func (r *replica) take(ctx context.Context, msg jetstream.Msg) {
	meta, _ := msg.Metadata() // every message of a consumer has it
	var wait time.Duration
	rec, err := record.ParseLine(msg.Data())
	switch {
	case errors.Is(err, record.ErrNewer):
		r.fail(err)
		wait = atOnce
	case err != nil || !rec.FirstComplete:
	case rec.List != nil:
		wait = r.attemptMembers(ctx, rec, meta.NumDelivered)
	case r.handlers.Acquire(ctx, 1) != nil:
		wait = atOnce
	default:
		wait = r.attempt(ctx, rec, meta.NumDelivered)
		r.handlers.Release(1)
	}
	if wait > 0 {
		_ = msg.NakWithDelay(wait)
	} else {
		_ = msg.Ack()
	}
}
