package evidence

import (
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// Asked is a bundle's record of the check that made it. Anyone can edit a
// bundle, so this is only stated: it can repeat a failure or a doubt, and it
// passes nothing. Its JSON form is specified in docs/evidence.md.
type Asked struct {
	// Scope is set if the anchor had to have that scope.
	Scope string `json:"scope,omitzero"`
	// Series is set if the check was of every head of that series.
	Series string `json:"series,omitzero"`
	// ShorterHeads is set if the log was held to the heads that are shorter than the
	// bundle's own, and one of them did not fit.
	ShorterHeads bool `json:"shorter_heads,omitzero"`
	// Before is the time by which the anchor had to exist, if there was one.
	Before   time.Time `json:"before,omitzero"`
	Searches []Search  `json:"searches"`
	// Members are the ids of the members of batches that were found, and that the bundle keeps.
	Members []anchor.ID `json:"members,omitempty"`
	// Listed are the ids of the bundle's batches that had a good claims list.
	Listed []anchor.ID `json:"listed,omitempty"`
	// TileProof is a proof from a tiled log that showed a fork.
	TileProof *Proof `json:"tile_proof,omitzero"`
}

// A Search is one query, and what each relay is said to have answered.
type Search struct {
	Query   Query          `json:"query"`
	Answers []StatedAnswer `json:"answers"`
}

// A StatedAnswer is the stored form of an [Answer].
type StatedAnswer struct {
	// Relay is empty for a watcher's archive.
	Relay    string   `json:"relay,omitzero"`
	EventIDs []string `json:"event_ids,omitempty"`
	// Gap is empty if the answer was complete.
	Gap string `json:"gap,omitzero"`
}
