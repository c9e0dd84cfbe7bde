package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/anchord/internal/intake"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Replies hold records byte for byte, since each cites the last one's digest.

func (a *API) submit(ctx context.Context, req request) ([]byte, error) {
	entries, array, err := a.Intake.Accept(ctx, intake.Message{
		Source: string(req.source), Data: req.body, Origin: "api",
	})
	if err != nil {
		return nil, err
	}
	if !array {
		return entries[0].Bytes, nil
	}
	return jsonArray(entries), nil
}

func jsonArray(entries []journal.Entry) []byte {
	records := make([][]byte, len(entries))
	for i, e := range entries {
		records[i] = e.Bytes
	}
	return slices.Concat([]byte("["), bytes.Join(records, []byte(",")), []byte("]"))
}

func decode[T any](req request, example string) (body T, err error) {
	data, err := text.Decode(req.body)
	if err == nil {
		err = json.Unmarshal(data, &body, json.RejectUnknownMembers(true))
	}
	if err != nil {
		return body, record.Errorf(record.CodeInvalidRequest, "the request must look like %s: %v", example, withoutGoTypes(err))
	}
	return body, nil
}

// withoutGoTypes rewords the decoder's errors that name a type which no caller knows.
func withoutGoTypes(err error) error {
	fault, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	member := text.Quote(fault.JSONPointer.LastToken())
	switch {
	case fault.JSONPointer == "":
		return errors.New("it is not a JSON object")
	case errors.Is(fault.Err, json.ErrUnknownName):
		return fmt.Errorf("this call takes no member %s", member)
	case fault.Err != nil:
		return fmt.Errorf("the member %s: %w", member, fault.Err)
	default:
		return fmt.Errorf("the member %s has the wrong type", member)
	}
}

const exampleTarget = `{"anchor_id": "…"}`

func (a *API) status(ctx context.Context, req request) ([]byte, error) {
	_, e, err := about[wire.Target](ctx, a, req, exampleTarget)
	if err == nil {
		e, err = a.Journal.Attached(ctx, e)
	}
	return e.Line(), err
}

// about reads a call that names one anchor, and finds its latest record. Every call
// about an anchor starts here, so none can reach another source's.
func about[T interface{ ID() (anchor.ID, error) }](ctx context.Context, a *API, req request, example string) (body T, e journal.Entry, err error) {
	if body, err = decode[T](req, example); err != nil {
		return body, e, err
	}
	id, err := body.ID()
	if err != nil {
		return body, e, record.Errorf(record.CodeInvalidRequest, "anchor_id: %v", err)
	}
	if e, err = a.Index.ByIDOf(ctx, id, req.source); errors.Is(err, journal.ErrNotFound) {
		err = record.Errorf(record.CodeNotFound, "no record has the id %s", id)
	}
	return body, e, err
}

func (a *API) overview(ctx context.Context, req request) ([]byte, error) {
	body, _ := decode[wire.Overview](req, "{}") // even a bad body gets an overview
	if body.Scan {
		a.Journal.ScanSoon()
	}
	o, err := a.Board.Overview(ctx)
	if err != nil {
		return nil, err
	}
	return json.Marshal(o, jsontext.AllowInvalidUTF8(true))
}

const maxFound = 100

func (a *API) find(ctx context.Context, req request) ([]byte, error) {
	body, err := decode[wire.Find](req, `{"root": "…"} or {"scope": "…"}`)
	if err != nil {
		return nil, err
	}
	source, err := req.narrow(body.Source)
	if err != nil {
		return nil, err
	}
	entries, err := a.search(ctx, body, source)
	if err != nil {
		return nil, err
	}
	found := wire.Found{More: len(entries) > maxFound}
	for _, e := range entries[:min(len(entries), maxFound)] {
		if e, err = a.Journal.Attached(ctx, e); err != nil {
			return nil, err
		}
		found.Records = append(found.Records, e.Line())
	}
	return json.Marshal(found, jsontext.PreserveRawStrings(true))
}

func (a *API) search(ctx context.Context, f wire.Find, source anchor.Source) ([]journal.Entry, error) {
	root, err := digest.Parse(f.Root)
	prefix, prefixErr := digest.ParsePrefix(f.Prefix)
	given := slices.DeleteFunc([]string{f.Root, f.Scope, f.Prefix}, func(s string) bool { return s == "" })
	switch {
	case len(given) != 1:
		return nil, record.Errorf(record.CodeInvalidRequest, `give either "root" or "scope", or else "prefix"`)
	case f.Prefix != "" && prefixErr != nil:
		return nil, record.Errorf(record.CodeInvalidRequest, "prefix: %v", prefixErr)
	case f.Root != "" && err != nil:
		return nil, record.Errorf(record.CodeInvalidRequest, "root: %v", err)
	}
	if err := a.Index.SyncForLookUp(ctx); err != nil {
		return nil, err
	}
	if f.Prefix != "" {
		return a.Index.ByPrefix(ctx, prefix, source, maxFound+1)
	}
	if f.Scope != "" {
		return a.Index.ByScope(ctx, f.Scope, source, maxFound+1)
	}
	return a.Index.ByRoot(ctx, root, source, maxFound+1)
}
