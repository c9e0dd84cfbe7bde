// Package gather asks relays and a watcher's archive, and returns what they said
// as plain evidence. It judges nothing, and does not choose what to ask: it asks
// whatever the judge needs, until the judge needs nothing new.
package gather

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// Options say where to gather.
type Options struct {
	Relays []policy.Relay
	// Archive, if set, must yield the same events each time.
	Archive Events
	// Lists, if set, join the evidence.
	Lists *evidence.Lists
	// Timeout bounds each request.
	Timeout time.Duration
	// Patience bounds each request's wait for a rate limit. The default is Timeout.
	Patience time.Duration
	// Held, if set, reports whether the caller has already verified this very
	// event. Such events are left out of the answers, to save memory.
	Held func(*nostr.Event) bool
}

// A Gatherer keeps its connections between calls of [Gatherer.Gather], which
// may run at the same time.
type Gatherer struct {
	opts        Options
	connections []*connection
	// history is nil unless it was read.
	history *evidence.History
}

// New starts connecting to the relays.
func New(opts Options) (*Gatherer, error) {
	// A relay may demand NIP-42 even of readers. It need not learn who audits.
	key, err := relay.GenerateKey()
	if err != nil {
		return nil, err
	}
	options := relay.Options{Key: key, Timeout: opts.Timeout, Patience: cmp.Or(opts.Patience, opts.Timeout)}
	g := &Gatherer{opts: opts}
	shared := newEventReader(opts.Held)
	for _, r := range opts.Relays {
		g.connections = append(g.connections, connect(r, options, shared))
	}
	return g, nil
}

// Close drops the connections.
func (g *Gatherer) Close() { each(g.connections, (*connection).close) }

// A source is a relay or an archive, and the answers that it has given.
type source struct {
	ask func([]evidence.Query) (evidence.Answers, error)
	// known, if set, answers at once where it can.
	known   func(evidence.Query) (evidence.Answer, bool)
	answers evidence.Answers
	// holdings, if set, answer some queries without being asked.
	holdings *evidence.Holdings
}

// A reply is a source's answers to one batch of queries.
type reply struct {
	to      evidence.Answers
	answers evidence.Answers
	err     error
}

// Gather asks every source each query that needs returns, and calls needs again
// as answers come. No source waits for another, so a silent relay costs only its
// own answers. What relays do is never an error; only the archive can give one.
func (g *Gatherer) Gather(ctx context.Context, needs func(evidence.Evidence) []evidence.Query) (evidence.Evidence, error) {
	heard := evidence.Evidence{Lists: g.opts.Lists, History: g.history}
	var sources []source
	reader := newEventReader(g.opts.Held)
	for _, c := range g.connections {
		session := c.newSession(ctx, reader)
		defer session.end()
		s := source{ask: session.ask, known: c.known, answers: evidence.Answers{}, holdings: c.holdings}
		sources = append(sources, s)
		heard.Relays = append(heard.Relays, evidence.Relay{Relay: c.Relay, Answers: s.answers, Holdings: c.holdings})
	}
	if g.opts.Archive != nil {
		heard.Archive = evidence.Answers{}
		sources = append(sources, source{ask: newArchive(g.opts.Archive).ask, answers: heard.Archive})
	}
	if len(sources) == 0 {
		return heard, nil
	}
	return heard, askUntilSatisfied(sources, g.opts.Lists, func() []evidence.Query { return needs(heard) })
}

func askUntilSatisfied(sources []source, lists *evidence.Lists, needs func() []evidence.Query) (err error) {
	asked := map[evidence.Query]bool{}
	replies := make(chan reply)
	waiting := 0
	for {
		learned := false
		for _, batch := range newQueries(needs(), asked) {
			for _, s := range sources {
				uncovered := s.uncovered(batch)
				rest := s.takeKnown(uncovered, lists)
				learned = learned || len(rest) < len(uncovered)
				if len(rest) == 0 {
					continue
				}
				waiting++
				go func() {
					answers, err := s.ask(rest)
					replies <- reply{s.answers, answers, err}
				}()
			}
		}
		if learned {
			continue
		}
		if waiting == 0 {
			return err
		}
		for _, r := range receiveReady(replies) {
			waiting--
			for q, answer := range r.answers {
				r.to[q] = withoutExplained(q, answer, lists)
			}
			err = cmp.Or(err, r.err)
		}
	}
}

// uncovered returns the queries that the source's holdings do not answer.
func (s source) uncovered(queries []evidence.Query) []evidence.Query {
	if s.holdings == nil {
		return queries
	}
	return slices.DeleteFunc(slices.Clone(queries), func(q evidence.Query) bool {
		covered, _ := s.holdings.Covers(q)
		return covered
	})
}

// takeKnown answers what needs no request, and returns the other queries.
func (s source) takeKnown(queries []evidence.Query, lists *evidence.Lists) (rest []evidence.Query) {
	if s.known == nil {
		return queries
	}
	for _, q := range queries {
		if answer, ok := s.known(q); ok {
			s.answers[q] = withoutExplained(q, answer, lists)
		} else {
			rest = append(rest, q)
		}
	}
	return rest
}

// withoutExplained spares each target of a long check from looking through every batch.
func withoutExplained(q evidence.Query, answer evidence.Answer, lists *evidence.Lists) evidence.Answer {
	if q.Unlisted {
		answer.Sightings = slices.DeleteFunc(answer.Sightings, func(seen evidence.Sighting) bool { return lists.Explain(seen.Event) })
	}
	return answer
}

// newQueries returns the queries that have not been asked, in up to two batches.
// Those that strangers can slow down go apart, so that they hold up no other.
func newQueries(queries []evidence.Query, asked map[evidence.Query]bool) [][]evidence.Query {
	var named, open []evidence.Query
	for _, q := range queries {
		switch {
		case asked[q]:
		case q.OpenToStrangers():
			open = append(open, q)
		default:
			named = append(named, q)
		}
		asked[q] = true
	}
	return slices.DeleteFunc([][]evidence.Query{named, open}, func(batch []evidence.Query) bool { return len(batch) == 0 })
}

// receiveReady waits for one reply, and also takes any others that are ready.
func receiveReady(replies <-chan reply) []reply {
	ready := []reply{<-replies}
	for {
		select {
		case r := <-replies:
			ready = append(ready, r)
		default:
			return ready
		}
	}
}

// each calls f for all the items at once, and waits for it.
func each[T any](items []T, f func(T)) {
	var wg sync.WaitGroup
	for _, item := range items {
		wg.Go(func() { f(item) })
	}
	wg.Wait()
}
