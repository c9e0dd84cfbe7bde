package gather

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// A connection is to one relay, and lasts for all the gatherings of a run.
type connection struct {
	policy.Relay
	options relay.Options
	client  *relay.Client

	// strangersClient is made when it is first needed. Strangers can flood the
	// answers that it reads, and that must cost no other answer its connection.
	strangersClient *relay.Client
	strangersOnce   sync.Once

	// shared has a *result for each query whose answer serves many targets, and
	// fetching lets one gathering at a time add to it.
	shared       sync.Map
	fetching     chan struct{}
	sharedReader *eventReader

	// holdings is nil unless the relay's part of the history was read.
	holdings *evidence.Holdings

	// silences counts the gatherings in a row that it let time out.
	silences atomic.Int32
}

// maxSilences is when a relay is no longer asked. It would otherwise cost each
// group of a long check its whole timeout.
const maxSilences = 8

var (
	errLate    = errors.New("the relay did not answer in time")
	errGivenUp = errors.New("it was no longer asked, after many requests that it did not answer")
)

func connect(r policy.Relay, options relay.Options, sharedReader *eventReader) *connection {
	return &connection{
		Relay: r, options: options, client: relay.NewClient(r.URL, options),
		fetching: make(chan struct{}, 1), sharedReader: sharedReader,
	}
}

func (c *connection) clientFor(q evidence.Query) *relay.Client {
	if !q.OpenToStrangers() {
		return c.client
	}
	c.strangersOnce.Do(func() { c.strangersClient = relay.NewClient(c.URL, c.options) })
	return c.strangersClient
}

func (c *connection) close() {
	c.client.Close()
	if c.strangersClient != nil {
		c.strangersClient.Close()
	}
}

// A session is one gathering's use of a connection.
type session struct {
	*connection
	reader *eventReader
	// ctx ends early if the relay lets a request time out.
	ctx    context.Context
	giveUp context.CancelCauseFunc
	late   atomic.Bool
}

func (c *connection) newSession(ctx context.Context, reader *eventReader) *session {
	s := &session{connection: c, reader: reader}
	s.ctx, s.giveUp = context.WithCancelCause(ctx)
	if c.silences.Load() >= maxSilences {
		s.giveUp(errGivenUp)
	}
	return s
}

func (s *session) end() {
	if s.late.Load() {
		s.silences.Add(1)
	} else if s.ctx.Err() == nil {
		s.silences.Store(0)
	}
	s.giveUp(nil)
}

// gapOf returns the gap that a request's error amounts to.
func (s *session) gapOf(q evidence.Query, err error, began time.Time) error {
	timedOut := errors.Is(err, context.DeadlineExceeded)
	silent := err != nil && !isPartial(err) && time.Since(began) >= s.options.Timeout
	if timedOut {
		err = errLate
	}
	if (timedOut || silent) && !q.OpenToStrangers() {
		s.late.Store(true)
		s.giveUp(err)
	}
	return err
}

func (s *session) ask(queries []evidence.Query) (evidence.Answers, error) {
	var own, shared []evidence.Query
	for _, q := range queries {
		if isShared(q) {
			shared = append(shared, q.ForRelay())
		} else {
			own = append(own, q)
		}
	}
	var ownResults, sharedResults results
	var wg sync.WaitGroup
	wg.Go(func() { s.fetch(own, s.reader, &ownResults) })
	wg.Go(func() { s.fetchShared(shared, &sharedResults) })
	wg.Wait()

	answers := make(evidence.Answers, len(queries))
	for _, q := range queries {
		if isShared(q) {
			answers[q] = sharedResults.byQuery[q.ForRelay()].answer(q)
		} else {
			answers[q] = ownResults.byQuery[q].answer(q)
		}
	}
	return answers, nil
}

// known returns the answer to a query, if that needs no request.
func (c *connection) known(q evidence.Query) (answer evidence.Answer, ok bool) {
	if !isShared(q) {
		return answer, false
	}
	remembered, _ := c.shared.Load(q.ForRelay())
	if p, ok := remembered.(*result); ok {
		return p.answer(q), true
	}
	return answer, false
}

// isShared reports whether many targets of a long check are likely to need one
// answer: a signer's deletion requests, batches or series.
func isShared(q evidence.Query) bool {
	return q.Topic == evidence.Deletions || q.OneIsEnough || q != q.ForRelay()
}

// fetchShared remembers only what asking again could not improve on.
func (s *session) fetchShared(queries []evidence.Query, into *results) {
	if len(s.recall(queries, into)) == 0 {
		return
	}
	select {
	case s.fetching <- struct{}{}:
		defer func() { <-s.fetching }()
	case <-s.ctx.Done(): // each fetch then fails at once
	}
	missing := s.recall(queries, into)
	s.fetch(missing, s.sharedReader, into)
	for _, q := range missing {
		if p := into.byQuery[q]; p.gap == nil || errors.Is(p.gap, relay.ErrCrowded) {
			s.shared.Store(q, p)
		}
	}
}

// recall takes the results that are remembered, and returns the other queries, once each.
func (s *session) recall(queries []evidence.Query, into *results) (missing []evidence.Query) {
	seen := map[evidence.Query]bool{}
	for _, q := range queries {
		remembered, _ := s.shared.Load(q)
		if p, ok := remembered.(*result); ok {
			into.set([]evidence.Query{q}, p)
		} else if !seen[q] {
			seen[q] = true
			missing = append(missing, q)
		}
	}
	return missing
}

// An eventReader checks and reads each event once, however many relays serve it.
type eventReader struct {
	verifier relay.Verifier
	// read has a func() *evidence.Event for each event that the verifier returned.
	read sync.Map
}

func newEventReader(held func(*nostr.Event) bool) *eventReader {
	return &eventReader{verifier: relay.Verifier{Known: held}}
}

// add puts a good event on a result, unless the caller holds it.
func (r *eventReader) add(p *result, seen relay.Sighting) {
	if held := r.verifier.Known; held != nil && held(seen.Event) {
		return
	}
	stored, _ := r.read.LoadOrStore(seen.Event, sync.OnceValue(func() *evidence.Event { return evidence.Read(seen.Event) }))
	read, _ := stored.(func() *evidence.Event)
	p.add(read(), seen.At)
}
