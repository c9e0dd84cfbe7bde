package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// scan adds to the pool all that the relay has for the filters.
func (s *survey) scan(ctx context.Context, r *surveyed, filters []nostr.Filter) {
	if !r.reachable() {
		return
	}
	take := func(seen relay.Sighting) {
		s.pool.add(seen.Event)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.served[seen.Event.ID] = cmp.Or(r.served[seen.Event.ID], seen.At)
	}
	each(filters, func(f nostr.Filter) {
		if len(f.Authors)+len(f.IDs) > 0 {
			r.note(s.scanFilter(ctx, r, f, take))
			return
		}
		// Strangers' events have no end, so one page of them must do.
		page, err := r.client.Query(ctx, f)
		for _, seen := range page.Events {
			take(seen)
		}
		if err == nil && page.Invalid != nil {
			err = fmt.Errorf("%w: %w", relay.ErrBadEvent, page.Invalid)
		}
		r.note(err)
	})
}

// scanFilter first asks for a tag alone. Given an author or a kind as well,
// khatru's stores pass over their index of most tags, and read all of that
// author's events. Only if strangers use the tag too is that needed.
func (s *survey) scanFilter(ctx context.Context, r *surveyed, f nostr.Filter, take func(relay.Sighting)) error {
	if len(f.Tags["x"])+len(f.Tags["s"]) > 0 {
		wide, stop := context.WithCancel(ctx)
		defer stop()
		err := r.client.Scan(wide, nostr.Filter{Tags: f.Tags}, &s.verifier, func(seen relay.Sighting) {
			if f.Matches(seen.Event) {
				take(seen)
			} else {
				stop()
			}
		})
		if err == nil && wide.Err() == nil {
			return nil
		}
	}
	ids := f.Tags["i"]
	if len(ids) <= leadsPerFilter || slices.ContainsFunc(ids, func(tag string) bool { return !strings.HasPrefix(tag, "anchor:") }) {
		return r.client.Scan(ctx, f, &s.verifier, take)
	}
	// Once each of many anchor ids has an event, a further page could only bring
	// second signings of them. Any that matters is asked for by its id later.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	found := map[string]bool{}
	err := r.client.Scan(ctx, f, &s.verifier, func(seen relay.Sighting) {
		if take(seen); slices.Contains(ids, anchor.IDTag(anchor.IDOf(seen.Event))[1]) {
			found[seen.Event.Content] = true
		}
		if len(found) == len(ids) {
			stop()
		}
	})
	if len(found) == len(ids) {
		return nil
	}
	return err
}

// glance adds one page for each filter to the pool. Anyone can fill such a page
// or spoil it, so that is no gap in the search of the relay.
func (s *survey) glance(ctx context.Context, r *surveyed, filters []nostr.Filter) {
	for i := 0; i < len(filters) && r.reachable(); i++ {
		page, _ := r.client.Query(ctx, filters[i])
		if len(page.Events) >= filters[i].Limit {
			s.buried.Store(true)
		}
		for _, seen := range page.Events {
			s.pool.add(seen.Event)
		}
	}
}

// search is a scan whose outcome says what a relay that has no match shows.
func (s *survey) search(ctx context.Context, filters []nostr.Filter) {
	if len(filters) == 0 {
		return
	}
	each(s.relays, func(r *surveyed) {
		s.scan(ctx, r, filters)
		switch r.rest = (relay.Presence{Status: relay.Unknown, Err: r.gap}); {
		case r.gap == nil:
			r.rest.Status = relay.Absent
		case errors.Is(r.gap, relay.ErrBadEvent):
			r.rest.Status = relay.Invalid
		}
	})
}

// confirm asks for events by id wherever that could add something: of a relay
// that was not searched for them, or whose answer may have been cut.
func (s *survey) confirm(ctx context.Context, r *surveyed, subjects []*match) {
	var events []*nostr.Event
	for _, m := range subjects {
		if _, has := r.served[m.event.ID]; !has && (m.inHand && r.reachable() || len(r.served) > 0) {
			events = append(events, m.event)
		}
	}
	for i, p := range r.client.Confirm(ctx, events...) {
		if p.Status == relay.Served {
			r.served[events[i].ID] = p.At
			continue
		}
		if r.denied[events[i].ID] = p; p.Status == relay.Unknown {
			r.note(p.Err)
		}
	}
}
