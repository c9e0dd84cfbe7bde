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
}

// List yields the latest record of each anchor and rejection that fits, newest first.
// It asks for them a page at a time, and ends after an error.
func (c *Client) List(ctx context.Context, f Filter) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		request := wire.List{
			Source: string(f.Source), State: f.State, Series: f.Series, Scope: f.Scope,
			Since: timeMember(f.Since), Until: timeMember(f.Until),
		}
		for {
			records, next, err := c.listPage(ctx, request)
			if err != nil {
				yield(Record{}, err)
				return
			}
			for _, r := range records {
				if !yield(r, nil) {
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

func (c *Client) listPage(ctx context.Context, request wire.List) (records []Record, next string, err error) {
	page, err := ask[wire.Page](ctx, c, names.List, request)
	if err != nil {
		return nil, "", err
	}
	records, err = parseAll(page.Records)
	return records, page.Next, err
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
