package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lists"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A compact batch's members have no confirmations of their own. A subscriber is told
// of each once, when the batch first completes.

// hasMembersToTell reports whether r is that record of a compact batch.
func (o FollowOptions) hasMembersToTell(r Record) bool {
	return r.List != nil && r.FirstComplete && o.Source == ""
}

func (o FollowOptions) wants(r Record) bool {
	return !r.IsPiece() && (len(o.States) == 0 || slices.Contains(o.States, r.State))
}

// tellMembers calls handle for the members from a leaf on. It returns the first leaf
// that has not been handled.
func (c *Client) tellMembers(ctx context.Context, batch Record, from int, handle func(leaf int, r Record) error) (next int, err error) {
	members, err := c.membersOf(ctx, batch.Record)
	if err != nil {
		return from, err
	}
	for next = from; next < len(members.IDs); next++ {
		if ctx.Err() != nil {
			return next, ctx.Err()
		}
		if batch.List.IsRepeat(next) {
			continue
		}
		r, err := members.Derive(batch, next)
		if err == nil {
			err = handle(next, r)
		}
		if err != nil {
			return next, err
		}
	}
	return next, nil
}

func (c *Client) membersOf(ctx context.Context, batch record.Record) (*record.Members, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	stream, err := c.js.Stream(ctx, c.journal)
	if err != nil {
		return nil, fmt.Errorf("read the members of batch %s, for which this user needs STREAM.INFO and STREAM.MSG.GET on %s: %w", batch.AnchorID, c.journal, err)
	}
	members, err := lists.Compact(ctx, stream, c.prefix, batch)
	if errors.Is(err, jetstream.ErrMsgNotFound) && integrity.IsAccepted(stream.CachedInfo()) {
		return new(record.Members), nil // they are forgotten, and must not hold up the rest
	}
	return members, err
}

// A bookmark is a durable subscriber's place within a batch. The server keeps places
// only between messages, so this one is kept in the consumer's description.
type bookmark struct {
	client  *Client
	durable string
	// unsaved is set once a save has failed, as it does for a user who may only read.
	unsaved bool
}

const (
	bookmarkFormat = "anchord: batch %s is handled up to leaf %d"
	// bookmarkInterval is how much of a batch a crash can make a subscriber handle again.
	bookmarkInterval = time.Second
)

// tellMembers goes on where the subscriber stopped, and notes how far it gets.
func (b *bookmark) tellMembers(ctx context.Context, batch Record, redelivered bool, handle func(Record) error) error {
	from := 0
	if redelivered {
		var err error
		if from, err = b.read(ctx, batch); err != nil {
			return err
		}
	}
	saved := time.Now()
	next, err := b.client.tellMembers(ctx, batch, from, func(leaf int, r Record) error {
		if time.Since(saved) > bookmarkInterval {
			b.save(ctx, batch, leaf)
			saved = time.Now()
		}
		return handle(r)
	})
	// The batch's own record comes last, and its acknowledgement ends the batch.
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = handle(batch)
	}
	if err != nil && next > from {
		b.save(ctx, batch, next)
	}
	return err
}

func (b *bookmark) read(ctx context.Context, batch Record) (leaf int, err error) {
	consumer, err := b.client.js.Consumer(ctx, b.client.journal, b.durable)
	if err != nil {
		return 0, err
	}
	var id string
	_, _ = fmt.Sscanf(consumer.CachedInfo().Config.Description, bookmarkFormat, &id, &leaf) // any other description is no bookmark
	if id != batch.AnchorID.String() {
		return 0, nil
	}
	return max(leaf, 0), nil
}

// save outlives ctx. If it fails, some members are handled again.
func (b *bookmark) save(ctx context.Context, batch Record, leaf int) {
	if b.unsaved {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pull.AckWait)
	defer cancel()
	consumer, err := b.client.js.Consumer(ctx, b.client.journal, b.durable)
	if err == nil {
		cfg := consumer.CachedInfo().Config
		cfg.Description = fmt.Sprintf(bookmarkFormat, batch.AnchorID, leaf)
		_, err = b.client.js.CreateOrUpdateConsumer(ctx, b.client.journal, cfg)
	}
	b.unsaved = err != nil
}
