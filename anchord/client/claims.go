package client

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/lists"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/claims"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// ExportClaims writes each batch's claims list, as JSON Lines, for an auditor. A list
// shows every source's scopes, and nothing private. It needs NATS but no daemon. It
// returns the batches whose lists are neither stored nor can be rebuilt from their
// members' records.
func (c *Client) ExportClaims(ctx context.Context, w io.Writer) (missing []anchor.ID, err error) {
	if err := c.requireOperator("an export of the claims lists"); err != nil {
		return nil, err
	}
	e := claimsExport{client: c, out: w, rebuilding: map[anchor.ID]*rebuiltList{}, seen: map[anchor.ID]bool{}}
	if e.journal, err = c.js.Stream(ctx, c.journal); err != nil {
		return nil, fmt.Errorf("read stream %s: %w", c.journal, err)
	}
	// Without this stream, every list that is not in the journal is rebuilt.
	e.kept, _ = c.js.Stream(ctx, names.ClaimsStream(names.Name(c.journal)))

	_, err = c.Export(ctx, func(r Record) error {
		switch {
		case r.Source == record.BatchSource && !e.seen[r.AnchorID]:
			e.seen[r.AnchorID] = true
			return e.addBatch(ctx, r.Record)
		case r.Batch != nil:
			return e.addMember(r.Record)
		}
		return nil
	})
	for _, id := range e.unstored {
		if e.rebuilding[id] != nil {
			missing = append(missing, id)
		}
	}
	return missing, err
}

type claimsExport struct {
	client        *Client
	journal, kept jetstream.Stream
	out           io.Writer
	seen          map[anchor.ID]bool
	// unstored are the batches that have no stored list, in the journal's order, and
	// rebuilding holds those of them that still lack a member.
	unstored   []anchor.ID
	rebuilding map[anchor.ID]*rebuiltList
}

type rebuiltList struct {
	batch  record.Record
	claims map[uint64][]byte // by leaf
}

func (e *claimsExport) addBatch(ctx context.Context, batch record.Record) error {
	list, err := e.storedList(ctx, batch)
	if err == nil {
		return claims.Write(e.out, batch.AnchorID, list)
	}
	// A compact list that the server did not deliver may well be there.
	if batch.List != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return err
	}
	e.unstored = append(e.unstored, batch.AnchorID)
	e.rebuilding[batch.AnchorID] = &rebuiltList{batch: batch, claims: map[uint64][]byte{}}
	return nil
}

func (e *claimsExport) storedList(ctx context.Context, batch record.Record) ([][]byte, error) {
	switch {
	case batch.List != nil:
		return lists.CompactClaims(ctx, e.journal, e.client.prefix, batch)
	case e.kept != nil:
		return lists.Kept(ctx, e.kept, e.client.prefix, batch)
	}
	return nil, jetstream.ErrStreamNotFound
}

// addMember writes a list once it has its last member.
func (e *claimsExport) addMember(member record.Record) (err error) {
	list := e.rebuilding[member.Batch.AnchorID]
	if list == nil || list.claims[member.Batch.Index] != nil {
		return nil
	}
	if list.claims[member.Batch.Index], err = member.Claim.Canonical(); err != nil {
		return err
	}
	count := list.batch.Claim.Passport.LeafCount
	if uint64(len(list.claims)) != count {
		return nil
	}
	inOrder := make([][]byte, count)
	for leaf := range count {
		inOrder[leaf] = list.claims[leaf]
	}
	if lists.Check(list.batch, inOrder) != nil {
		return nil //nolint:nilerr // the list stays missing
	}
	delete(e.rebuilding, list.batch.AnchorID)
	return claims.Write(e.out, list.batch.AnchorID, inOrder)
}
