package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// rereadPage is as many anchors as one request can ask for.
const rereadPage = 100

// reread passes over every anchor that the relay has served, again and again,
// to see that it still does.
func (c *courier) reread(stop, work context.Context) {
	interval := c.schedule.Interval.Duration
	budget := rate.NewLimiter(rate.Every(c.schedule.Rate.Gap), 1)
	for wait := time.Duration(0); interval > 0 && pause.For(stop, wait); {
		pass, err := c.index.Pass(c.url)
		// Abs, so that a clock that went back does not suspend the passes.
		if age := c.journal.Now().Sub(pass.Began).Abs(); err == nil && pass.After == nil && age < interval {
			wait = interval - age
			continue
		}
		if err == nil {
			err = c.rereadPage(stop, work, pass, budget)
		}
		if wait = 0; err != nil && stop.Err() == nil {
			c.log.Warn("old anchors were not re-read; will retry", "relay", c.url, "err", err)
			wait = min(interval, time.Minute)
		}
	}
}

// rereadPage takes the pass one page further. A page that the relay does not
// answer is left to the next pass, so that none can hold up the rest.
func (c *courier) rereadPage(stop, work context.Context, pass index.Pass, budget *rate.Limiter) error {
	if _, err := c.client.Connected(stop); err != nil {
		return err
	}
	if pass.After == nil {
		pass.Began = c.journal.Now()
		if err := c.index.Sync(stop); err != nil {
			return err
		}
	}
	keys, err := c.index.Page(pass.After, rereadPage)
	if err != nil {
		return err
	}
	entries, events, err := c.served(stop, keys)
	if err != nil {
		return err
	}
	shown := c.client.ConfirmWithin(stop, budget, events...)
	if stop.Err() != nil {
		return stop.Err() // the next start reads this page again
	}
	for i, presence := range shown {
		known, _ := c.standing(entries[i].Record)
		if news := newsOf(known, presence); len(news) > 0 && presence.Status != relay.Served {
			c.log.Warn("relay has lost an event; sending it again", "relay", c.url, "id", entries[i].AnchorID)
			if _, err := c.Note(work, entries[i], news); err != nil {
				return err
			}
		}
	}
	if pass.After = nil; len(keys) == rereadPage {
		pass.After = &keys[len(keys)-1].ID
		c.log.Debug("re-read a page", "relay", c.url)
	} else {
		c.log.Debug("re-read old anchors", "relay", c.url)
	}
	return c.index.SavePass(c.url, pass)
}

// served returns those of the anchors that count on this relay's serving them.
func (c *courier) served(ctx context.Context, keys []journal.Key) (entries []journal.Entry, events []*nostr.Event, err error) {
	for _, key := range keys {
		e, err := c.journal.Latest(ctx, key)
		if err != nil && !errors.Is(err, journal.ErrForeign) {
			return nil, nil, err
		}
		if known, _ := c.standing(e.Record); e.Event != nil && e.State.Open() && known.Status == record.Served && e.Policy.Names(c.url) {
			entries, events = append(entries, e), append(events, e.Event)
		}
	}
	return entries, events, nil
}
