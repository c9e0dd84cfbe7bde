package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

const (
	// pageRecords is the most records in one reply to a list.
	pageRecords = 100
	// pageTime is how long a list looks for more to fill its page.
	pageTime = time.Second
	// pageOverhead is room for all of a page but its records.
	pageOverhead = 256
	// executionOverhead is room for all of a listed execution but its id.
	executionOverhead = 128
)

func (a *API) list(ctx context.Context, req request) ([]byte, error) {
	body, err := decode[wire.List](req, `{"source": "…", "state": "…", "series": "…", "scope": "…", "since": "…", "until": "…", "after": "…", "unfinished": true}, with any of those members`)
	if err != nil {
		return nil, err
	}
	filter, err := filterOf(req, body)
	if err != nil {
		return nil, err
	}
	after, err := index.ParseCursor(body.After)
	if err != nil {
		return nil, record.Errorf(record.CodeInvalidRequest, `after: %s is not the "next" of a page`, text.Quote(body.After))
	}
	if err := a.Index.SyncForLookUp(ctx); err != nil {
		return nil, err
	}
	found, next, err := a.Index.List(ctx, filter, after, pageRecords, pageTime)
	if err != nil {
		return nil, err
	}
	page := fitPage(found, next, int(a.Conn.MaxPayload()))
	page.Compact = filter.Source != "" && a.Intake.Batch.Compact() && a.Intake.Batch.Batches(filter.Source)
	return json.Marshal(page, jsontext.PreserveRawStrings(true))
}

// fitPage leaves to the next page whatever would take this one past maxBytes.
func fitPage(found []index.Listed, next index.Cursor, maxBytes int) wire.Page {
	var page wire.Page
	size := pageOverhead
	for i, e := range found {
		line := e.Line()
		size += len(line) + 1
		for _, id := range e.Executions {
			size += 2*len(id) + executionOverhead // each byte may need an escape
		}
		if size > maxBytes && i > 0 {
			next = found[i-1].Cursor
			break
		}
		page.Records = append(page.Records, line)
		for _, id := range e.Executions {
			page.Executions = append(page.Executions, wire.Execution{AnchorID: e.AnchorID, ID: id})
		}
	}
	page.Next = next.String()
	return page
}

func filterOf(req request, body wire.List) (f index.Filter, err error) {
	f = index.Filter{Series: body.Series, Scope: body.Scope, Unfinished: body.Unfinished}
	if f.Source, err = req.narrow(body.Source); err != nil {
		return f, err
	}
	if err := f.Source.Validate(); f.Source != "" && err != nil {
		return f, record.Errorf(record.CodeInvalidRequest, "%v", err)
	}
	f.State = record.State(strings.ToLower(strings.TrimSpace(string(body.State))))
	if f.State != "" && !slices.Contains(record.States(), f.State) {
		return f, record.Errorf(record.CodeInvalidRequest, "state: unknown value %s; %s", text.Quote(string(body.State)), text.Suggest(string(body.State), record.States()))
	}
	if f.Since, err = timeMember("since", body.Since, policy.ParseTime); err != nil {
		return f, err
	}
	if f.Until, err = timeMember("until", body.Until, policy.ParseEnd); err != nil {
		return f, err
	}
	if !f.Until.IsZero() && f.Until.Before(f.Since) {
		return f, record.Errorf(record.CodeInvalidRequest, "until: it is earlier than since")
	}
	return f, nil
}

// timeMember returns the zero time for a member that is absent, null or empty.
func timeMember(name string, value jsontext.Value, parse func(string) (time.Time, error)) (time.Time, error) {
	var written string
	if json.Unmarshal(value, &written) != nil {
		written = string(value) // a number, or something that parse refuses
	}
	if written == "" {
		return time.Time{}, nil
	}
	t, err := parse(written)
	if err != nil {
		return t, record.Errorf(record.CodeInvalidRequest, "%s: %v", name, err)
	}
	return t, nil
}
