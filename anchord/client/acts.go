package client

import (
	"context"
	"math"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// The daemon refuses each of these with a *record.Error. All but Redeem are safe
// to repeat.

// Retry reopens an anchor's refusals, and puts it under the daemon's present
// relays and quorum.
func (c *Client) Retry(ctx context.Context, id anchor.ID) (Record, error) {
	return c.askRecord(ctx, names.Retry, target(id))
}

// RetryAll retries every anchor that is short of its quorum or has a refusal.
// It returns how many changed, also with an error.
func (c *Client) RetryAll(ctx context.Context) (changed int, err error) {
	return c.retryAll(ctx, wire.RetryAll{})
}

// Backfill has every anchor sent to a relay that was added to the daemon's
// configuration. Each keeps its quorum. It returns as [Client.RetryAll] does.
func (c *Client) Backfill(ctx context.Context, url relay.URL) (changed int, err error) {
	return c.retryAll(ctx, wire.RetryAll{Backfill: url.String()})
}

func (c *Client) retryAll(ctx context.Context, page wire.RetryAll) (changed int, err error) {
	for {
		reply, err := ask[wire.Retried](ctx, c, names.RetryAll, page)
		if changed, page.After = changed+reply.Changed, reply.Next; err != nil || reply.Next == nil {
			return changed, err
		}
	}
}

// Cancel stops an anchor that is not complete, and returns its cancelled record,
// which says what had escaped. Nothing is recalled from a relay.
func (c *Client) Cancel(ctx context.Context, id anchor.ID, reason string) (Record, error) {
	return c.askRecord(ctx, names.Cancel, wire.Cancel{Target: target(id), Reason: reason})
}

// Retire ends a complete anchor whose successor is complete.
func (c *Client) Retire(ctx context.Context, id anchor.ID) (Record, error) {
	return c.askRecord(ctx, names.Retire, target(id))
}

// Use has the relays read afresh, and returns a token that lets one execution
// act on the anchor, with the record that issued it. ttl is rounded up to whole
// seconds; zero means a minute.
func (c *Client) Use(ctx context.Context, id anchor.ID, executionID string, ttl time.Duration) (token string, r Record, err error) {
	return c.use(ctx, wire.Use{Target: target(id), ExecutionID: executionID}, ttl)
}

// UseOnceForScope is [Client.Use] for an execution that is redeemed on at most one
// anchor of the source and scope. [Client.Serve] does the whole job.
func (c *Client) UseOnceForScope(ctx context.Context, id anchor.ID, executionID string, ttl time.Duration) (token string, r Record, err error) {
	return c.use(ctx, wire.Use{Target: target(id), ExecutionID: executionID, Once: record.OnceForScope}, ttl)
}

func (c *Client) use(ctx context.Context, request wire.Use, ttl time.Duration) (token string, r Record, err error) {
	request.TTLSeconds = int(math.Ceil(ttl.Seconds()))
	grant, err := ask[wire.Grant](ctx, c, names.Use, request)
	if err != nil {
		return "", Record{}, err
	}
	r, err = record.ParseLine(grant.Record)
	return grant.Token, r, err
}

// Redeem spends a token. Act only if it returns no error: it does so at most
// once for an anchor and an execution id. A repeat is refused with
// [record.CodeAlreadyRedeemed], and that error says whether the execution is done.
func (c *Client) Redeem(ctx context.Context, id anchor.ID, executionID, token string) (Record, error) {
	return c.askRecord(ctx, names.Redeem, wire.Redeem{Target: target(id), ExecutionID: executionID, Token: token})
}

// Done records that the act of an execution, which was redeemed on that anchor, has
// happened. It returns the record that says so.
func (c *Client) Done(ctx context.Context, id anchor.ID, executionID string) (Record, error) {
	return c.done(ctx, id, record.Done{ExecutionID: executionID})
}

func (c *Client) done(ctx context.Context, id anchor.ID, done record.Done) (Record, error) {
	return c.askRecord(ctx, names.Done, wire.Done{Target: target(id), Done: done})
}
