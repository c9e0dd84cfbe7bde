package main

import (
	"context"
	"fmt"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// tokenWait bounds the wait for a time-stamp, since the authority may be down.
const tokenWait = 5 * time.Second

// saveBundle keeps an anchor's event with the steps that it was computed from.
func (f submitFlags) saveBundle(ctx context.Context, c *client.Client, r client.Record) error {
	if r.Revision == 0 || r.State == record.Rejected {
		return cli.Unsettled(fmt.Errorf("%s was not written, since nothing has been signed; submit again for it", f.save))
	}
	r, err := withToken(ctx, c, r)
	if err != nil {
		return callError(err)
	}
	bundle, err := witness.BundleOf(ctx, r, f.request.steps)
	if err != nil {
		return err
	}
	if r.AwaitsCalendar() || r.AwaitsBlock() {
		cli.Stderr.Line("The Bitcoin proof takes hours, so the bundle lacks it. `witness export` can add it later.")
	}
	return cli.SaveJSON(f.save, bundle)
}

// withToken returns the latest record, once it has any token that is on its way.
func withToken(ctx context.Context, c *client.Client, r client.Record) (client.Record, error) {
	for deadline := time.Now().Add(tokenWait); ; time.Sleep(50 * time.Millisecond) {
		r, err := c.Status(ctx, r.AnchorID)
		if err != nil || !r.AwaitsTimestamp() {
			return r, err
		}
		if time.Now().After(deadline) {
			cli.Stderr.Line("The time-stamp has not come, so the bundle lacks it. `witness export` can add it later.")
			return r, nil
		}
	}
}
