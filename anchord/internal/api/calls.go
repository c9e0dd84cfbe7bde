package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go/micro"

	"github.com/nostranchor/nostr-anchor/anchord/internal/intake"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Replies hold records byte for byte, since each cites the last one's digest.

func (a *API) submit(ctx context.Context, req micro.Request) ([]byte, error) {
	entries, array, err := a.Intake.Accept(ctx, intake.Message{
		Source: strings.TrimPrefix(req.Subject(), a.Prefix.Submit("")), Data: req.Data(), Origin: "api",
	})
	if err != nil {
		return nil, err
	}
	if !array {
		return entries[0].Bytes, nil
	}
	return list(entries), nil
}

func list(entries []journal.Entry) []byte {
	records := make([][]byte, len(entries))
	for i, e := range entries {
		records[i] = e.Bytes
	}
	return slices.Concat([]byte("["), bytes.Join(records, []byte(",")), []byte("]"))
}

func decode[T wire.Status | wire.Find](req micro.Request, example string) (body T, err error) {
	data, err := text.Decode(req.Data())
	if err == nil {
		err = json.Unmarshal(data, &body, json.RejectUnknownMembers(true))
	}
	if err != nil {
		return body, failure(record.CodeInvalidRequest, "the request must look like %s: %v", example, err)
	}
	return body, nil
}

func (a *API) status(ctx context.Context, req micro.Request) ([]byte, error) {
	body, err := decode[wire.Status](req, `{"anchor_id": "…"}`)
	if err != nil {
		return nil, err
	}
	id, err := anchor.ParseID(body.AnchorID)
	if err != nil {
		return nil, failure(record.CodeInvalidRequest, "anchor_id: %v", err)
	}
	lookUp := func() ([]journal.Key, error) { return a.Index.ByID(id) }
	keys, err := lookUp()
	if err == nil && len(keys) == 0 {
		keys, err = a.afterSync(ctx, lookUp)
	}
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		return nil, failure(record.CodeNotFound, "no record has the id %s", id)
	}
	e, err := a.Journal.Latest(ctx, keys[0])
	return e.Bytes, err
}

// afterSync keeps an index that lags from passing for an anchor that is missing.
func (a *API) afterSync(ctx context.Context, lookUp func() ([]journal.Key, error)) ([]journal.Key, error) {
	if err := a.Index.Sync(ctx); err != nil {
		return nil, err
	}
	return lookUp()
}

const maxFound = 100

func (a *API) find(ctx context.Context, req micro.Request) ([]byte, error) {
	body, err := decode[wire.Find](req, `{"root": "…"} or {"scope": "…"}`)
	if err != nil {
		return nil, err
	}
	lookUp, err := a.search(body)
	if err != nil {
		return nil, failure(record.CodeInvalidRequest, "%v", err)
	}
	keys, err := a.afterSync(ctx, lookUp)
	if err != nil {
		return nil, err
	}
	found := wire.Found{More: len(keys) > maxFound}
	for _, key := range keys[:min(len(keys), maxFound)] {
		e, err := a.Journal.Latest(ctx, key)
		if err != nil {
			return nil, err
		}
		found.Records = append(found.Records, e.Bytes)
	}
	return json.Marshal(found, jsontext.PreserveRawStrings(true))
}

func (a *API) search(f wire.Find) (func() ([]journal.Key, error), error) {
	source := anchor.Source(f.Source)
	switch {
	case (f.Root == "") == (f.Scope == ""):
		return nil, errors.New(`give either "root" or "scope"`)
	case f.Scope != "":
		return func() ([]journal.Key, error) { return a.Index.ByScope(f.Scope, source, maxFound+1) }, nil
	}
	root, err := digest.Parse(f.Root)
	if err != nil {
		return nil, fmt.Errorf("root: %w", err)
	}
	return func() ([]journal.Key, error) { return a.Index.ByRoot(root, source, maxFound+1) }, nil
}
