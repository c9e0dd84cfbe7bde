// Package board gathers what the status page, the metrics and `anchord status`
// show. It writes no record, and no read grows with the journal.
package board

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/attest"
	"github.com/nostranchor/nostr-anchor/anchord/internal/delivery"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/intake"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/anchord/internal/replicas"
	"github.com/nostranchor/nostr-anchor/anchord/internal/scopes"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Board reads a running daemon.
type Board struct {
	Journal   *journal.Journal
	Index     *index.Index
	Delivery  *delivery.Delivery
	Attesters []attest.Attester
	Queues    []journal.Queue
	Terms     func() lifecycle.Terms
	Signer    relay.PublicKey
	Intake    *intake.Intake
	Peers     *replicas.Peers
	Scopes    *scopes.Reviewer

	// RemoteSigner returns nil if the key is local.
	RemoteSigner func() *overview.RemoteSigner

	lags lagReader
}

// Figures returns what it could read, even with an error.
func (b *Board) Figures(ctx context.Context) (overview.Figures, error) {
	f, _, err := b.figures(ctx)
	return f, err
}

func (b *Board) figures(ctx context.Context) (overview.Figures, index.Tally, error) {
	now, terms := b.Journal.Now().UTC(), b.Terms()
	tally, err := b.Index.Tally()
	f := overview.Figures{
		At: now, Signer: b.Signer.String(), Quorum: terms.Policy.Quorum, Require: terms.Policy.Require,
		States: tally.States, UnfinishedSince: tally.UnfinishedSince, EventsLastHour: tally.EventsLastHour,
		Relays: b.Delivery.Health(), Completions: tally.Completions,
	}
	if err == nil {
		f.Acting, err = b.acting()
	}
	f.RemoteSigner = b.RemoteSigner()
	f.Journal = b.journalHealth()
	f.Rebuild = b.Index.Rebuild()
	f.InputsDropped = b.Intake.Dropped()
	f.ReplicasDiffering = b.Peers.Differing()
	for _, a := range b.Attesters {
		f.Attesters = append(f.Attesters, a.Health())
	}
	for i := range f.Relays {
		f.Relays[i].Local = f.Relays[i].URL == terms.LocalRelay
	}
	for _, q := range b.Queues {
		backlog, queueErr := b.Journal.Backlog(ctx, q)
		if queueErr != nil {
			return f, tally, queueErr
		}
		f.Queued += backlog.Waiting
		if f.QueuedSince.IsZero() || !backlog.Since.IsZero() && backlog.Since.Before(f.QueuedSince) {
			f.QueuedSince = backlog.Since
		}
	}
	var usageErr error
	f.Journal.Bytes, f.Journal.MaxBytes, usageErr = b.Journal.Usage(ctx)
	if usageErr == nil {
		f.Subscribers = b.lags.read(ctx, b.Journal)
	}
	return f, tally, cmp.Or(usageErr, err)
}

func (b *Board) acting() (a overview.Acting, err error) {
	if a.Contested, a.Stranded, err = b.Index.BlockedScopes(); err != nil {
		return a, err
	}
	a.ForScope, a.ForAnchor, err = b.Index.UnfinishedExecutions()
	return a, err
}

func (b *Board) journalHealth() (health overview.Journal) {
	select {
	case <-b.Journal.Scanned():
		health.Scanned = true
	default:
	}
	if loss := b.Journal.Loss(); loss.Err() != nil {
		health.LostRecords = loss.Count()
		health.Loss = loss.String()
		if !health.Scanned {
			health.Loss += ", and it is still being read for more"
		}
	}
	return health
}

// Overview adds the anchors most worth a look.
func (b *Board) Overview(ctx context.Context) (overview.Overview, error) {
	behind := !b.catchUp(ctx)
	f, tally, err := b.figures(ctx)
	o := overview.Overview{Figures: f, Behind: behind}
	if f.Journal.Loss != "" {
		return overview.Overview{Figures: f}, nil // no record can be read
	} else if err != nil {
		return o, err
	}
	unfinished, err := b.read(ctx, tally.Unfinished)
	if err != nil {
		return o, err
	}
	recent, err := b.read(ctx, tally.Recent)
	o.Unfinished, o.Recent = f.Rows(unfinished), f.Rows(recent)
	return o, err
}

// catchUp lets the index show what was just stored, but does not wait out a rebuild.
func (b *Board) catchUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return b.Index.Sync(ctx) == nil && b.Scopes.Review(ctx) == nil
}

func (b *Board) read(ctx context.Context, keys []journal.Key) ([]record.Record, error) {
	var entries []journal.Entry
	for _, key := range keys {
		if e, err := b.Journal.Latest(ctx, key); err == nil {
			entries = append(entries, e)
		} else if !errors.Is(err, journal.ErrForeign) {
			return nil, err
		}
	}
	return b.current(ctx, entries)
}

// current gives members their batch's relays, since their own copies are not kept
// up to date.
func (b *Board) current(ctx context.Context, entries []journal.Entry) (records []record.Record, err error) {
	for _, e := range entries {
		carrier, err := b.Journal.Carrier(ctx, e)
		if err != nil {
			return nil, err
		}
		e.Policy, e.Relays = carrier.Policy, carrier.Relays
		records = append(records, e.Record)
	}
	return records, nil
}

// pageSize bounds the journal reads of one search or one page of history.
const pageSize = 50

// Search finds the latest records that have an id, a root or a scope.
func (b *Board) Search(ctx context.Context, query string) (found []record.Record, more bool, err error) {
	if err := b.Index.SyncForLookUp(ctx); err != nil {
		return nil, false, err
	}
	entries, err := b.Index.ByScope(ctx, query, "", pageSize+1)
	if err == nil && len(entries) == 0 { // space may have been pasted along with it
		entries, err = b.Index.ByScope(ctx, strings.TrimSpace(query), "", pageSize+1)
	}
	if d, notHex := digest.Parse(query); err == nil && notHex == nil {
		entries, err = b.withDigest(ctx, entries, d)
	}
	if err == nil {
		found, err = b.current(ctx, entries[:min(len(entries), pageSize)])
	}
	return found, len(entries) > pageSize, err
}

// withDigest puts the anchors that have d as their id or root ahead of the rest.
func (b *Board) withDigest(ctx context.Context, rest []journal.Entry, d digest.Digest) ([]journal.Entry, error) {
	entries, err := b.Index.ByRoot(ctx, d, "", pageSize+1)
	if err == nil && b.Index.Has(anchor.ID(d)) {
		var e journal.Entry
		e, err = b.Index.ByID(ctx, anchor.ID(d))
		entries = slices.Insert(entries, 0, e)
	}
	for _, e := range rest {
		if !slices.ContainsFunc(entries, func(listed journal.Entry) bool { return listed.AnchorID == e.AnchorID }) {
			entries = append(entries, e)
		}
	}
	return entries, err
}

// Latest returns an anchor's last record, or nil if it has none.
func (b *Board) Latest(ctx context.Context, id anchor.ID) (*record.Record, error) {
	e, err := b.Index.ByID(ctx, id)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &e.Record, nil
}

// History returns a page of the records of r's anchor, and where the next begins.
func (b *Board) History(ctx context.Context, r record.Record, from uint64) (page []record.Record, next uint64, err error) {
	entries, err := b.Journal.History(ctx, journal.KeyOf(r), from, pageSize+1)
	if len(entries) > pageSize {
		entries, next = entries[:pageSize], entries[pageSize].Seq
	}
	for _, e := range entries {
		page = append(page, e.Record)
	}
	return page, next, err
}
