package control

import (
	"context"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

func checkOnce(r record.Record, once record.Once) error {
	switch {
	case once == "":
		return nil
	case once != record.OnceForScope:
		return record.Errorf(record.CodeInvalidRequest, "once: %s is not %q", text.Quote(string(once)), record.OnceForScope)
	case r.Claim == nil || r.Claim.Scope == "":
		return record.Errorf(record.CodeInvalidRequest, "once: the anchor has no scope")
	}
	return nil
}

// mayActForScope returns the refusal, if any, for an execution that is once for the
// scope of e. The caller's write must be conditional on e.
//
// No write spans two anchors, and yet no two of a scope can both pass and be redeemed.
// Take the later of the two. It was stored after the other, so its check finds the other.
//
//   - If the other is live, the later one is its rival or its duplicate, and is refused.
//   - If not, the record that ended the other came after any redemption there, and
//     excludes any more. Redemptions are looked up last, in an index that has that record.
func (c *Control) mayActForScope(ctx context.Context, e journal.Entry, execution string) error {
	if err := c.Index.SyncForLookUp(ctx); err != nil {
		return err
	}
	refusal, readUpTo, err := c.competition(ctx, e)
	if err != nil {
		return err
	}
	if err := c.Index.Reach(ctx, readUpTo); err != nil {
		return err
	}
	if err := refuseRedeemed(c.Index.ScopeRedemption(e.Source, e.Claim.Scope, execution)); err != nil {
		return err
	}
	if refusal != nil {
		return refusal
	}
	return nil
}

// competition says why e does not stand alone for its scope, if it does not. It also
// returns the sequence of the last record that it relied on.
func (c *Control) competition(ctx context.Context, e journal.Entry) (refusal *record.Error, readUpTo uint64, err error) {
	readUpTo = e.Seq
	if e.Successor != nil {
		return lifecycle.Superseded(e.Record), readUpTo, nil
	}
	for _, name := range index.NamesOf(*e.Claim) {
		for other, err := range c.Index.Others(ctx, name, e.AnchorID) {
			if err != nil {
				return nil, 0, err
			}
			readUpTo = max(readUpTo, other.Seq)
			if lifecycle.IsRival(other.Record, e.Record) {
				return lifecycle.Rival(e.Record, other.Record), readUpTo, nil
			}
			// The search goes on, since a rival is reported first.
			if other.Earlier && lifecycle.Duplicates(e.Record, other.Record) {
				refusal = lifecycle.Duplicate(other.Record)
			}
		}
	}
	return refusal, readUpTo, nil
}
