package main

import (
	"context"
	"fmt"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// exportSource writes a bundle for each of a source's anchors, one to a line.
func exportSource(ctx context.Context, c *client.Client, source anchor.Source) error {
	var written, rejected, unstamped int
	for r, err := range c.List(ctx, client.Filter{Source: source}) {
		if err != nil {
			return callError(fmt.Errorf("the export is not whole: %w", err))
		}
		if r.State == record.Rejected {
			rejected++
			continue
		}
		bundle, err := witness.BundleOf(ctx, r, nil)
		if err == nil {
			err = cli.JSONLine(bundle)
		}
		if err != nil {
			return cli.Failed(fmt.Errorf("the export is not whole: anchor %s: %w", r.AnchorID, err))
		}
		written++
		if r.AwaitsTimestamp() {
			unstamped++
		}
	}
	if written == 0 {
		return cli.Failed(fmt.Errorf("the source %q has no anchor", source))
	}
	cli.Stderr.Line("Bundles written: %d. Rejected requests, which have none: %d.", written, rejected)
	if unstamped > 0 {
		cli.Stderr.Line("Bundles that lack a time-stamp which is still awaited: %d.", unstamped)
	}
	return nil
}
