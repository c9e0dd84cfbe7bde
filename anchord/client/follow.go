package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// FollowOptions say which records to follow. The zero value follows all, live.
type FollowOptions struct {
	// Durable names a position in the journal that the server keeps. A new name
	// starts at the journal's beginning and misses nothing; after a crash, the
	// last record may come again. Without a name, only what is stored while
	// the client is connected is seen. The name of a [Service] is refused.
	Durable string
	// Source keeps to one source. It is fixed by a durable name's first use.
	Source anchor.Source
	// States keeps to these states. A durable position moves past the others.
	States []record.State
	// Ready is called once no new record can be missed.
	Ready func()
}

// Validate reports whether the name and the source can be used.
func (o FollowOptions) Validate() error {
	if err := new(names.Name).UnmarshalText([]byte(o.Durable)); err != nil {
		return fmt.Errorf("a durable name %w", err)
	}
	if o.Source == "" {
		return nil
	}
	return o.Source.Validate()
}

// Follow calls handle for each record, in order, until ctx ends, which is no
// error. If handle fails, Follow returns that error, and a durable position
// stays before that record. To act once for each scope, or to put one record off
// while others go on, use [Client.Serve].
//
// A member of a compact batch is handled once, when its batch first completes, just
// ahead of that record of the batch. With a Source, such members are not seen, and a
// client that is confined to such a source is refused.
func (c *Client) Follow(ctx context.Context, opts FollowOptions, handle func(Record) error) error {
	if err := opts.Validate(); err != nil {
		return err
	}
	var err error
	if opts.Source, err = c.narrow(opts.Source); err != nil {
		return err
	}
	if c.source != "" {
		if err := c.refuseCompactSource(ctx, c.source); err != nil {
			return err
		}
	}
	source := cmp.Or(string(opts.Source), names.Any)
	if opts.Ready == nil {
		opts.Ready = func() {}
	}
	if opts.Durable != "" {
		err = c.followJournal(ctx, opts, c.prefix.Journal(source, names.Any), handle)
	} else {
		err = c.followLive(ctx, opts, c.prefix.Anchors(source, names.Any), handle)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// parseFollowed returns false for a message that is unwanted, or is no record at all
// and so not the daemon's.
func (o FollowOptions) parseFollowed(data []byte) (r Record, wanted bool, err error) {
	r, err = record.ParseLine(data)
	if errors.Is(err, record.ErrNewer) {
		return r, false, err
	}
	return r, err == nil && o.wants(r), nil
}

func (c *Client) followLive(ctx context.Context, opts FollowOptions, subject string, handle func(Record) error) error {
	sub, err := c.nc.SubscribeSync(subject)
	if err != nil {
		return fmt.Errorf("subscribe: %w", err)
	}
	defer func() { _ = sub.Unsubscribe() }()
	if err := c.nc.Flush(); err != nil {
		return fmt.Errorf("subscribe: %w", err)
	}
	opts.Ready()
	for {
		msg, err := sub.NextMsgWithContext(ctx)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return fmt.Errorf("follow %s: %w", subject, err)
		}
		r, wanted, err := opts.parseFollowed(msg.Data)
		if wanted && opts.hasMembersToTell(r) {
			_, err = c.tellMembers(ctx, r, 0, func(_ int, member Record) error { return handle(member) })
			err = cmp.Or(err, ctx.Err())
		}
		if wanted && err == nil {
			err = handle(r)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Client) followJournal(ctx context.Context, opts FollowOptions, filter string, handle func(Record) error) error {
	consumer, err := c.durable(ctx, opts.Durable, filter, subscriberKind)
	if err != nil {
		return err
	}
	opts.Ready()
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the end of ctx is no error, and nothing may be pulled after it
	}
	place := bookmark{client: c, durable: opts.Durable}
	err = pull.Each(ctx, consumer, func(msg jetstream.Msg) error {
		r, wanted, err := opts.parseFollowed(msg.Data())
		switch {
		case wanted && opts.hasMembersToTell(r):
			meta, _ := msg.Metadata() // every message of a consumer has it
			err = place.tellMembers(ctx, r, meta.NumDelivered > 1, handle)
		case wanted:
			err = handle(r)
		}
		if err != nil {
			return errors.Join(err, msg.Nak(), c.nc.FlushTimeout(pull.AckWait))
		}
		// The record was handled, so its acknowledgement outlives ctx. If it
		// is lost all the same, the record comes again.
		acking, cancel := context.WithTimeout(context.WithoutCancel(ctx), pull.AckWait)
		defer cancel()
		_ = msg.DoubleAck(acking)
		return nil
	})
	return explainLostPlace(opts.Durable, err)
}
