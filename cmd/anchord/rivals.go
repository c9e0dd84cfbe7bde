package main

import (
	"context"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// warnOfRival tells a producer who has used a scope twice, since otherwise the first to
// learn of it is an auditor. It is only advice, so a search that fails says nothing.
func warnOfRival(ctx context.Context, c *client.Client, r client.Record) {
	if !standsForItsScope(r) {
		return
	}
	others, _, _ := c.Find(ctx, client.Search{Scope: r.Claim.Scope, Source: r.Source})
	for _, other := range others {
		// A successor is noted on its predecessor's record only a moment after it is taken.
		if !standsForItsScope(other) || supersedes(r, other) || supersedes(other, r) {
			continue
		}
		if r.Claim.Contests(*other.Claim) {
			cli.Stderr.Line("Warning: this scope also has the anchor %s, for other data. The two are rivals, and a check that sees both fails.", other.AnchorID)
			cli.Stderr.Line("New data needs a new --scope, and a correction needs --supersedes.")
			return
		}
	}
}

func standsForItsScope(r client.Record) bool {
	isDisplaced := r.Error != nil && r.Error.Code == record.CodeDisplaced
	return r.Claim != nil && r.Claim.Scope != "" && r.Successor == nil && r.Cancellation == nil && !isDisplaced
}

func supersedes(later, earlier client.Record) bool {
	return later.Claim.Supersedes != nil && *later.Claim.Supersedes == earlier.AnchorID
}
