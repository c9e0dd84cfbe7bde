package httpapi

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/anchord/internal/api"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

var routes = []route{
	{http.MethodPost, "/v1/anchors", []string{"wait"}, submit},
	{http.MethodGet, "/v1/anchors", []string{"state", "series", "scope", "since", "until", "unfinished", "after"}, list},
	{http.MethodGet, "/v1/anchors/{id}", []string{"wait"}, status},
	{http.MethodGet, "/v1/anchors/{id}/bundle", nil, bundle},
	{http.MethodPost, "/v1/anchors/{id}/use", nil, act(names.Use)},
	{http.MethodPost, "/v1/anchors/{id}/redeem", nil, act(names.Redeem)},
	{http.MethodPost, "/v1/anchors/{id}/done", nil, act(names.Done)},
	{http.MethodGet, "/v1/find", []string{"root", "scope", "prefix"}, find},
}

// forward makes a call for the client's source, with the JSON of body.
func (c call) forward(ctx context.Context, calls *api.API, name names.Call, body any) (reply, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return reply{}, record.Errorf(record.CodeInvalidRequest, "the URL holds text that is not UTF-8")
	}
	data, err = calls.Call(ctx, name, c.client.source, data)
	return reply{status: http.StatusOK, body: data}, err
}

func submit(ctx context.Context, calls *api.API, c call) (reply, error) {
	wait, err := parseWait(c.query["wait"])
	if err != nil {
		return reply{}, err
	}
	body, err := calls.Call(ctx, api.Submit, c.client.source, c.body)
	if err != nil {
		return reply{}, err
	}
	records, isArray, err := parseRecords(body)
	if err != nil {
		return reply{}, err
	}
	c.client.charge(time.Now(), len(records)-1) // the first was counted on arrival
	if wait > 0 {
		calls.Await(ctx, records, wait)
	}
	if !isArray {
		return reply{status: outcome(records), body: records[0].Bytes}, nil
	}
	lines := make([][]byte, len(records))
	for i, r := range records {
		lines[i] = r.Bytes
	}
	return reply{status: outcome(records), body: slices.Concat([]byte("["), bytes.Join(lines, []byte(",")), []byte("]"))}, nil
}

func status(ctx context.Context, calls *api.API, c call) (reply, error) {
	wait, err := parseWait(c.query["wait"])
	if err != nil {
		return reply{}, err
	}
	latest, err := c.forward(ctx, calls, names.Status, wire.Target{AnchorID: c.id})
	if err != nil || c.query["wait"] == "" {
		return latest, err
	}
	records, _, err := parseRecords(latest.body)
	if err != nil {
		return reply{}, err
	}
	seen := records[0].Bytes
	calls.Await(ctx, records, wait)
	if !bytes.Equal(records[0].Bytes, seen) {
		// Only the call attaches a member's event.
		if latest, err = c.forward(ctx, calls, names.Status, wire.Target{AnchorID: c.id}); err != nil {
			return reply{}, err
		}
		records, _, err = parseRecords(latest.body)
	}
	latest.status = outcome(records)
	return latest, err
}

// parseRecords reads a reply that is one record, or an array of them.
func parseRecords(body []byte) (records []record.Stored, isArray bool, err error) {
	lines := []jsontext.Value{body}
	isArray = lines[0].Kind() == '['
	if isArray {
		lines = nil
		if err := json.Unmarshal(body, &lines); err != nil {
			return nil, true, err
		}
	}
	records = make([]record.Stored, len(lines))
	for i, line := range lines {
		if records[i], err = record.ParseLine(line); err != nil {
			return nil, isArray, err
		}
	}
	return records, isArray, nil
}

// outcome returns the status for the worst of the records, so that 200 alone means
// that every anchor is complete.
func outcome(records []record.Stored) int {
	switch {
	case slices.ContainsFunc(records, func(r record.Stored) bool { return r.State == record.Rejected }):
		return http.StatusUnprocessableEntity
	case slices.ContainsFunc(records, func(r record.Stored) bool { return r.State != record.Complete && r.Obstacle() != nil }):
		return http.StatusConflict
	case slices.ContainsFunc(records, func(r record.Stored) bool { return r.State != record.Complete }):
		return http.StatusAccepted
	}
	return http.StatusOK
}

func bundle(ctx context.Context, calls *api.API, c call) (reply, error) {
	return c.forward(ctx, calls, names.Bundle, wire.Target{AnchorID: c.id})
}

func find(ctx context.Context, calls *api.API, c call) (reply, error) {
	return c.forward(ctx, calls, names.Find, c.query)
}

func list(ctx context.Context, calls *api.API, c call) (reply, error) {
	body := map[string]any{}
	for name, value := range c.query {
		body[name] = value
	}
	for _, name := range []string{"since", "until"} {
		body[name] = restorePlus(c.query[name])
	}
	unfinished, err := parseSwitch(c.query, "unfinished")
	if err != nil {
		return reply{}, err
	}
	body["unfinished"] = unfinished
	return c.forward(ctx, calls, names.List, body)
}

// act adds the path's id to the request's body, which makes it the body of the call.
func act(name names.Call) func(context.Context, *api.API, call) (reply, error) {
	return func(ctx context.Context, calls *api.API, c call) (reply, error) {
		var members map[string]any
		data, err := text.Decode(c.body)
		if err == nil {
			err = json.Unmarshal(data, &members)
		}
		if err != nil || members == nil {
			return reply{}, record.Errorf(record.CodeInvalidRequest, `the body must be one JSON object in UTF-8 that names no member twice, such as {"execution_id": "…"}`)
		}
		if named, ok := members["anchor_id"]; ok && !isSameID(named, c.id) {
			return reply{}, record.Errorf(record.CodeInvalidRequest, "anchor_id: it differs from the id in the path; leave it out")
		}
		members["anchor_id"] = c.id
		return c.forward(ctx, calls, name, members)
	}
}

func isSameID(member any, inPath string) bool {
	written, _ := member.(string)
	a, errA := anchor.ParseID(written)
	b, errB := anchor.ParseID(inPath)
	return written == inPath || errA == nil && errB == nil && a == b
}
