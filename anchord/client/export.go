package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

var errExported = errors.New("the export has reached its end")

// Export calls handle for every record that was stored before the call, in the
// journal's order. It needs NATS but no daemon. It returns how many messages it
// passed over as not being records.
func (c *Client) Export(ctx context.Context, handle func(Record) error) (foreign int, err error) {
	stream, err := c.js.Stream(ctx, c.journal)
	if err != nil {
		return 0, fmt.Errorf("read stream %s: %w", c.journal, err)
	}
	state := stream.CachedInfo().State
	if state.Msgs == 0 {
		return 0, nil
	}
	// The consumer would wait for ever for a server that is gone.
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	stalled := time.AfterFunc(defaultTimeout, func() { giveUp(errors.New("the NATS server stopped answering")) })
	defer stalled.Stop()

	batches := map[anchor.ID]*nostr.Event{} // each is stored ahead of its members
	err = pull.Ordered(ctx, stream, 0, func(msg jetstream.Msg, seq uint64) error {
		stalled.Stop()
		defer stalled.Reset(defaultTimeout)
		r, err := wire.Record(c.prefix, msg.Subject(), msg.Data())
		if r.Source == record.BatchSource {
			batches[r.AnchorID] = r.Event
		} else if r.Batch != nil {
			r.Event = batches[r.Batch.AnchorID]
		}
		if err == nil {
			err = handle(r)
		} else if !errors.Is(err, record.ErrNewer) {
			foreign, err = foreign+1, nil
		}
		if err == nil && seq >= state.LastSeq {
			return errExported
		}
		return err
	})
	if errors.Is(err, errExported) {
		return foreign, nil
	}
	return foreign, cmp.Or(context.Cause(ctx), err)
}
