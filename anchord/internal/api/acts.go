package api

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func cite(call names.Call, req request) record.Evidence {
	return record.Request(string(call), req.body)
}

func (a *API) retry(ctx context.Context, req request) ([]byte, error) {
	_, e, err := about[wire.Target](ctx, a, req, exampleTarget)
	if err == nil {
		e, err = a.Control.Retry(ctx, e, cite(names.Retry, req))
	}
	return e.Bytes, err
}

func (a *API) retryAll(ctx context.Context, req request) ([]byte, error) {
	body, err := decode[wire.RetryAll](req, `{} or {"backfill": "wss://…"}`)
	if err != nil {
		return nil, err
	}
	changed, next, err := a.Control.RetryAll(ctx, body.Backfill, body.After, cite(names.Retry, req))
	if err != nil {
		return nil, err
	}
	return json.Marshal(wire.Retried{Changed: changed, Next: next})
}

func (a *API) cancel(ctx context.Context, req request) ([]byte, error) {
	body, e, err := about[wire.Cancel](ctx, a, req, `{"anchor_id": "…", "reason": "…"}`)
	if err == nil {
		e, err = a.Control.Cancel(ctx, e, body.Reason, cite(names.Cancel, req))
	}
	return e.Bytes, err
}

func (a *API) retire(ctx context.Context, req request) ([]byte, error) {
	_, e, err := about[wire.Target](ctx, a, req, exampleTarget)
	if err == nil {
		e, err = a.Control.Retire(ctx, e, cite(names.Retire, req))
	}
	return e.Bytes, err
}

func (a *API) use(ctx context.Context, req request) ([]byte, error) {
	body, e, err := about[wire.Use](ctx, a, req, `{"anchor_id": "…", "execution_id": "…"}`)
	if err != nil {
		return nil, err
	}
	token, e, err := a.Control.Use(ctx, e, body.ExecutionID, body.Once, body.TTLSeconds)
	if err != nil {
		return nil, err
	}
	return json.Marshal(wire.Grant{Token: token, Record: e.Bytes}, jsontext.PreserveRawStrings(true))
}

func (a *API) redeem(ctx context.Context, req request) ([]byte, error) {
	body, e, err := about[wire.Redeem](ctx, a, req, `{"anchor_id": "…", "execution_id": "…", "token": "…"}`)
	if err == nil {
		e, err = a.Control.Redeem(ctx, e, body.ExecutionID, body.Token)
	}
	return e.Bytes, err
}

func (a *API) done(ctx context.Context, req request) ([]byte, error) {
	body, e, err := about[wire.Done](ctx, a, req, `{"anchor_id": "…", "execution_id": "…"}`)
	if err == nil {
		e, err = a.Control.Done(ctx, e, body.Done)
	}
	return e.Bytes, err
}
