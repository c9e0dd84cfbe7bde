package client

import (
	"cmp"
	"context"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// subjectOf returns where this client makes a call.
func (c *Client) subjectOf(call names.Call) (string, error) {
	switch {
	case c.source == "":
		return c.prefix.Call(call), nil
	case call.HasSourceSubject():
		return c.prefix.SourceCall(string(c.source), call), nil
	}
	return "", c.requireOperator(string(call))
}

// requireOperator refuses a confined client something that concerns every source.
func (c *Client) requireOperator(what string) error {
	if c.source == "" {
		return nil
	}
	return record.Errorf(record.CodeInvalidRequest, "%s is for the operator, and this client is confined to the source %q", what, c.source)
}

// narrow returns the source to keep to, given the one that the caller names. An empty
// source means any.
func (c *Client) narrow(named anchor.Source) (anchor.Source, error) {
	if c.source != "" && named != "" && named != c.source {
		return "", record.Errorf(record.CodeInvalidRequest, "source: this client is confined to the source %q, and cannot act for %q", c.source, named)
	}
	return cmp.Or(named, c.source), nil
}

// checkProducer reports whether this client can submit as the source.
func (c *Client) checkProducer(source anchor.Source) error {
	if _, err := anchor.ParseSource(string(source)); err != nil {
		return err
	}
	_, err := c.narrow(source)
	return err
}

// compactCheckTimeout keeps a daemon that is stuck from holding up a subscriber.
const compactCheckTimeout = 5 * time.Second

// refuseCompactSource fails if a subscriber to the source would hear nothing of its
// anchors. A subscriber needs no daemon, so with no answer it goes on.
func (c *Client) refuseCompactSource(ctx context.Context, source anchor.Source) error {
	ctx, cancel := context.WithTimeout(ctx, compactCheckTimeout)
	defer cancel()
	// No anchor fits, so the page has only what it says of the source.
	page, _ := ask[wire.Page](ctx, c, names.List, wire.List{Source: string(source), Until: timeMember(time.Unix(0, 0))})
	if page.Compact {
		return record.Errorf(record.CodeWrongState,
			"the source %q goes into compact batches, whose members a subscriber to one source never hears of; the operator must list it in batch.except", source)
	}
	return nil
}
