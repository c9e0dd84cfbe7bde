package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// Submit asks for a root to be anchored, and returns the anchor's current
// record. To submit it again is safe, and makes no second event. A rejection
// comes as its record together with a *record.Error.
func (c *Client) Submit(ctx context.Context, source anchor.Source, r request.Request) (Record, error) {
	message, err := json.Marshal(r)
	if err != nil {
		return Record{}, fmt.Errorf("encode the request: %w", err)
	}
	records, err := c.SubmitJSON(ctx, source, message)
	switch {
	case err != nil:
		return Record{}, err
	case len(records) != 1:
		return Record{}, fmt.Errorf("the daemon answered one request with %d records", len(records))
	case records[0].State == record.Rejected && records[0].Error != nil:
		return records[0], records[0].Error
	}
	return records[0], nil
}

// SubmitJSON sends a request, or an array of them, as it is written. It returns
// one record for each, in order. Rejections are among them, and are no error.
func (c *Client) SubmitJSON(ctx context.Context, source anchor.Source, message []byte) ([]Record, error) {
	if err := c.checkProducer(source); err != nil {
		return nil, err
	}
	reply, err := c.call(ctx, c.prefix.Submit(string(source)), message)
	if err != nil {
		return nil, err
	}
	list := []jsontext.Value{reply}
	if list[0].Kind() == '[' {
		list = nil
		if err := json.Unmarshal(reply, &list); err != nil {
			return nil, fmt.Errorf("read the daemon's reply: %w", err)
		}
	}
	return parseAll(list)
}

// Enqueue stores a request, or an array of them, for the daemon to take when it
// can. It returns the id that each will be recorded under, rejected or not.
func (c *Client) Enqueue(ctx context.Context, source anchor.Source, message []byte) ([]anchor.ID, error) {
	if err := c.checkProducer(source); err != nil {
		return nil, err
	}
	var ids []anchor.ID
	for _, item := range request.Parse(string(source), message) {
		ids = append(ids, item.ID)
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	subject := c.prefix.Roots(string(source))
	if _, err := c.js.Publish(ctx, subject, message); errors.Is(err, jetstream.ErrNoStreamResponse) {
		return nil, fmt.Errorf("no stream takes %s: the daemon creates it when it first runs", subject)
	} else if err != nil {
		return nil, fmt.Errorf("queue the request: %w", c.explain(err, message))
	}
	return ids, nil
}
