package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Export calls handle for every record that was stored before the call, in the
// journal's order. It needs NATS but no daemon. It returns how many messages it
// passed over as not being records. If the journal has lost records, it handles
// all the others, has a running daemon look for itself, and returns an error that names them.
//
// A compact batch's members are in the pieces of its lists, which are handled as records
// too: a back-up needs them. See [record.Record.IsPiece].
func (c *Client) Export(ctx context.Context, handle func(Record) error) (foreign int, err error) {
	if err := c.requireOperator("an export of the journal"); err != nil {
		return 0, err
	}
	stream, err := c.js.Stream(ctx, c.journal)
	if err != nil {
		return 0, fmt.Errorf("read stream %s: %w", c.journal, err)
	}
	batches := map[anchor.ID]*nostr.Event{} // each is stored ahead of its members
	err = integrity.ReadAll(ctx, stream, func(msg integrity.Message) error {
		r, err := wire.Record(c.prefix, msg.Subject, msg.Data)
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
		return err
	})
	if _, lost := errors.AsType[integrity.LossError](err); lost {
		c.askForScan(ctx)
	}
	return foreign, err
}

// askForScan keeps a daemon from signing on until its next daily scan. None may be running.
func (c *Client) askForScan(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, _ = ask[Overview](ctx, c, names.Overview, wire.Overview{Scan: true})
}
