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

	// common has a *page for each query whose answer serves many targets, and
	// fetching lets one gathering at a time add to it.
	common       sync.Map
	fetching     chan struct{}
	commonReader *eventReader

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

func connect(r policy.Relay, options relay.Options, commonReader *eventReader) *connection {
	return &connection{
		Relay: r, options: options, client: relay.NewClient(r.URL, options),
		fetching: make(chan struct{}, 1), commonReader: commonReader,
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

// A visit is one gathering's use of a connection.
type visit struct {
	*connection
	reader *eventReader
	// ctx ends early if the relay lets a request time out.
	ctx    context.Context
	giveUp context.CancelCauseFunc
	late   atomic.Bool
}

func (c *connection) visit(ctx context.Context, reader *eventReader) *visit {
	v := &visit{connection: c, reader: reader}
	v.ctx, v.giveUp = context.WithCancelCause(ctx)
	if c.silences.Load() >= maxSilences {
		v.giveUp(errGivenUp)
	}
	return v
}

func (v *visit) end() {
	if v.late.Load() {
		v.silences.Add(1)
	} else if v.ctx.Err() == nil {
		v.silences.Store(0)
	}
	v.giveUp(nil)
}

// gapOf returns the gap that a request's error amounts to.
func (v *visit) gapOf(q evidence.Query, err error, began time.Time) error {
	timedOut := errors.Is(err, context.DeadlineExceeded)
	silent := err != nil && !isPartial(err) && time.Since(began) >= v.options.Timeout
	if (timedOut || silent) && !q.OpenToStrangers() {
		v.late.Store(true)
		v.giveUp(errLate)
	}
	if timedOut {
		return errLate
	}
	return err
}

func (v *visit) ask(queries []evidence.Query) (evidence.Answers, error) {
	var own, common []evidence.Query
	for _, q := range queries {
		if isCommon(q) {
			common = append(common, widened(q))
		} else {
			own = append(own, q)
		}
	}
	var ownPages, commonPages pages
	var wg sync.WaitGroup
	wg.Go(func() { v.fetch(own, v.reader, &ownPages) })
	wg.Go(func() { v.fetchCommon(common, &commonPages) })
	wg.Wait()

	answers := make(evidence.Answers, len(queries))
	for _, q := range queries {
		if isCommon(q) {
			answers[q] = commonPages.byQuery[widened(q)].answer(q)
		} else {
			answers[q] = ownPages.byQuery[q].answer(q)
		}
	}
	return answers, nil
}

// isCommon reports whether many targets of a long check are likely to need one
// answer: a signer's deletion requests, batches or series.
func isCommon(q evidence.Query) bool {
	return q.Topic == evidence.Deletions || q.OneIsEnough || q.LeafCount != 0
}

// widened returns what a relay can be asked. It cannot be asked for one length.
func widened(q evidence.Query) evidence.Query {
	q.LeafCount = 0
	return q
}

// fetchCommon remembers only what asking again could not improve on.
func (v *visit) fetchCommon(queries []evidence.Query, into *pages) {
	if len(v.recall(queries, into)) == 0 {
		return
	}
	select {
	case v.fetching <- struct{}{}:
		defer func() { <-v.fetching }()
	case <-v.ctx.Done(): // each fetch then fails at once
	}
	missing := v.recall(queries, into)
	v.fetch(missing, v.commonReader, into)
	for _, q := range missing {
		if p := into.byQuery[q]; p.gap == nil || errors.Is(p.gap, relay.ErrCrowded) {
			v.common.Store(q, p)
		}
	}
}

// recall takes the pages that are remembered, and returns the other queries, once each.
func (v *visit) recall(queries []evidence.Query, into *pages) (missing []evidence.Query) {
	seen := map[evidence.Query]bool{}
	for _, q := range queries {
		remembered, _ := v.common.Load(q)
		if p, ok := remembered.(*page); ok {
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

// add puts a good event on a page, unless the caller holds it.
func (r *eventReader) add(p *page, seen relay.Sighting) {
	if held := r.verifier.Known; held != nil && held(seen.Event) {
		return
	}
	stored, _ := r.read.LoadOrStore(seen.Event, sync.OnceValue(func() *evidence.Event { return evidence.Read(seen.Event) }))
	read, _ := stored.(func() *evidence.Event)
	p.add(read(), seen.At)
}
