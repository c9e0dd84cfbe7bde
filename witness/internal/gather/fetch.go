package gather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

// A result is all that a source gave for one filter, which may stand for many queries.
type result struct {
	index  evidence.Index
	seenAt map[string]time.Time
	gap    error
}

func (p *result) add(e *evidence.Event, at time.Time) {
	if p.seenAt == nil {
		p.seenAt = map[string]time.Time{}
	}
	p.index.Add(e)
	p.seenAt[e.ID] = at
}

func (p *result) answer(q evidence.Query) evidence.Answer {
	answer := evidence.Answer{Gap: p.gap}
	for _, e := range p.index.Find(q) {
		answer.Sightings = append(answer.Sightings, evidence.Sighting{Event: e, At: p.seenAt[e.ID]})
	}
	if q.ID != "" && len(answer.Sightings) > 0 { // there is nothing more to find
		answer.Gap = nil
	}
	return answer
}

// results collects the result of each query, from fetches that run at the same time.
type results struct {
	mu      sync.Mutex
	byQuery map[evidence.Query]*result
}

func (rs *results) set(queries []evidence.Query, p *result) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.byQuery == nil {
		rs.byQuery = map[evidence.Query]*result{}
	}
	for _, q := range queries {
		rs.byQuery[q] = p
	}
}

// fetch asks the queries in as few filters as it can.
func (s *session) fetch(queries []evidence.Query, reader *eventReader, into *results) {
	each(merge(queries), func(group []evidence.Query) { s.fetchGroup(group, reader, into) })
}

// fetchGroup splits a group whose answer is spoilt, so that the gap falls only on
// the query that it belongs to, and not on its neighbours.
func (s *session) fetchGroup(group []evidence.Query, reader *eventReader, into *results) {
	p, began := &result{}, time.Now()
	p.gap = s.gapOf(group[0], s.read(group, reader, p), began)
	into.set(group, p)
	if len(group) > 1 && isPartial(p.gap) {
		half := len(group) / 2
		each([][]evidence.Query{group[:half], group[half:]}, func(part []evidence.Query) { s.fetchGroup(part, reader, into) })
	}
}

// maxStrangers bounds how many events are read for a filter that anyone can fill.
const maxStrangers = 500

var errFlooded = fmt.Errorf("it has over %d such events, and strangers can add any number", maxStrangers)

// isPartial reports whether the relay answered, and something in that answer spoilt it.
func isPartial(err error) bool {
	return errors.Is(err, relay.ErrCrowded) || errors.Is(err, relay.ErrBadEvent) || errors.Is(err, errFlooded)
}

func (s *session) read(group []evidence.Query, reader *eventReader, into *result) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	client, filter := s.clientFor(group[0]), filterFor(group)
	if group[0].OneIsEnough {
		return readOne(s.ctx, client, filter, reader, into)
	}
	ctx, stop := context.WithCancelCause(s.ctx)
	defer stop(nil)
	err := client.Scan(ctx, filter, &reader.verifier, func(seen relay.Sighting) {
		if group[0].OpenToStrangers() && len(into.seenAt) >= maxStrangers {
			stop(errFlooded)
			return
		}
		reader.add(into, seen)
	})
	if errors.Is(context.Cause(ctx), errFlooded) {
		return errFlooded
	}
	return err
}

func readOne(ctx context.Context, client *relay.Client, filter nostr.Filter, reader *eventReader, into *result) error {
	filter.Limit = 1
	answer, err := client.Query(ctx, filter)
	for _, seen := range answer.Events {
		reader.add(into, seen)
	}
	if err == nil && answer.Invalid != nil {
		return fmt.Errorf("%w: %w", relay.ErrBadEvent, answer.Invalid)
	}
	return err
}

// merge groups the queries that can share a filter. Every filter that absence can
// rest on names its authors and kinds, as each query does: some relays answer a
// filter that has only a tag with nothing, and strangers can fill one. The client
// splits a filter that is too large for the relay.
func merge(queries []evidence.Query) (groups [][]evidence.Query) {
	type shape struct {
		topic   evidence.Topic
		tagName string
		open    bool
	}
	byShape := map[shape][]evidence.Query{}
	for _, q := range queries {
		if q.OneIsEnough {
			groups = append(groups, []evidence.Query{q})
			continue
		}
		s := shape{q.Topic, q.Tag[0], q.OpenToStrangers()}
		byShape[s] = append(byShape[s], q)
	}
	for _, alike := range byShape {
		slices.SortStableFunc(alike, func(a, b evidence.Query) int { return cmp.Compare(valueOf(a), valueOf(b)) })
		groups = append(groups, alike)
	}
	return groups
}

func valueOf(q evidence.Query) string { return cmp.Or(q.ID, q.Tag[1]) }

// filterFor returns the smallest filter that covers a group from [merge].
func filterFor(group []evidence.Query) nostr.Filter {
	first := group[0]
	var values, authors []string
	since, until := first.Since, first.Until
	for _, q := range group {
		values = append(values, valueOf(q))
		if q.Author != "" && !slices.Contains(authors, q.Author) {
			authors = append(authors, q.Author)
		}
		since = min(since, q.Since)
		if q.Until == 0 || until != 0 && q.Until > until {
			until = q.Until
		}
	}
	values = slices.Compact(values)
	if first.ID != "" {
		return nostr.Filter{IDs: values}
	}
	filter := nostr.Filter{Kinds: first.Topic.Kinds(), Authors: authors}
	if first.Tag[0] != "" {
		filter.Tags = nostr.TagMap{first.Tag[0]: values}
	}
	if since != 0 {
		filter.Since = &since
	}
	if until != 0 {
		filter.Until = &until
	}
	return filter
}
