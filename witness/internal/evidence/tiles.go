package evidence

import "github.com/nostranchor/nostr-anchor/witness/anchor"

// Tiles is what came of reading a tiled log.
type Tiles struct {
	Proofs []Proof
	// Gap says why some heads have no proof, or is nil.
	Gap error
}

// A Proof is a consistency proof that came from no event's tags. The judge verifies it.
type Proof struct {
	// Head is the anchor that it leads to.
	Head anchor.ID          `json:"head"`
	From anchor.Consistency `json:"from"`
}
