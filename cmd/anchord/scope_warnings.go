package main

import (
	"context"
	"slices"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// These warnings are only advice, so a look-up that fails says nothing.

// maxScopesSearched bounds the look-ups that one command makes for its warnings.
const maxScopesSearched = 10

// warnOfRivals tells a producer who has used a scope twice, since otherwise the first to
// learn of it is an auditor.
func warnOfRivals(ctx context.Context, c *client.Client, records []client.Record) {
	standing := slices.DeleteFunc(slices.Clone(records), func(r client.Record) bool { return !standsForItsScope(r) })
	found := map[client.Search][]client.Record{}
	for _, r := range standing[:min(len(standing), maxScopesSearched)] {
		scope := client.Search{Scope: r.Claim.Scope, Source: r.Source}
		if _, asked := found[scope]; !asked {
			found[scope], _, _ = c.Find(ctx, scope)
		}
		if rival, ok := rivalAmong(found[scope], r); ok {
			cli.Stderr.Line("Warning: the scope %s also has the anchor %s, for other data. The two are rivals, and a check that sees both fails.", text.Quote(r.Claim.Scope), rival)
			cli.Stderr.Line("To settle it, submit the right data again with this --source and --scope, and --supersedes WRONG_ID.")
			cli.Stderr.Line("A service that has already acted on the scope does not act again.")
			return
		}
	}
}

func rivalAmong(others []client.Record, r client.Record) (id anchor.ID, found bool) {
	for _, other := range others {
		// A successor is noted on its predecessor's record only a moment after it is taken.
		if standsForItsScope(other) && !supersedes(r, other) && !supersedes(other, r) && r.Claim.Contests(*other.Claim) {
			return other.AnchorID, true
		}
	}
	return id, false
}

// warnOfChangedScope is for a correction that leaves its predecessor's scope with no anchor.
func warnOfChangedScope(ctx context.Context, c *client.Client, r client.Record) {
	if r.Claim == nil || r.Claim.Supersedes == nil {
		return
	}
	earlier, err := c.Status(ctx, *r.Claim.Supersedes)
	if err != nil || earlier.Claim == nil || earlier.Claim.Scope == "" || earlier.Claim.Scope == r.Claim.Scope {
		return
	}
	cli.Stderr.Line("Warning: the superseded anchor has the scope %s, and this one does not. Services and audits that look for that scope will not find this.", text.Quote(earlier.Claim.Scope))
	cli.Stderr.Line("If that is a mistake, submit again with that --scope and --supersedes %s.", r.AnchorID)
}

func standsForItsScope(r client.Record) bool {
	isDisplaced := r.Error != nil && r.Error.Code == record.CodeDisplaced
	return r.Claim != nil && r.Claim.Scope != "" && r.Successor == nil && r.Cancellation == nil && !isDisplaced
}

func supersedes(later, earlier client.Record) bool {
	return later.Claim.Supersedes != nil && *later.Claim.Supersedes == earlier.AnchorID
}
