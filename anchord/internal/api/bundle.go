package api

import (
	"context"

	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
)

func (a *API) bundle(ctx context.Context, req request) ([]byte, error) {
	_, e, err := about[wire.Target](ctx, a, req, exampleTarget)
	if err != nil {
		return nil, err
	}
	return a.Board.Bundle(ctx, e)
}
