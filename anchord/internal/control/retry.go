package control

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Retry reopens an anchor's refusals under the present configuration. A
// member's are those of its batch.
func (c *Control) Retry(ctx context.Context, e journal.Entry, call record.Evidence) (journal.Entry, error) {
	carrier, err := c.Journal.Carrier(ctx, e)
	if !lifecycle.Retriable(e.Record) {
		carrier = e // for its own refusal
	} else if err != nil {
		return e, err
	}
	carrier, err = c.Journal.Update(ctx, carrier, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		return lifecycle.Retry(prev.Record, c.Terms(), call, now)
	})
	if err != nil {
		return carrier, err
	}
	c.Delivery.Offer(carrier)
	if e.Batch == nil {
		return carrier, nil
	}
	e, _, err = c.Members.Current(ctx, e)
	return e, err
}

const (
	retryPage    = 256
	retryWorkers = 16
)

// RetryAll retries, on one page of the anchors, those that are short of their
// quorum or have a refusal. Given a relay's URL, it back-fills that instead. It
// returns where the next page begins, or nil after the last.
func (c *Control) RetryAll(ctx context.Context, backfill string, after *anchor.ID, call record.Evidence) (changed int, next *anchor.ID, err error) {
	change, err := c.retryEach(backfill, call)
	if err == nil && after == nil {
		err = c.Index.SyncForLookUp(ctx)
	}
	if err != nil {
		return 0, nil, err
	}
	keys, err := c.Index.Page(after, retryPage)
	if err != nil {
		return 0, nil, err
	}
	var count atomic.Int64
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(retryWorkers)
	for _, key := range keys {
		g.Go(func() error {
			was, err := c.Journal.Latest(ctx, key)
			if errors.Is(err, journal.ErrForeign) {
				return nil
			} else if err != nil {
				return err
			}
			e, err := c.Journal.Update(ctx, was, change)
			if e.Seq != was.Seq {
				count.Add(1)
			}
			c.Delivery.Offer(e)
			return err
		})
	}
	if err = g.Wait(); len(keys) == retryPage {
		next = &keys[len(keys)-1].ID
	}
	return int(count.Load()), next, err
}

func (c *Control) retryEach(backfill string, call record.Evidence) (journal.Change, error) {
	terms := c.Terms()
	if backfill != "" {
		url, err := relay.ParseURL(backfill)
		if err != nil {
			return nil, record.Errorf(record.CodeInvalidRequest, "backfill: %v", err)
		}
		if backfill = url.String(); !terms.Policy.Names(backfill) {
			return nil, record.Errorf(record.CodeInvalidRequest, "backfill: the daemon has no relay %s; list it in the configuration, and reload the daemon", url)
		}
	}
	refused := func(r record.Relay) bool {
		return (r.Status == record.Refused || lifecycle.RefusedEvidence(r)) && terms.Policy.Names(r.URL)
	}
	return func(prev journal.Entry, now time.Time) (*record.Record, error) {
		switch {
		case !lifecycle.Retriable(prev.Record), prev.Batch != nil:
			return nil, nil
		case prev.State == record.Failed && lifecycle.Live(prev.Record) && c.Index.IsContested(*prev.Claim):
			// No relay has it yet. To send it would fail its rival for good, so that takes its id.
			return nil, nil
		case backfill != "":
			return lifecycle.Backfill(prev.Record, terms, backfill, call, now), nil
		case prev.State == record.Complete && !slices.ContainsFunc(prev.Relays, refused):
			return nil, nil
		}
		return lifecycle.Retry(prev.Record, terms, call, now)
	}, nil
}
