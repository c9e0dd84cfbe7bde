package gather

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

// A historyReader puts what several relays serve into one history.
type historyReader struct {
	verifier relay.Verifier
	// progress, if set, is told how many events have been read.
	progress func(events int)

	mu      sync.Mutex
	history *evidence.History
}

var errLongHistory = errors.New("the keys have too many anchors to keep")

// ReadHistories reads all the keys' anchors from each relay, so that later queries for
// them need no request. That pays when there are many: some relays answer each filter
// for a scope or a root by going through all that its author has signed.
//
// A relay that has more than limit, or cannot be read to the end, is asked query by
// query as before. It must return before any call of [Gatherer.Gather].
func (g *Gatherer) ReadHistories(ctx context.Context, keys []string, limit int) {
	var queries []evidence.Query
	for _, key := range keys {
		queries = append(queries, evidence.Query{Topic: evidence.Anchors, Author: key})
	}
	r := &historyReader{history: evidence.NewHistory(g.opts.Lists)}
	each(g.connections, func(c *connection) {
		holdings := evidence.NewHoldings(r.history)
		err := r.read(ctx, c, queries, holdings, limit)
		// A relay may answer so wide a filter with nothing, and still answer a narrow one.
		if err == nil && len(holdings.SeenAt) > 0 {
			c.holdings = holdings
		}
	})
	r.history.Sort()
	g.history = r.history
}

// ReadEverything reads the whole answer to each query, which has only a topic and an
// author. Each relay is read to the end, however much it has, and so is the archive.
// What goes wrong with a relay is in the evidence.
//
// It must return before any call of [Gatherer.Gather], which then asks only for what
// these answers do not cover.
func (g *Gatherer) ReadEverything(ctx context.Context, queries []evidence.Query, progress func(events int)) (evidence.Evidence, error) {
	r := &historyReader{history: evidence.NewHistory(g.opts.Lists), progress: progress}
	each(g.connections, func(c *connection) { c.holdings = r.readTopics(ctx, c, queries) })
	if g.opts.Archive != nil {
		if err := r.readArchive(g.opts.Archive, queries); err != nil {
			return evidence.Evidence{}, err
		}
		g.opts.Archive = nil
	}
	r.history.Sort()
	g.history = r.history

	heard := evidence.Evidence{Lists: g.opts.Lists, History: r.history}
	for _, c := range g.connections {
		heard.Relays = append(heard.Relays, evidence.Relay{Relay: c.Relay, Answers: evidence.Answers{}, Holdings: c.holdings})
	}
	return heard, ctx.Err()
}

// Deletion requests are read last, so that one which removes an anchor meanwhile is seen.
var topicsInOrder = []evidence.Topic{evidence.Anchors, evidence.Time, evidence.Deletions}

func (r *historyReader) readTopics(ctx context.Context, c *connection, queries []evidence.Query) *evidence.Holdings {
	holdings := evidence.NewHoldings(r.history)
	for _, topic := range topicsInOrder {
		group := slices.DeleteFunc(slices.Clone(queries), func(q evidence.Query) bool { return q.Topic != topic })
		if len(group) == 0 {
			continue
		}
		err := r.read(ctx, c, group, holdings, 0)
		// Such a relay would cost each of many later requests its whole timeout.
		if topic == evidence.Anchors && err != nil && !isPartial(err) {
			holdings.Abandoned = err
			break
		}
	}
	return holdings
}

// read adds a relay's answer to a group of queries of one topic. It gives up when the
// relay has served limit events, unless that is zero.
func (r *historyReader) read(ctx context.Context, c *connection, group []evidence.Query, into *evidence.Holdings, limit int) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := c.client.Scan(ctx, filterFor(group), &r.verifier, func(seen relay.Sighting) {
		if limit > 0 && len(into.SeenAt) >= limit {
			stop(errLongHistory)
			return
		}
		into.SeenAt[r.add(seen.Event)] = seen.At
	})
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, context.DeadlineExceeded):
		err = errLate
	}
	for _, q := range group {
		into.Read[q] = err
	}
	return err
}

func (r *historyReader) known(ev *nostr.Event) *evidence.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.Signing(ev.ID, ev.Sig)
}

// add takes a verified event, and returns the history's copy.
func (r *historyReader) add(ev *nostr.Event) *evidence.Event {
	if e := r.known(ev); e != nil {
		return e
	}
	e := evidence.Read(ev) // outside the lock, since it is most of the work
	r.mu.Lock()
	defer r.mu.Unlock()
	e = r.history.Add(e)
	if r.progress != nil {
		r.progress(len(r.history.Events()))
	}
	return e
}

// readArchive adds the archive's events that the queries' authors signed, and its
// time-stamp tokens.
func (r *historyReader) readArchive(events Events, queries []evidence.Query) error {
	gap, err := examine(events)
	if err != nil {
		return err
	}
	r.history.ArchiveGap = gap
	authors := map[string]bool{}
	for _, q := range queries {
		authors[q.Author] = true
	}
	wanted := func(yield func(*nostr.Event, error) bool) {
		for ev, err := range events {
			isWanted := err != nil || authors[ev.PubKey] || slices.Contains(evidence.Tokens.Kinds(), ev.Kind)
			isNew := err != nil || r.known(ev) == nil
			if isWanted && isNew && !yield(ev, err) {
				return
			}
		}
	}
	return VerifyEach(wanted, func(ev *nostr.Event) { r.add(ev) })
}

// A group of queries shares its requests, and some groups are in flight at once.
const (
	queriesInGroup = 240
	groupsInFlight = 4
)

// AskAll asks each relay the queries that its holdings do not cover. It adds the answers
// to the evidence that [Gatherer.ReadEverything] returned, and their events to its history.
func (g *Gatherer) AskAll(ctx context.Context, queries []evidence.Query, into evidence.Evidence, progress func(asked int)) {
	asked := 0
	for some := range slices.Chunk(queries, queriesInGroup*groupsInFlight) {
		groups := slices.Collect(slices.Chunk(some, queriesInGroup))
		results := make([]evidence.Evidence, len(groups))
		var wg sync.WaitGroup
		for i, group := range groups {
			// Only an archive can give an error, and that has been read.
			wg.Go(func() { results[i], _ = g.Gather(ctx, func(evidence.Evidence) []evidence.Query { return group }) })
		}
		wg.Wait()
		for _, heard := range results {
			addAnswers(into, heard)
		}
		asked += len(some)
		progress(asked)
	}
	into.History.Sort()
}

func addAnswers(into, heard evidence.Evidence) {
	for i, r := range heard.Relays {
		for q, answer := range r.Answers {
			for j, seen := range answer.Sightings {
				answer.Sightings[j].Event = into.History.Add(seen.Event)
			}
			into.Relays[i].Answers[q] = answer
		}
	}
}
