package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"
	"golang.org/x/time/rate"
)

// MaxLimit is the most events that one query asks for. Asking for more makes
// some relays return fewer.
const MaxLimit = 500

// A Sighting is an event that a relay returned, with a good id and signature.
type Sighting struct {
	Event *nostr.Event
	// At is when we saw it, by our clock.
	At time.Time
}

// A Page is a relay's answer to one filter. Relays cap their answers silently,
// so only an empty page shows that a relay has no match.
type Page struct {
	// Events fit the filter. Each appears once.
	Events []Sighting
	// Invalid says what was wrong with the first event that was discarded as
	// malformed, forged or outside the filter. It is nil if none was.
	Invalid error
}

// Query asks for the stored events that fit the filter, up to its limit or
// [MaxLimit]. A nil error means that the relay finished its answer. With an
// error, the page holds what had arrived, and nothing is known to be absent.
func (c *Client) Query(ctx context.Context, filter nostr.Filter) (Page, error) {
	filter.Limit = atMost(MaxLimit, filter.Limit)
	var page Page
	seen := map[string]bool{}
	visit := func(data jsontext.Value) {
		ev, err := decodeServed(data)
		if err == nil {
			if seen[ev.ID] {
				return
			}
			err = checkFit(ev, filter)
		}
		if err == nil {
			seen[ev.ID] = true
			page.Events = append(page.Events, Sighting{Event: ev, At: time.Now()})
		} else if page.Invalid == nil {
			page.Invalid = err
		}
	}
	parts := 0
	err := c.inParts(filter, func(part nostr.Filter) error {
		parts++
		return c.read(ctx, part, func() {}, visit)
	})
	if parts > 1 { // each may have brought the limit
		slices.SortStableFunc(page.Events, func(a, b Sighting) int { return cmp.Compare(b.Event.CreatedAt, a.Event.CreatedAt) })
		page.Events = page.Events[:min(len(page.Events), filter.Limit)]
	}
	return page, err
}

func checkFit(ev *nostr.Event, filter nostr.Filter) error {
	if !filter.Matches(ev) {
		return errors.New("the event does not fit the filter")
	}
	return Verify(ev)
}

// A Status is what one relay showed about one event.
type Status string

// The statuses.
const (
	Served  Status = "served"  // it returned the event
	Absent  Status = "absent"  // it finished its answer without the event
	Invalid Status = "invalid" // it returned something false, and not the event
	Unknown Status = "unknown" // it could not be asked, or did not finish
)

// A Presence is the result of asking one relay for one event.
type Presence struct {
	Status Status
	// At is when the event was served, by our clock.
	At time.Time
	// Err explains Invalid and Unknown.
	Err error
}

// confirmBatch is the smallest common cap on a relay's answer.
const confirmBatch = 100

// Confirm asks whether the relay serves each of the events, which the caller
// has signed or verified. It asks for many in one request, and returns one
// result for each, in order.
func (c *Client) Confirm(ctx context.Context, events ...*nostr.Event) []Presence {
	return c.ConfirmWithin(ctx, rate.NewLimiter(rate.Inf, 0), events...)
}

// ConfirmWithin is [Client.Confirm] on a budget. Each request waits for its
// turn, also those that follow up a short answer.
func (c *Client) ConfirmWithin(ctx context.Context, budget *rate.Limiter, events ...*nostr.Event) []Presence {
	found := map[string]Presence{}
	for batch := range slices.Chunk(events, confirmBatch) {
		wanted := map[string]*nostr.Event{}
		for _, ev := range batch {
			wanted[ev.ID] = ev
		}
		// An answer may have been capped, so ask again until one is empty.
		for len(wanted) > 0 {
			before := len(wanted)
			rest := Presence{Status: Unknown, Err: budget.Wait(ctx)}
			if rest.Err == nil {
				rest = c.confirmRound(ctx, wanted, found)
			}
			if len(wanted) == before || rest.Status == Unknown {
				for id := range wanted {
					found[id] = rest
				}
				break
			}
		}
	}
	results := make([]Presence, len(events))
	for i, ev := range events {
		results[i] = found[ev.ID]
	}
	return results
}

// eoseGrace is how long a read that has all its events waits for the EOSE.
const eoseGrace = 100 * time.Millisecond

// confirmRound moves the events that one request brings from wanted to found,
// and returns what that request shows about the rest.
func (c *Client) confirmRound(ctx context.Context, wanted map[string]*nostr.Event, found map[string]Presence) Presence {
	filter := nostr.Filter{Limit: len(wanted)}
	for id := range wanted {
		filter.IDs = append(filter.IDs, id)
	}
	rest := Presence{Status: Absent}
	// The EOSE is worth a short wait, since only then can the subscription's id be reused.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(math.MaxInt64, cancel)
	defer timer.Stop()
	visit := func(data jsontext.Value) {
		ev, err := decodeServed(data)
		// An exact copy of a good event needs no second signature check.
		if err == nil && (wanted[ev.ID] == nil || !sameEvent(ev, wanted[ev.ID])) {
			err = checkFit(ev, filter)
		}
		if err != nil {
			rest = Presence{Status: Invalid, Err: fmt.Errorf("the relay returned a bad event: %w", err)}
			return
		}
		found[ev.ID] = Presence{Status: Served, At: time.Now()}
		delete(wanted, ev.ID)
		if len(wanted) == 0 {
			timer.Reset(eoseGrace)
		}
	}
	err := c.inParts(filter, func(part nostr.Filter) error { return c.read(ctx, part, func() {}, visit) })
	if err != nil {
		return Presence{Status: Unknown, Err: err}
	}
	return rest
}
