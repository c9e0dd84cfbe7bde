package broker

import (
	"context"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
)

// CheckJournal reads the journal's blocks, which a server may be writing, and changes nothing.
func CheckJournal(ctx context.Context, cfg config.NATS, dir string) (integrity.Files, error) {
	var found integrity.Files
	for _, f := range (storedStream{folder: JournalDir(cfg, dir), isJournal: true}).blocks() {
		if ctx.Err() != nil {
			return integrity.Files{}, context.Cause(ctx)
		}
		b, err := f.read()
		if err != nil {
			return integrity.Files{}, err
		}
		found.Damaged = found.Damaged || b.damaged
		for _, m := range b.good {
			if m.isDeletion() {
				continue
			}
			if m.seq > found.Last+1 {
				found.Holes = found.Holes.With(integrity.LossOf(found.Last+1, m.seq-1))
			}
			found.Last = max(found.Last, m.seq)
		}
	}
	return found, nil
}
