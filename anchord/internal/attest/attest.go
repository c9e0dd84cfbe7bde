// Package attest gets evidence of time for anchors. Each kind of evidence has one
// attester. Attesters work from the index alone, so no anchor waits for one, and a
// crash loses nothing.
package attest

import (
	"context"
	"log/slog"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/relay"
)

// An Attester obtains one kind of evidence for each anchor that awaits it. It
// signs an event that carries the evidence, stores that in the anchor's record, and
// hands the record over to be delivered. lifecycle.OwedEvidence lists such events.
type Attester interface {
	// Run works until ctx ends.
	Run(ctx context.Context)
	// Notify says that there is a new anchor. It never blocks.
	Notify()
	Health() overview.Attester
}

// Config is what every attester depends on.
type Config struct {
	Journal *journal.Journal
	Index   *index.Index
	Key     relay.Signer
	// Deliver is told of each record that has gained evidence. It must not block.
	Deliver func(journal.Entry)
	Log     *slog.Logger
}
