package control

import (
	"context"
	"errors"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Done marks a redeemed execution done, and returns the record that says so. For a
// repeat, that may not be the anchor's latest.
func (c *Control) Done(ctx context.Context, e journal.Entry, done record.Done) (journal.Entry, error) {
	if err := checkExecution(done.ExecutionID); err != nil {
		return e, err
	}
	marked, err := c.markDone(ctx, e, done)
	if !errors.Is(err, lifecycle.ErrCancelling) {
		return marked, err
	}
	cancelled, err := c.finish(ctx, marked)
	if err != nil {
		return cancelled, err
	}
	return c.markDone(ctx, cancelled, done)
}

func (c *Control) markDone(ctx context.Context, e journal.Entry, done record.Done) (journal.Entry, error) {
	var markedBefore uint64
	e, err := c.Journal.Update(ctx, e, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		r, err := c.Index.Redemption(ctx, prev, done.ExecutionID)
		if errors.Is(err, journal.ErrNotFound) {
			return nil, record.Errorf(record.CodeNotRedeemed, "the execution %s has redeemed no token for this anchor", text.Quote(done.ExecutionID))
		}
		if err != nil || r.IsDone() {
			markedBefore = r.DoneSeq
			return nil, err
		}
		redemption, err := c.Journal.Reread(ctx, prev, r.Seq)
		if err != nil {
			return nil, err
		}
		return lifecycle.Finish(prev.Record, redemption.Stored, done, now)
	})
	if err != nil || markedBefore == 0 {
		return e, err
	}
	return c.Journal.Reread(ctx, e, markedBefore)
}
