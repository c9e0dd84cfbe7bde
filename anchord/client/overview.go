package client

import (
	"context"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

type (
	// An Overview is a daemon's counts, its relays' health, and its newest and
	// oldest unfinished anchors.
	Overview = overview.Overview
	// A Row is one anchor of an Overview.
	Row = overview.Row
)

// Overview returns what the status page shows. Of several daemons, any one answers.
func (c *Client) Overview(ctx context.Context) (Overview, error) {
	return ask[Overview](ctx, c, names.Overview, struct{}{})
}
