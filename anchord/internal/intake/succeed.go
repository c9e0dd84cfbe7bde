package intake

import (
	"context"
	"errors"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// succeed notes r on its predecessor, before r is stored. The compare-and-swap
// there is what lets only one of two rival successors through. A crash after it
// leaves a note that the same request, sent again, makes good. A refusal is a
// *record.Error.
func (in *Intake) succeed(ctx context.Context, r record.Record) error {
	if _, err := in.Journal.Latest(ctx, journal.KeyOf(r)); !errors.Is(err, journal.ErrNotFound) {
		return err // a repeat was judged when it first came
	}
	old, err := in.predecessor(ctx, *r.Claim)
	if err != nil {
		return err
	}
	// The note would shut out every other successor, for one that cannot be stored.
	if err := in.canSign(ctx); err != nil {
		return err
	}
	_, err = in.Journal.Update(ctx, old, func(old journal.Entry, now time.Time) (*record.Record, error) {
		if old.Successor == nil {
			return lifecycle.Supersede(old.Record, r.AnchorID, nil, now)
		} else if *old.Successor == r.AnchorID {
			return nil, nil
		}
		ended, err := in.displace(ctx, journal.Key{Source: r.Source, ID: *old.Successor}, r.Evidence[0])
		if err != nil {
			return nil, err
		}
		return lifecycle.Supersede(old.Record, r.AnchorID, &ended.Stored, now)
	})
	return err
}

func (in *Intake) predecessor(ctx context.Context, claim anchor.Claim) (journal.Entry, error) {
	id := *claim.Supersedes
	old, err := in.Index.ByID(ctx, id)
	switch {
	case errors.Is(err, journal.ErrNotFound), err == nil && old.State == record.Rejected:
		return old, record.Errorf(record.CodeUnknownPredecessor, "supersedes: no anchor has the id %s; anchor it first, or earlier in the same array", id)
	case err == nil && old.Source != claim.Source:
		return old, record.Errorf(record.CodeForeignPredecessor, "supersedes: the anchor %s belongs to another source", id)
	}
	return old, err
}

// displace returns the record that shows an earlier successor to be over, or
// refuses because it is live.
func (in *Intake) displace(ctx context.Context, rival journal.Key, request record.Evidence) (journal.Entry, error) {
	e, err := in.Journal.Latest(ctx, rival)
	if errors.Is(err, journal.ErrNotFound) {
		return e, record.Errorf(record.CodeAlreadySuperseded,
			"supersedes: that anchor already has the successor %s, which is not stored yet; if its request was cut short, send that again", rival.ID)
	} else if err != nil {
		return e, err
	}
	e, err = in.Journal.Update(ctx, e, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		return lifecycle.Displace(prev.Record, request, now), nil
	})
	if err == nil && !lifecycle.Ended(e.Record) {
		err = record.Errorf(record.CodeAlreadySuperseded, "supersedes: that anchor already has the successor %s; supersede that one instead", rival.ID)
	}
	return e, err
}
