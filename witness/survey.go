package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
)

// A survey is one check's connections, and what each relay has shown so far.
type survey struct{ relays []*surveyed }

type surveyed struct {
	url    relay.URL
	client *relay.Client

	mu     sync.Mutex // guards the rest while its filters run side by side
	served map[string]relay.Sighting
	// rest is what the relay has shown about any event that it has not served.
	rest relay.Presence
}

var errNotAsked = errors.New("it was not asked")

func newSurvey(ctx context.Context, urls []relay.URL) (*survey, error) {
	// A relay may demand NIP-42 even of readers. It need not learn who audits.
	key, err := relay.GenerateKey()
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	s := &survey{}
	for _, url := range urls {
		s.relays = append(s.relays, &surveyed{
			url:    url,
			client: relay.NewClient(url, relay.Options{Key: key, Timeout: time.Until(deadline)}),
			served: map[string]relay.Sighting{},
			rest:   relay.Presence{Status: relay.Unknown, Err: errNotAsked},
		})
	}
	return s, nil
}

func (s *survey) close() { s.each(func(r *surveyed) { r.client.Close() }) }

func (s *survey) each(f func(*surveyed)) {
	var wg sync.WaitGroup
	for _, r := range s.relays {
		wg.Go(func() { f(r) })
	}
	wg.Wait()
}

func (s *survey) search(ctx context.Context, filters []nostr.Filter) {
	s.each(func(r *surveyed) {
		r.rest = relay.Presence{Status: relay.Absent}
		var wg sync.WaitGroup
		for _, filter := range filters {
			wg.Go(func() { r.note(r.client.Query(ctx, filter)) })
		}
		wg.Wait()
	})
}

func (r *surveyed) note(page relay.Page, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, sighting := range page.Events {
		r.served[sighting.Event.ID] = sighting
	}
	if err != nil {
		r.rest = relay.Presence{Status: relay.Unknown, Err: err}
	} else if page.Invalid != nil && r.rest.Status == relay.Absent {
		r.rest = relay.Presence{Status: relay.Invalid, Err: fmt.Errorf("the relay returned a bad event: %w", page.Invalid)}
	}
}

// confirm asks for the event by its id wherever that could add something: a
// relay that was not searched, or one whose answer may have been capped.
func (s *survey) confirm(ctx context.Context, ev *nostr.Event) {
	s.each(func(r *surveyed) {
		if _, has := r.served[ev.ID]; has || len(r.served) == 0 && !errors.Is(r.rest.Err, errNotAsked) {
			return
		}
		if p := r.client.Confirm(ctx, ev)[0]; p.Status == relay.Served {
			r.served[ev.ID] = relay.Sighting{Event: ev, At: p.At}
		} else {
			r.rest = p
		}
	})
}

// events returns each distinct event that any relay served.
func (s *survey) events() []*nostr.Event {
	events := map[string]*nostr.Event{}
	for _, r := range s.relays {
		for id, sighting := range r.served {
			events[id] = cmp.Or(events[id], sighting.Event)
		}
	}
	return slices.Collect(maps.Values(events))
}

// servers returns how many relays served the event.
func (s *survey) servers(ev *nostr.Event) (n int) {
	for _, r := range s.relays {
		if _, has := r.served[ev.ID]; has {
			n++
		}
	}
	return n
}

// report says what each relay showed about the first of the matches that it has.
func (s *survey) report(matches []match) []RelayReport {
	reports := make([]RelayReport, len(s.relays))
	for i, r := range s.relays {
		reports[i] = RelayReport{URL: r.url.String(), Status: r.rest.Status}
		switch {
		case errors.Is(r.rest.Err, context.DeadlineExceeded):
			reports[i].Detail = "the relay did not answer in time"
		case r.rest.Err != nil:
			reports[i].Detail = r.rest.Err.Error()
		}
		for _, m := range matches {
			if sighting, has := r.served[m.event.ID]; has {
				reports[i] = RelayReport{URL: r.url.String(), Status: relay.Served, EventID: m.event.ID, SeenAt: sighting.At.UTC()}
				break
			}
		}
	}
	return reports
}
