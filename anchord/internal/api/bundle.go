package api

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

func (a *API) bundle(ctx context.Context, req request) ([]byte, error) {
	_, e, err := about[wire.Target](ctx, a, req, exampleTarget)
	if err != nil {
		return nil, err
	}
	if e.State == record.Rejected {
		return nil, record.Errorf(record.CodeWrongState, "the request was rejected, so nothing was signed")
	}
	if e, err = a.Journal.Attached(ctx, e); err != nil {
		return nil, err
	}
	bundle, err := witness.BundleOf(ctx, e.Stored, nil)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(bundle)
	return []byte(text.Escape(string(data))), err
}
