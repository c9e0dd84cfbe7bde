package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// A link is the connection to one relay, which the groups of a check share.
type link struct {
	policy.Relay
	client *relay.Client
	// silences counts the searches in a row that it let time out. After a few it
	// is no longer asked, or it would cost each group of a long check its timeout.
	silences atomic.Int32
}

const maxSilences = 2 * groupsInFlight

func connect(relays []policy.Relay, timeout time.Duration) (links []*link, err error) {
	// A relay may demand NIP-42 even of readers. It need not learn who audits.
	key, err := relay.GenerateKey()
	if err != nil {
		return nil, err
	}
	for _, r := range relays {
		links = append(links, &link{Relay: r, client: relay.NewClient(r.URL, relay.Options{Key: key, Timeout: timeout})})
	}
	return links, nil
}

func each[T any](items []T, f func(T)) {
	var wg sync.WaitGroup
	for _, item := range items {
		wg.Go(func() { f(item) })
	}
	wg.Wait()
}

// A survey is what the relays have shown to one group of checks.
type survey struct {
	relays   []*surveyed
	verifier relay.Verifier
	pool     *pool
}

type surveyed struct {
	*link
	mu     sync.Mutex // guards the rest while its filters run side by side
	served map[string]time.Time
	// denied holds its answers for the events that it was asked for by id.
	denied map[string]relay.Presence
	// rest is what its search showed about any other event.
	rest relay.Presence
	// gap is the first reason why a search of it may have missed an event.
	gap error
}

var (
	errNotAsked   = errors.New("it was not asked")
	errSideSearch = errors.New("a search for its other anchors failed")
	errGivenUp    = errors.New("it was no longer asked, after many requests that it did not answer")
)

func newSurvey(links []*link) *survey {
	s := &survey{pool: newPool()}
	for _, l := range links {
		r := &surveyed{link: l, served: map[string]time.Time{}, denied: map[string]relay.Presence{}}
		if r.rest = (relay.Presence{Status: relay.Unknown, Err: errNotAsked}); l.silences.Load() >= maxSilences {
			r.rest.Err, r.gap = errGivenUp, errGivenUp
		}
		s.relays = append(s.relays, r)
	}
	return s
}

// reachable is false once the relay has failed to answer.
func (r *surveyed) reachable() bool {
	return r.gap == nil || errors.Is(r.gap, relay.ErrCrowded) || errors.Is(r.gap, relay.ErrBadEvent) || errors.Is(r.gap, errSideSearch)
}

func (r *surveyed) note(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, errSideSearch) {
		err = errLate
	}
	if err != nil && r.reachable() {
		r.gap = err
	}
}

var errLate = errors.New("the relay did not answer in time")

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
// or spoil it, so nothing follows from a failure.
func (s *survey) glance(ctx context.Context, r *surveyed, filters []nostr.Filter) {
	for i := 0; i < len(filters) && r.reachable(); i++ {
		page, _ := r.client.Query(ctx, filters[i])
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

// servers returns the relays that served the event.
func (s *survey) servers(ev *nostr.Event) (relays []policy.Relay) {
	for _, r := range s.relays {
		if _, has := r.served[ev.ID]; has {
			relays = append(relays, r.Relay)
		}
	}
	return relays
}

// gaps returns the relays that were not searched to the end.
func (s *survey) gaps() []*surveyed {
	return slices.DeleteFunc(slices.Clone(s.relays), func(r *surveyed) bool { return r.gap == nil })
}

// report says what each relay showed about the first of the matches that it has.
func (s *survey) report(matches []*match) []RelayReport {
	reports := make([]RelayReport, len(s.relays))
	for i, r := range s.relays {
		reports[i] = r.report(matches)
		reports[i].URL, reports[i].Operator = r.URL.String(), r.Operator
	}
	return reports
}

func (r *surveyed) report(matches []*match) RelayReport {
	p := r.rest
	for _, m := range matches {
		if m.forged != nil { // its id may be that of a good event
			return RelayReport{Status: relay.Unknown, Detail: errNotAsked.Error()}
		}
		if at, has := r.served[m.event.ID]; has {
			return RelayReport{Status: relay.Served, EventID: m.event.ID, SeenAt: at.UTC()}
		}
		if denial, asked := r.denied[m.event.ID]; asked {
			p = denial
		}
	}
	switch {
	case errors.Is(p.Err, context.DeadlineExceeded):
		return RelayReport{Status: p.Status, Detail: errLate.Error()}
	case p.Err != nil:
		return RelayReport{Status: p.Status, Detail: p.Err.Error()}
	default:
		return RelayReport{Status: p.Status}
	}
}
