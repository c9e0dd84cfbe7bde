package control

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const (
	// drainStep bounds each half of a drain: the wait for answers to what has
	// left, and the last read of the relays.
	drainStep = 3 * time.Second
	// orphanCheck is how often the index is searched for cancellations that a
	// crash or a failed write left unfinished.
	orphanCheck = 2 * time.Second
	orphanPage  = 64
)

// Cancel stops an anchor, and returns once it is cancelled. If it is cut short
// after the first write, [Control.FinishCancellations] does the rest.
func (c *Control) Cancel(ctx context.Context, e journal.Entry, reason string, call record.Evidence) (journal.Entry, error) {
	if err := checkText("reason", reason); err != nil {
		return e, err
	}
	e, err := c.Journal.Update(ctx, e, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		return lifecycle.Cancel(prev.Record, reason, call, now)
	})
	if err != nil {
		return e, err
	}
	return c.finish(ctx, e)
}

// FinishCancellations finishes those that any daemon left, until ctx ends.
func (c *Control) FinishCancellations(ctx context.Context) {
	for pause.For(ctx, orphanCheck) {
		keys, err := c.Index.Cancelling(orphanPage)
		var g errgroup.Group
		for _, key := range keys {
			g.Go(func() error {
				e, err := c.Journal.Latest(ctx, key)
				if err == nil {
					_, err = c.finish(ctx, e)
				}
				return err
			})
		}
		if err := cmp.Or(g.Wait(), err); err != nil && ctx.Err() == nil {
			c.Log.Warn("a cancellation was not finished; will retry", "err", err)
		}
	}
}

func (c *Control) finish(ctx context.Context, e journal.Entry) (journal.Entry, error) {
	if e.State != record.Cancelling {
		return e, nil
	}
	ended, err, _ := c.finishing.Do(e.AnchorID.String(), func() (any, error) {
		drained, err := c.drain(ctx, e)
		if err != nil {
			return drained, err
		}
		// A crash here leaves the outcome stored, and the end follows from it alone.
		return c.Journal.Update(ctx, drained, func(prev journal.Entry, now time.Time) (*record.Record, error) {
			return lifecycle.EndCancellation(prev.Stored, now), nil
		})
	})
	return ended.(journal.Entry), err
}

func (c *Control) drain(ctx context.Context, e journal.Entry) (journal.Entry, error) {
	if e.Cancellation.Drain != nil {
		return e, nil
	}
	halting, cancel := context.WithTimeout(ctx, drainStep)
	defer cancel()
	c.Delivery.Halt(halting, e.AnchorID)

	reading, cancel := context.WithTimeout(ctx, drainStep)
	defer cancel()
	heard := c.Delivery.Survey(reading, e.Record, func([]record.Relay) bool { return false })
	if ctx.Err() != nil {
		return e, ctx.Err() // a drain that was cut short is done again
	}
	return c.Journal.Update(ctx, e, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		return lifecycle.Drain(prev.Stored, heard, now), nil
	})
}
