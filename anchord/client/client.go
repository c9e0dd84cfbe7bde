// Package client submits roots to anchord and follows what becomes of them, and
// runs services that act on them once. It is a thin layer over the subjects in
// docs/nats.md.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Options must agree with the daemon's [nats] table. The zero value fits its
// defaults.
type Options struct {
	Prefix        string
	Domain        string
	JournalStream string
	// Source confines the client to one source. It then uses only that source's own
	// subjects, which are all that a tenant's NATS account has, and another source's
	// anchor is [ErrNotFound]. The operator's calls are refused.
	Source anchor.Source
}

// A Client talks to the daemon. Its methods may be called concurrently.
type Client struct {
	nc      *nats.Conn
	js      jetstream.JetStream
	prefix  names.Prefix
	journal string
	source  anchor.Source
}

// New returns a client that uses the connection. The caller closes that.
func New(nc *nats.Conn, opts Options) (*Client, error) {
	c := &Client{nc: nc, source: opts.Source, journal: cmp.Or(opts.JournalStream, string(names.DefaultJournal))}
	if err := c.prefix.UnmarshalText([]byte(opts.Prefix)); err != nil {
		return nil, fmt.Errorf("prefix: %w", err)
	}
	if err := c.source.Validate(); c.source != "" && err != nil {
		return nil, err
	}
	var err error
	if c.js, err = names.JetStream(nc, names.Name(opts.Domain)); err != nil {
		return nil, err
	}
	return c, nil
}

// A Record is a record together with its stored bytes, whose SHA-256 the next
// revision cites. From Status, Find, List and Export, a member of a batch has that
// batch's Event attached; its Bytes never hold one.
type Record = record.Stored

func parseAll(list []jsontext.Value) ([]Record, error) {
	records := make([]Record, len(list))
	for i, data := range list {
		var err error
		if records[i], err = record.ParseLine(data); err != nil {
			return nil, err
		}
	}
	return records, nil
}

var (
	// ErrNotFound means that the daemon has no record with that id.
	ErrNotFound = errors.New("no record has that id")
	// ErrNoDaemon means that NATS is up but no daemon listens there.
	// [Client.Enqueue] may still work.
	ErrNoDaemon = errors.New("no daemon answers on this NATS server")
)

// defaultTimeout bounds a call whose context has no deadline.
const defaultTimeout = 30 * time.Second

func bounded(ctx context.Context) (context.Context, func()) {
	if _, ok := ctx.Deadline(); ok {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, defaultTimeout)
}

// call returns the reply's body. A failure that the daemon explains is a
// *record.Error.
func (c *Client) call(ctx context.Context, subject string, body []byte) ([]byte, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	reply, err := c.nc.RequestWithContext(ctx, subject, body)
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return nil, ErrNoDaemon
	case err != nil:
		return nil, fmt.Errorf("call %s: %w", subject, c.explain(err, body))
	case reply.Header.Get(micro.ErrorCodeHeader) == "":
		return reply.Data, nil
	}
	var failure wire.Failure
	if err := json.Unmarshal(reply.Data, &failure); err != nil || failure.Error == nil {
		return nil, fmt.Errorf("call %s: %s", subject, reply.Header.Get(micro.ErrorHeader))
	}
	if failure.Error.Code == record.CodeNotFound {
		return nil, ErrNotFound
	}
	return nil, failure.Error
}

func (c *Client) explain(err error, body []byte) error {
	if errors.Is(err, nats.ErrMaxPayload) {
		return fmt.Errorf("%w: the message is %d bytes long, and the NATS server takes %d", err, len(body), c.nc.MaxPayload())
	}
	return err
}

// ask makes a call, and reads its reply into a T.
func ask[T any](ctx context.Context, c *Client, call names.Call, request any) (reply T, err error) {
	subject, err := c.subjectOf(call)
	if err != nil {
		return reply, err
	}
	body, err := json.Marshal(request)
	if err == nil {
		body, err = c.call(ctx, subject, body)
	}
	if err == nil {
		err = json.Unmarshal(body, &reply)
	}
	return reply, err
}

// askRecord makes a call whose reply is a record.
func (c *Client) askRecord(ctx context.Context, call names.Call, request any) (Record, error) {
	data, err := ask[jsontext.Value](ctx, c, call, request)
	if err != nil {
		return Record{}, err
	}
	return record.ParseLine(data)
}

func target(id anchor.ID) wire.Target { return wire.Target{AnchorID: id.String()} }

// Status returns an anchor's latest record, or [ErrNotFound].
func (c *Client) Status(ctx context.Context, id anchor.ID) (Record, error) {
	return c.askRecord(ctx, names.Status, target(id))
}

// A Search names a root, a scope or a prefix, and optionally a source.
type Search struct {
	Root   *digest.Digest `json:"root,omitzero"`
	Scope  string         `json:"scope,omitzero"`
	Source anchor.Source  `json:"source,omitzero"`
	// Prefix starts an anchor's id, its root, or its event's id.
	Prefix digest.Prefix `json:"prefix,omitzero"`
}

// Find returns the latest records of up to 100 anchors and rejections that fit,
// newest first, and whether there are more.
func (c *Client) Find(ctx context.Context, s Search) (records []Record, more bool, err error) {
	found, err := ask[wire.Found](ctx, c, names.Find, s)
	if err != nil {
		return nil, false, err
	}
	records, err = parseAll(found.Records)
	return records, found.More, err
}
