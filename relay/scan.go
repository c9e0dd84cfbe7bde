package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"unique"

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
	s := c.newScan(v, visit)
	run := s.pageBack
	if len(filter.IDs) > 0 {
		run = s.fetchIDs
	}
	err := c.inParts(filter, func(part nostr.Filter) error { return run(ctx, part) })
	return cmp.Or(err, s.gap, s.sharded)
}

type scan struct {
	client   *Client
	verifier *Verifier
	visit    func(Sighting)
	seen     map[string]unique.Handle[origin]
	// cap is the smallest size at which the relay is known to cut an answer.
	cap int
	// largestCount is the largest that the relay has given by NIP-45.
	largestCount int
	// gap is the first reason why an event may have been missed.
	gap error
	// sharded names the first second that could only be read by shard.
	sharded error
}

// An origin is what a scan remembers of an event beside its id.
type origin struct {
	author string
	kind   int
}

func (s *scan) has(id string) bool {
	_, seen := s.seen[id]
	return seen
}

// seenOf returns the ids of the events met so far that have the filter's authors and kinds.
func (s *scan) seenOf(filter nostr.Filter) map[string]bool {
	ids := map[string]bool{}
	for id, handle := range s.seen {
		o := handle.Value()
		fitsAuthor := len(filter.Authors) == 0 || slices.Contains(filter.Authors, o.author)
		fitsKind := len(filter.Kinds) == 0 || slices.Contains(filter.Kinds, o.kind)
		if fitsAuthor && fitsKind {
			ids[id] = true
		}
	}
	return ids
}

func (c *Client) newScan(v *Verifier, visit func(Sighting)) *scan {
	return &scan{client: c, verifier: v, visit: visit, seen: map[string]unique.Handle[origin]{}, cap: MaxLimit}
}

// firstSecond stands for every earlier date too. Some relays take an "until" of
// zero to mean none, so those dates cannot be asked for apart.
const firstSecond nostr.Timestamp = 1

// An extent describes one answer.
type extent struct {
	ids            map[string]bool
	oldest, newest nostr.Timestamp
	// tagged counts the events that have a shard tag.
	tagged int
}

func (e extent) size() int { return len(e.ids) }

func (e *extent) add(ev *nostr.Event) {
	if e.ids[ev.ID] {
		return
	}
	second := max(ev.CreatedAt, firstSecond)
	if e.ids == nil {
		*e = extent{ids: map[string]bool{}, oldest: second, newest: second}
	}
	e.ids[ev.ID] = true
	e.oldest = min(e.oldest, second)
	e.newest = max(e.newest, second)
	if hasShardTag(ev) {
		e.tagged++
	}
}

// hasGivenMore reports whether the relay has given a larger answer than this,
// which shows that no cap cut this one.
func (s *scan) hasGivenMore(size int) bool { return int64(size) < s.client.largest.Load() }

func before(filter nostr.Filter, until nostr.Timestamp) nostr.Filter {
	filter.Until = &until
	return filter
}

func (s *scan) pageBack(ctx context.Context, filter nostr.Filter) error {
	for {
		page, err := s.ask(ctx, filter, MaxLimit)
		if err != nil || page.size() == 0 {
			return err
		}
		if whole, err := s.isPlainlyWhole(ctx, filter, page); whole || err != nil {
			return err
		}
		// The next answer starts in this one's oldest second, which may have been
		// cut anywhere, unless that is its only second.
		oneSecond := page.oldest == page.newest
		next := before(filter, page.oldest)
		if oneSecond {
			next = before(filter, page.oldest-1)
		}
		if page.size() < s.cap {
			// Caps are silent. One shows itself when an answer has left something out.
			leftOut, err := s.holdsMore(ctx, page, next)
			switch {
			case err != nil:
				return err
			case leftOut:
				s.cap = page.size()
			case oneSecond:
				return s.checkLastSecond(ctx, filter, page)
			default:
				return nil
			}
		}
		if oneSecond {
			if err := s.exhaustSecond(ctx, filter, page); err != nil {
				return err
			}
		}
		filter = next
	}
}

// fetchIDs asks again for the ids that are left, until an answer brings none of
// them. No cap can have cut that one.
func (s *scan) fetchIDs(ctx context.Context, filter nostr.Filter) error {
	gapBefore := s.gap
	for {
		filter.IDs = slices.DeleteFunc(slices.Clone(filter.IDs), s.has)
		if len(filter.IDs) == 0 {
			s.gap = gapBefore // nothing was displaced
			return nil
		}
		page, err := s.ask(ctx, filter, MaxLimit)
		if err != nil || page.size() == 0 {
			return err
		}
	}
}

// isPlainlyWhole spares a small answer the request that would follow it up. Most
// answers of a check are of one event, so they share one test of the relay's cap.
func (s *scan) isPlainlyWhole(ctx context.Context, filter nostr.Filter, page extent) (bool, error) {
	isLookUp := page.size() == 1 && len(filter.Authors) > 0 && len(filter.Tags) > 0
	if !isLookUp {
		return page.size() < smallestUsualCap && s.hasGivenMore(page.size()), nil
	}
	c := s.client
	if err := c.probing.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer c.probing.Release(1)
	subject := fmt.Sprint(filter.Authors, filter.Kinds, page.ids)
	if s.hasGivenMore(1) || c.onlyEvent == subject {
		return true, nil
	}
	shown, err := s.countAuthorsEvents(ctx, filter, 2)
	if _, refused := errors.AsType[*refusalError](err); refused {
		return false, nil
	}
	if err == nil && shown == 1 {
		c.onlyEvent = subject
		return true, nil
	}
	return s.hasGivenMore(1), err
}

// holdsMore reports whether the next answer brings an event that is new.
func (s *scan) holdsMore(ctx context.Context, page extent, next nostr.Filter) (bool, error) {
	if s.hasGivenMore(page.size()) { // then its last second need not be read again
		next = before(next, page.oldest-1)
	}
	more, err := s.ask(ctx, next, MaxLimit)
	for id := range more.ids {
		if !page.ids[id] {
			return true, err
		}
	}
	return false, err
}

// checkLastSecond deals with a last answer whose events all share one second.
func (s *scan) checkLastSecond(ctx context.Context, filter nostr.Filter, page extent) error {
	cut, err := s.mayBeCut(ctx, filter, page.size())
	if err != nil || !cut {
		return err
	}
	return s.exhaustSecond(ctx, filter, page)
}

// smallestUsualCap is the smallest cap that is suspected without evidence of one.
const smallestUsualCap = 20

// mayBeCut reports whether a cap may have cut an answer within one second. Paging
// cannot show that, so the relay is asked for more of the same authors' events, to
// see whether it can give a larger answer.
func (s *scan) mayBeCut(ctx context.Context, filter nostr.Filter, size int) (bool, error) {
	if size == 1 || s.hasGivenMore(size) {
		return false, nil
	}
	shown, err := s.countAuthorsEvents(ctx, filter, size+1)
	switch {
	case err != nil || s.hasGivenMore(size):
		return false, err
	case shown > size: // it has more, and will not give them at once
		return true, nil
	case size < smallestUsualCap:
		return false, nil
	}
	// It has nothing else to show, so only its own word tells a cap from the true count.
	return s.client.document(ctx).Limits.MaxLimit <= size, nil
}

// widened returns a filter for all events of the same authors and kinds, unless
// that would be to ask for everyone's.
func widened(filter nostr.Filter) (wider nostr.Filter, ok bool) {
	ok = len(filter.Authors) > 0 || len(filter.Tags) == 0
	return nostr.Filter{Authors: filter.Authors, Kinds: filter.Kinds}, ok
}

// countAuthorsEvents asks twice for up to limit events of the filter's authors and
// kinds. It returns how many events the relay has now shown.
func (s *scan) countAuthorsEvents(ctx context.Context, filter nostr.Filter, limit int) (int, error) {
	wider, ok := widened(filter)
	if !ok {
		return 0, nil
	}
	probe := s.client.newScan(s.verifier, func(Sighting) {})
	page, err := probe.ask(ctx, wider, limit)
	if err == nil && page.size() > 0 && page.size() < limit {
		_, err = probe.ask(ctx, before(wider, page.oldest-1), limit)
	}
	maps.Copy(probe.seen, s.seen)
	return len(probe.seenOf(wider)), err
}

func (s *scan) ask(ctx context.Context, filter nostr.Filter, limit int) (page extent, err error) {
	if until := filter.Until; until != nil && (*until < firstSecond || filter.Since != nil && *until < *filter.Since) {
		return page, nil
	}
	filter.Limit = limit
	var served []jsontext.Value
	// What an earlier try brought is kept, and is no part of the next one's answer.
	begin := func() {
		s.take(served, filter)
		served = nil
	}
	err = s.client.read(ctx, filter, begin, func(data jsontext.Value) { served = append(served, data) })
	page = s.take(served, filter)
	if session, _ := s.client.current(ctx); session != nil {
		s.cap = atMost(s.cap, s.client.maxLimit(session))
	}
	if size := int64(page.size()); size > s.client.largest.Load() { // a lost race only forgets one
		s.client.largest.Store(size)
	}
	return page, err
}

// take verifies an answer's events, and visits those that are new.
func (s *scan) take(served []jsontext.Value, filter nostr.Filter) (page extent) {
	at := time.Now()
	for _, one := range s.verifier.decodeAll(served, filter) {
		if one.err != nil {
			s.gap = cmp.Or(s.gap, fmt.Errorf("%w: %w", ErrBadEvent, one.err))
			continue
		}
		ev := one.event
		page.add(ev)
		if !s.has(ev.ID) {
			s.seen[ev.ID] = unique.Make(origin{ev.PubKey, ev.Kind})
			s.visit(Sighting{Event: ev, At: at})
		}
	}
	return page
}
