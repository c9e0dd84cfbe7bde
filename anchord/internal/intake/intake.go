// Package intake turns each request into a record: pending if it is good, and
// rejected if it is not.
package intake

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/nostranchor/nostr-anchor/anchord/internal/bunker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// An Intake accepts requests. Its methods may be called concurrently.
type Intake struct {
	Journal *journal.Journal
	Key     relay.Signer
	// Remote is the same as Key if that is held by a remote signer, and otherwise nil.
	Remote *bunker.Signer
	Index  *index.Index
	// Terms returns those in force, which a reload may change.
	Terms func() lifecycle.Terms
	// Deliver is told of each new anchor once it is stored. It must not block.
	Deliver func(journal.Entry)
	Log     *slog.Logger
	Batch   config.Batch

	eachWindows, compactWindows windows

	sources  sources
	warnings warnings
	dropped  atomic.Uint64
}

// Anchor accepts a claim of the daemon's own, which rests on the evidence. It
// is never batched: auditors must be able to search for it.
func (in *Intake) Anchor(ctx context.Context, claim anchor.Claim, basis record.Evidence) error {
	r, err := in.sign(ctx, claim, basis)
	if err == nil {
		_, err = in.store(ctx, []record.Record{r})
	}
	return err
}

func (in *Intake) sign(ctx context.Context, claim anchor.Claim, basis record.Evidence, proofs ...anchor.Consistency) (record.Record, error) {
	now := in.Journal.Now().UTC()
	ev, err := claim.Event(now, proofs)
	if err != nil {
		return record.Record{}, err
	}
	if err := in.Key.SignEvent(ctx, ev); err != nil {
		return record.Record{}, err
	}
	return lifecycle.Begin(claim, ev, in.Terms(), basis, now), nil
}

// store is the write that makes an anchor. A crash before it loses only a
// signature that nobody saw. After it, the stored event is the anchor's for
// ever: a repeat is signed afresh, loses the compare-and-swap, and is thrown away.
func (in *Intake) store(ctx context.Context, records []record.Record) ([]journal.Entry, error) {
	return in.Journal.Create(ctx, records, func(e journal.Entry) {
		if e.State == record.Rejected {
			in.warn("request rejected", string(e.Source), "id", e.AnchorID, "code", e.Error.Code, "reason", e.Error.Message)
			return
		}
		in.Log.Debug("anchor pending", "source", e.Source, "id", e.AnchorID)
		in.Deliver(e)
	})
}
