package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// ErrCannotComplete is wrapped by the error for an anchor that was rejected,
// cancelled or retired, or that refusals keep from its quorum.
var ErrCannotComplete = errors.New("the anchor cannot become complete")

// recheck is how soon Wait learns of a confirmation that it missed.
const recheck = 2 * time.Second

// firstPoll begins the waits for a compact member, which has no confirmation. They
// double up to recheck.
const firstPoll = 20 * time.Millisecond

// Wait returns the anchor's record once it is complete. It returns sooner with
// [ErrCannotComplete], or with ctx's error, and in both cases with the latest
// record that it saw, if any. It outlasts a daemon or a server that is down,
// and an id that has no record yet.
func (c *Client) Wait(ctx context.Context, id anchor.ID) (Record, error) {
	live := make(chan *nats.Msg, 64)
	sub, err := c.nc.ChanSubscribe(c.prefix.Anchors(cmp.Or(string(c.source), names.Any), id.String()), live)
	if err != nil {
		return Record{}, fmt.Errorf("subscribe: %w", err)
	}
	defer func() { _ = sub.Unsubscribe() }()

	var latest Record
	ask, poll := time.NewTimer(0), firstPoll
	for {
		var r Record
		select {
		case msg := <-live:
			r, err = record.ParseLine(msg.Data)
		case <-ask.C:
			asking, cancel := context.WithTimeout(ctx, recheck)
			r, err = c.Status(asking, id)
			cancel()
			if err == nil && r.Batch != nil && r.Batch.Compact {
				ask.Reset(poll)
				poll = min(2*poll, recheck)
			} else {
				ask.Reset(recheck)
			}
		case <-ctx.Done():
			return latest, ctx.Err()
		}
		switch {
		case errors.Is(err, record.ErrNewer), errors.Is(err, nats.ErrConnectionClosed):
			return latest, err
		case err != nil || r.AnchorID != id || r.Revision <= latest.Revision:
			continue
		}
		if latest = r; r.State == record.Complete {
			return r, nil
		} else if obstacle := r.Obstacle(); obstacle != nil {
			return r, fmt.Errorf("%w: %w", ErrCannotComplete, obstacle)
		}
	}
}
