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
func (w *relayWorker) reread(stop, work context.Context) {
	interval := w.Reread.Interval.Duration
	budget := rate.NewLimiter(rate.Every(w.Reread.Rate.Gap), 1)
	for wait := time.Duration(0); interval > 0 && pause.For(stop, wait); {
		pass, err := w.Index.Pass(w.url)
		// Abs, so that a clock that went back does not suspend the passes.
		if age := w.Journal.Now().Sub(pass.Began).Abs(); err == nil && pass.After == nil && age < interval {
			wait = interval - age
			continue
		}
		if err == nil {
			err = w.rereadPage(stop, work, pass, budget)
		}
		wait = 0
		if err != nil && stop.Err() == nil {
			w.Log.Warn("old anchors were not re-read; will retry", "relay", w.url, "err", err)
			wait = min(interval, time.Minute)
		}
	}
}

// rereadPage takes the pass one page further. A page that the relay does not
// answer is left to the next pass, so that none can hold up the rest.
func (w *relayWorker) rereadPage(stop, work context.Context, pass index.Pass, budget *rate.Limiter) error {
	if _, err := w.client.Connected(stop); err != nil {
		return err
	}
	if pass.After == nil {
		pass.Began = w.Journal.Now()
		if err := w.Index.Sync(stop); err != nil {
			return err
		}
	}
	keys, err := w.Index.Page(pass.After, rereadPage)
	if err != nil {
		return err
	}
	entries, events, err := w.served(stop, keys)
	if err != nil {
		return err
	}
	shown := w.client.ConfirmWithin(stop, budget, events...)
	if stop.Err() != nil {
		return stop.Err() // the next start reads this page again
	}
	for i, presence := range shown {
		known, _ := w.statusIn(entries[i].Record)
		results := resultsOf(known, presence)
		if len(results) == 0 || presence.Status == relay.Served {
			continue
		}
		w.Log.Warn("relay has lost an event; sending it again", "relay", w.url, "id", entries[i].AnchorID)
		_, err := w.recorder.write(work, entries[i], results)
		w.resend(journal.KeyOf(entries[i].Record)) // even a write that failed may have been stored
		if err != nil {
			return err
		}
	}
	pass.After = nil
	if len(keys) == rereadPage {
		pass.After = &keys[len(keys)-1].ID
		w.Log.Debug("re-read a page", "relay", w.url)
	} else {
		w.Log.Debug("re-read old anchors", "relay", w.url)
	}
	return w.Index.SavePass(w.url, pass)
}

// served returns those of the anchors that count on this relay's serving them.
func (w *relayWorker) served(ctx context.Context, keys []journal.Key) (entries []journal.Entry, events []*nostr.Event, err error) {
	for _, key := range keys {
		e, err := w.Journal.Latest(ctx, key)
		if err != nil && !errors.Is(err, journal.ErrForeign) {
			return nil, nil, err
		}
		known, _ := w.statusIn(e.Record)
		if e.Event != nil && e.State.Open() && known.Status == record.Served && e.Policy.Names(w.url) {
			entries = append(entries, e)
			events = append(events, e.Event)
		}
	}
	return entries, events, nil
}
