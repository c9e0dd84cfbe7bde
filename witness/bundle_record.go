package witness

import (
	"context"
	"errors"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// BundleOf returns a bundle of the evidence in a daemon's record, and of the
// manifest unless that is nil. A member of a batch must have its batch's event
// attached. No relay is asked: what the bundle says of relays is the record's word.
func BundleOf(ctx context.Context, r record.Stored, steps *manifest.Manifest) (*Bundle, error) {
	target, err := recordTarget(r.Line())
	if err != nil {
		return nil, err
	}
	if r.Event == nil {
		return nil, errors.New("the record lacks its batch's event")
	}
	signer, err := relay.ParsePublicKey(r.Event.PubKey)
	if err != nil {
		return nil, err
	}
	report, err := Check(ctx, Query{Target: target, Signers: []relay.PublicKey{signer}, Offline: true, Manifest: steps})
	if err != nil {
		return nil, err
	}
	bundle, err := report.Bundle(steps != nil)
	if err != nil {
		return nil, err
	}
	for _, known := range r.Relays {
		stated := RelayReport{URL: known.URL, Status: relay.Unknown, Detail: "the daemon's record has it as " + string(known.Status)}
		if known.Status == record.Served {
			stated = RelayReport{URL: known.URL, Status: relay.Served, EventID: r.Event.ID, SeenAt: known.ServedAt}
		}
		bundle.Relays = append(bundle.Relays, stated)
	}
	return bundle, nil
}
