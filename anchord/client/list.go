package client

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Filter says which anchors and rejections to list. The zero value fits all.
type Filter struct {
	Source        anchor.Source
	State         record.State
	Series, Scope string
	// Since and Until bound when the anchor was made, to the second. Both are included.
	Since, Until time.Time
	// Unfinished keeps to anchors that have an execution which is redeemed and not done.
	Unfinished bool
}

// List yields the latest record of each anchor and rejection that fits, newest first.
// It asks for them a page at a time, and ends after an error.
func (c *Client) List(ctx context.Context, f Filter) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for listed, err := range c.list(ctx, f) {
			if !yield(listed.Record, err) {
				return
			}
		}
	}
}

// An Unfinished is an anchor that has executions which are redeemed and not done.
type Unfinished struct {
	Record Record
	// ExecutionIDs are those of the oldest, up to 100.
	ExecutionIDs []string
}

// ListUnfinished is [Client.List] with [Filter.Unfinished], and also names the executions.
func (c *Client) ListUnfinished(ctx context.Context, f Filter) iter.Seq2[Unfinished, error] {
	f.Unfinished = true
	return c.list(ctx, f)
}

func (c *Client) list(ctx context.Context, f Filter) iter.Seq2[Unfinished, error] {
	return func(yield func(Unfinished, error) bool) {
		request := wire.List{
			Source: string(f.Source), State: f.State, Series: f.Series, Scope: f.Scope,
			Since: timeMember(f.Since), Until: timeMember(f.Until), Unfinished: f.Unfinished,
		}
		for {
			listed, next, err := c.listPage(ctx, request)
			if err != nil {
				yield(Unfinished{}, err)
				return
			}
			for _, l := range listed {
				if !yield(l, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			request.After = next
		}
	}
}

func (c *Client) listPage(ctx context.Context, request wire.List) (listed []Unfinished, next string, err error) {
	page, err := ask[wire.Page](ctx, c, names.List, request)
	if err != nil {
		return nil, "", err
	}
	executions := map[anchor.ID][]string{}
	for _, e := range page.Executions {
		executions[e.AnchorID] = append(executions[e.AnchorID], e.ID)
	}
	records, err := parseAll(page.Records)
	for _, r := range records {
		listed = append(listed, Unfinished{r, executions[r.AnchorID]})
	}
	return listed, page.Next, err
}

func timeMember(t time.Time) jsontext.Value {
	if t.IsZero() {
		return nil
	}
	return jsontext.Value(strconv.Quote(t.UTC().Format(time.RFC3339)))
}

// Bundle returns an anchor's evidence as a bundle, which is one line of JSON that
// "witness check" takes. What it says of relays is the daemon's word.
func (c *Client) Bundle(ctx context.Context, id anchor.ID) ([]byte, error) {
	return ask[jsontext.Value](ctx, c, names.Bundle, target(id))
}
