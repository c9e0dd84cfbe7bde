package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"
)

// ErrCrowded is wrapped by the error for a scan that may have missed events,
// because a relay has more in one second than it will put in one answer.
var ErrCrowded = errors.New("it may hold more events than the relay returns at once")

// ErrBadEvent is wrapped by the error for a scan in which the relay returned
// something malformed, forged or unasked for, which may have displaced others.
var ErrBadEvent = errors.New("the relay returned a bad event")

// Scan pages back through every stored event that fits the filter, whose own
// limit it ignores. It visits each once, after v has checked it. A nil error
// means that the relay was read to the end. With [ErrCrowded] or [ErrBadEvent]
// the rest was read, and with any other error the scan stopped short.
func (c *Client) Scan(ctx context.Context, filter nostr.Filter, v *Verifier, visit func(Sighting)) error {
	s := &scan{client: c, filter: filter, verifier: v, visit: visit, seen: map[string]bool{}, cap: MaxLimit}
	if err := s.run(ctx); err != nil {
		return err
	}
	return s.gap
}

type scan struct {
	client   *Client
	filter   nostr.Filter
	verifier *Verifier
	visit    func(Sighting)
	seen     map[string]bool
	// cap is the smallest size at which the relay is known to cut an answer.
	cap int
	// gap is the first reason why an event may have been missed.
	gap error
}

// An extent describes one answer.
type extent struct {
	size           int
	oldest, newest nostr.Timestamp
}

// mayBeCut says whether an answer may have met a cap. Caps are silent, but
// those in use are multiples of 50, from 100 up. A smaller one shows itself
// once the next answer brings an event that this one should have held.
func (s *scan) mayBeCut(size int) bool {
	return size >= s.cap || size >= 100 && size%50 == 0 && !s.roomy(size)
}

// roomy reports whether the relay has given a larger answer than this.
func (s *scan) roomy(size int) bool { return int64(size) < s.client.largest.Load() }

func (s *scan) run(ctx context.Context) error {
	for until := s.filter.Until; ; {
		page, err := s.ask(ctx, s.filter.Since, until, MaxLimit)
		if err != nil || page.size == 0 {
			return err
		}
		// The next answer starts in this one's oldest second, which may have been
		// cut anywhere, unless that is its only second.
		oneSecond, next := page.oldest == page.newest, page.oldest
		if oneSecond {
			next--
		}
		if until = &next; !s.mayBeCut(page.size) {
			known, probe := len(s.seen), until
			if s.roomy(page.size) { // no count cut it, so its last second need not be read again
				probe = new(page.oldest - 1)
			}
			if _, err := s.ask(ctx, s.filter.Since, probe, MaxLimit); err != nil || len(s.seen) == known {
				return err
			}
			s.cap = page.size
		}
		if oneSecond {
			if err := s.second(ctx, page); err != nil {
				return err
			}
		}
	}
}

// crowdedLimit is the most that any common relay returns when asked for it.
const crowdedLimit = 1000

// second tries to exhaust a second that filled an answer. There is no cursor
// within one, so all that is left is to ask for more.
func (s *scan) second(ctx context.Context, full extent) error {
	page, err := s.ask(ctx, &full.oldest, &full.oldest, crowdedLimit)
	if page.size <= full.size || page.size >= crowdedLimit || page.size%50 == 0 {
		at := full.oldest.Time().UTC().Format(time.RFC3339)
		s.gap = cmp.Or(s.gap, fmt.Errorf("the second %s fills an answer of %d: %w", at, full.size, ErrCrowded))
	}
	return err
}

func (s *scan) ask(ctx context.Context, since, until *nostr.Timestamp, limit int) (page extent, err error) {
	filter := s.filter
	filter.Since, filter.Until, filter.Limit = since, until, limit
	// Some relays take an "until" of zero to mean none.
	if until != nil && (*until <= 0 || since != nil && *until < *since) {
		return page, nil
	}
	inPage := map[string]bool{}
	err = s.client.read(ctx, filter, func(data jsontext.Value) bool {
		ev, err := s.verifier.decode(data, filter)
		switch {
		case err != nil:
			s.gap = cmp.Or(s.gap, fmt.Errorf("%w: %w", ErrBadEvent, err))
			return true
		case len(inPage) == 0:
			page.oldest, page.newest = ev.CreatedAt, ev.CreatedAt
		}
		inPage[ev.ID] = true
		page = extent{len(inPage), min(page.oldest, ev.CreatedAt), max(page.newest, ev.CreatedAt)}
		if !s.seen[ev.ID] {
			s.seen[ev.ID] = true
			s.visit(Sighting{Event: ev, At: time.Now()})
		}
		return true
	})
	if session, _ := s.client.current(ctx); session != nil {
		s.cap = atMost(s.cap, session.limits.Load().MaxLimit)
	}
	if size := int64(page.size); size > s.client.largest.Load() { // a lost race only forgets one
		s.client.largest.Store(size)
	}
	return page, err
}
