package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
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
	s := c.newScan(filter, v, visit)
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

func (c *Client) newScan(filter nostr.Filter, v *Verifier, visit func(Sighting)) *scan {
	return &scan{client: c, filter: filter, verifier: v, visit: visit, seen: map[string]bool{}, cap: MaxLimit}
}

// firstSecond stands for every earlier date too. Some relays take an "until" of
// zero to mean none, so those dates cannot be asked for apart.
const firstSecond nostr.Timestamp = 1

// An extent describes one answer.
type extent struct {
	size           int
	oldest, newest nostr.Timestamp
}

// hasGivenMore reports whether the relay has given a larger answer than this,
// which shows that no cap cut this one.
func (s *scan) hasGivenMore(size int) bool { return int64(size) < s.client.largest.Load() }

func (s *scan) run(ctx context.Context) error {
	until := s.filter.Until
	for {
		page, err := s.ask(ctx, s.filter.Since, until, MaxLimit)
		if err != nil || page.size == 0 {
			return err
		}
		// The next answer starts in this one's oldest second, which may have been
		// cut anywhere, unless that is its only second.
		oneSecond := page.oldest == page.newest
		until = new(page.oldest)
		if oneSecond {
			until = new(page.oldest - 1)
		}
		if page.size < s.cap {
			// Caps are silent. One shows itself when an answer has left something out.
			leftOut, err := s.holdsMore(ctx, page, until)
			switch {
			case err != nil:
				return err
			case leftOut:
				s.cap = page.size
			case oneSecond:
				return s.checkLastSecond(ctx, page)
			default:
				return nil
			}
		}
		if oneSecond {
			if err := s.exhaustSecond(ctx, page); err != nil {
				return err
			}
		}
	}
}

// holdsMore reports whether the next answer brings an event that is new.
func (s *scan) holdsMore(ctx context.Context, page extent, until *nostr.Timestamp) (bool, error) {
	if s.hasGivenMore(page.size) { // then its last second need not be read again
		until = new(page.oldest - 1)
	}
	known := len(s.seen)
	_, err := s.ask(ctx, s.filter.Since, until, MaxLimit)
	return len(s.seen) > known, err
}

// checkLastSecond deals with a last answer whose events all share one second.
func (s *scan) checkLastSecond(ctx context.Context, page extent) error {
	cut, err := s.mayBeCut(ctx, page.size)
	if err != nil || !cut {
		return err
	}
	return s.exhaustSecond(ctx, page)
}

// smallestUsualCap is the smallest cap that is suspected without evidence of one.
const smallestUsualCap = 20

// mayBeCut reports whether a cap may have cut an answer within one second. Paging
// cannot show that, so the relay is asked for more of the same authors' events, to
// see whether it can give a larger answer.
func (s *scan) mayBeCut(ctx context.Context, size int) (bool, error) {
	if size == 1 || s.hasGivenMore(size) {
		return false, nil
	}
	shown, err := s.countAuthorsEvents(ctx, size+1)
	switch {
	case err != nil || s.hasGivenMore(size):
		return false, err
	case shown > size: // it has more, and will not give them at once
		return true, nil
	case size < smallestUsualCap:
		return false, nil
	}
	// It has nothing else to show, so only its own word tells a cap from the true count.
	info, _ := s.client.Info(ctx) // a relay without a document states no limit
	return info.Limits.MaxLimit <= size, nil
}

// countAuthorsEvents asks twice for up to limit events of the filter's authors and
// kinds. It returns how many of those the relay has now shown.
func (s *scan) countAuthorsEvents(ctx context.Context, limit int) (int, error) {
	if len(s.filter.Authors) == 0 && len(s.filter.Tags)+len(s.filter.IDs) > 0 {
		return 0, nil // that would be to ask for everyone's
	}
	wider := s.client.newScan(nostr.Filter{Authors: s.filter.Authors, Kinds: s.filter.Kinds}, s.verifier, func(Sighting) {})
	page, err := wider.ask(ctx, nil, nil, limit)
	if err == nil && page.size > 0 && page.size < limit {
		_, err = wider.ask(ctx, nil, new(page.oldest-1), limit)
	}
	maps.Copy(wider.seen, s.seen)
	return len(wider.seen), err
}

// crowdedLimit is the most that any common relay returns when asked for it.
const crowdedLimit = 1000

// exhaustSecond tries to read all of a second that filled an answer. There is no
// cursor within one, so all that is left is to ask for more.
func (s *scan) exhaustSecond(ctx context.Context, full extent) error {
	since := &full.oldest
	if full.oldest == firstSecond {
		since = s.filter.Since
	}
	page, err := s.ask(ctx, since, &full.oldest, crowdedLimit)
	cut := page.size <= full.size || page.size >= crowdedLimit
	if err == nil && !cut {
		cut, err = s.mayBeCut(ctx, page.size)
	}
	if cut {
		at := full.oldest.Time().UTC().Format(time.RFC3339)
		s.gap = cmp.Or(s.gap, fmt.Errorf("an answer of %d events is all of the second %s: %w", full.size, at, ErrCrowded))
	}
	return err
}

func (s *scan) ask(ctx context.Context, since, until *nostr.Timestamp, limit int) (page extent, err error) {
	if until != nil && (*until < firstSecond || since != nil && *until < *since) {
		return page, nil
	}
	filter := s.filter
	filter.Since, filter.Until, filter.Limit = since, until, limit
	inPage := map[string]bool{}
	err = s.client.readPatiently(ctx, filter, func(data jsontext.Value) bool {
		ev, err := s.verifier.decode(data, filter)
		if err != nil {
			s.gap = cmp.Or(s.gap, fmt.Errorf("%w: %w", ErrBadEvent, err))
			return true
		}
		second := max(ev.CreatedAt, firstSecond)
		if len(inPage) == 0 {
			page.oldest, page.newest = second, second
		}
		inPage[ev.ID] = true
		page = extent{len(inPage), min(page.oldest, second), max(page.newest, second)}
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
