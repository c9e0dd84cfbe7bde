package witness

import (
	"context"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/tiles"
)

// readTiles asks a tiled log for a proof from each head of a series to the longest.
// What the log does is never an error: it is in the evidence.
func (c *checker) readTiles(ctx context.Context, one judge.Case, heard evidence.Evidence) *evidence.Tiles {
	read := &evidence.Tiles{}
	claims := judge.ClaimsOf(one, heard, c.trust, time.Now())
	longest := claims.Longest
	if longest == nil || !longest.Claim.Passport.HasRFC6962Tree() {
		return read
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	head := tiles.Checkpoint{Size: longest.Claim.Passport.LeafCount, Root: longest.Claim.Root}
	prefix := c.query.Tiles.Prefixes(head)
	for _, size := range claims.Sizes {
		if size == 0 || size >= head.Size {
			continue
		}
		proof, err := prefix(ctx, size)
		if err != nil {
			read.Gap = err
			break
		}
		read.Proofs = append(read.Proofs, evidence.Proof{Head: *longest.AnchorID, From: proof})
	}
	return read
}
