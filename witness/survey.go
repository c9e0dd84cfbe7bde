package witness

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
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
	// buried is set if strangers' evidence of time was more than is read.
	buried atomic.Bool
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
