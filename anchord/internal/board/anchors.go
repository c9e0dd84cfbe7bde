package board

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

const (
	// PageSize bounds the journal reads of one page of a list or of a history.
	PageSize = 50
	// pageTime is how long a list looks for more to fill its page.
	pageTime = time.Second
)

// Anchors returns a page of those that fit, newest first, and where the next begins.
func (b *Board) Anchors(ctx context.Context, f overview.Figures, filter index.Filter, after index.Cursor) ([]overview.Row, index.Cursor, error) {
	if err := b.Index.SyncForLookUp(ctx); err != nil {
		return nil, index.Cursor{}, err
	}
	found, next, err := b.Index.List(ctx, filter, after, PageSize, pageTime)
	if err != nil {
		return nil, next, err
	}
	entries := make([]journal.Entry, len(found))
	for i, l := range found {
		entries[i] = l.Entry
	}
	rows, err := b.rows(ctx, f, entries)
	return rows, next, err
}

// Waiting returns a page of a list of anchors that wait, as [index.Index.Waiting] does.
func (b *Board) Waiting(ctx context.Context, f overview.Figures, list overview.List, url string, after []byte) ([]overview.Row, []byte, error) {
	keys, next, err := b.Index.Waiting(list, url, after, PageSize)
	if err != nil {
		return nil, nil, err
	}
	rows, err := b.read(ctx, f, keys)
	return rows, next, err
}

func (b *Board) read(ctx context.Context, f overview.Figures, keys []journal.Key) ([]overview.Row, error) {
	var entries []journal.Entry
	for _, key := range keys {
		if e, err := b.Journal.Latest(ctx, key); err == nil {
			entries = append(entries, e)
		} else if !errors.Is(err, journal.ErrForeign) {
			return nil, err
		}
	}
	return b.rows(ctx, f, entries)
}

// rows gives members their batch's relays, since their own copies are not kept up to date.
func (b *Board) rows(ctx context.Context, f overview.Figures, entries []journal.Entry) (rows []overview.Row, err error) {
	for _, e := range entries {
		carrier, err := b.Journal.Carrier(ctx, e)
		if err != nil {
			return nil, err
		}
		e.Policy, e.Relays = carrier.Policy, carrier.Relays
		row := f.Row(e.Record)
		row.Contested = lifecycle.Live(e.Record) && b.Index.IsContested(*e.Claim)
		if row.Contested && e.State == record.Failed {
			row.Advice = "It has a rival, so anchord retry --all leaves it unsent. If it is the right one, retry it by its id. Otherwise submit the right root again, with"
			row.Command = "--supersedes " + overview.Short(e.AnchorID)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// A search for an anchor's rivals ends at whichever of these it reaches first.
const (
	maxRivals     = 10
	maxOthersRead = 1000
)

// Rivals returns the newest live anchors that contest a live one.
func (b *Board) Rivals(ctx context.Context, f overview.Figures, r record.Record) ([]overview.Row, error) {
	if !lifecycle.Live(r) || !b.Index.IsContested(*r.Claim) {
		return nil, nil
	}
	var rivals []journal.Entry
	seen := map[anchor.ID]bool{} // one may share both the scope and the head
	for _, name := range index.NamesOf(*r.Claim) {
		for other, err := range b.Index.Others(ctx, name, r.AnchorID) {
			if err != nil {
				return nil, err
			}
			if len(rivals) == maxRivals || len(seen) == maxOthersRead {
				break
			}
			if !seen[other.AnchorID] && lifecycle.IsRival(other.Record, r) {
				rivals = append(rivals, other.Entry)
			}
			seen[other.AnchorID] = true
		}
	}
	return b.rows(ctx, f, rivals)
}

// Latest returns an anchor's last record, or nil if it has none.
func (b *Board) Latest(ctx context.Context, id anchor.ID) (*journal.Entry, error) {
	e, err := b.Index.ByID(ctx, id)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &e, nil
}

// History returns a page of the records of r's anchor, and where the next begins.
func (b *Board) History(ctx context.Context, r record.Record, from uint64) (page []record.Record, next uint64, err error) {
	entries, err := b.Journal.History(ctx, journal.KeyOf(r), from, PageSize+1)
	if len(entries) > PageSize {
		entries, next = entries[:PageSize], entries[PageSize].Seq
	}
	for _, e := range entries {
		page = append(page, e.Record)
	}
	return page, next, err
}

// Bundle returns the evidence in an anchor's latest record, as one line of JSON.
func (b *Board) Bundle(ctx context.Context, e journal.Entry) ([]byte, error) {
	if e.State == record.Rejected {
		return nil, record.Errorf(record.CodeWrongState, "the request was rejected, so nothing was signed")
	}
	e, err := b.Journal.Attached(ctx, e)
	if err != nil {
		return nil, err
	}
	bundle, err := witness.BundleOf(ctx, e.Stored, nil)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(bundle)
	return []byte(text.Escape(string(data))), err
}
