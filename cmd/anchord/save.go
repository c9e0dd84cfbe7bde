package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/relay"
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
	target, err := witness.ReadTarget(bytes.NewReader(r.Line()))
	if err != nil {
		return err
	}
	signer, err := relay.ParsePublicKey(r.Event.PubKey)
	if err != nil {
		return err
	}
	steps := f.request.steps
	report, err := witness.Check(ctx, witness.Query{Target: target, Signers: []relay.PublicKey{signer}, Offline: true, Manifest: steps})
	if err != nil {
		return err
	}
	bundle, err := report.Bundle(steps != nil)
	if err != nil {
		return err
	}
	for _, known := range r.Relays {
		stated := witness.RelayReport{URL: known.URL, Status: relay.Unknown, Detail: "the daemon's record has it as " + string(known.Status)}
		if known.Status == record.Served {
			stated = witness.RelayReport{URL: known.URL, Status: relay.Served, EventID: r.Event.ID, SeenAt: known.ServedAt}
		}
		bundle.Relays = append(bundle.Relays, stated)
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
