package tail

import (
	"context"
	"errors"
	"fmt"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/tiles"
)

// A tiledLog follows a transparency log by its checkpoints, and reads no entry.
type tiledLog struct {
	log *tiles.Log
	key *tiles.Key
}

func newTiledLog(opts Options) (*tiledLog, error) {
	if opts.CopyTruncate || opts.RotatedTo != "" {
		return nil, errors.New("a tiled log is never rotated, so --copytruncate and --rotated-to do not apply")
	}
	key, err := tiles.ParseKey(opts.LogKey)
	if err != nil {
		return nil, fmt.Errorf("--log-key: %w", err)
	}
	log, err := tiles.Open(opts.Log)
	if err != nil {
		return nil, err
	}
	return &tiledLog{log: log, key: key}, nil
}

func (t *tiledLog) advance(ctx context.Context, s *state) error {
	if len(s.Pending) > 0 {
		return nil
	}
	latest, err := t.log.Checkpoint(ctx, t.key)
	if errors.Is(err, tiles.ErrSignature) {
		return err
	}
	if err != nil {
		return unsettled(fmt.Errorf("read the checkpoint: %w", err))
	}
	if s.Name != "" && s.Name != latest.Origin {
		return fmt.Errorf("the log's origin is %q, not %q", latest.Origin, s.Name)
	}
	if err := checkSeries(s.Source, latest.Origin); err != nil {
		return fmt.Errorf("the log's origin cannot name its heads: %w", err)
	}
	s.Name = latest.Origin

	switch {
	case latest.Size == s.LeafCount:
		if latest.Size > 0 && latest.Root != s.Root {
			return forked(s, latest)
		}
	case latest.Size < s.LeafCount:
		return t.behind(ctx, s, latest)
	case s.LeafCount == 0:
		s.queue(latest.Size, latest.Root, nil)
	default:
		proof, err := t.log.Prefix(ctx, latest, s.LeafCount)
		if err != nil {
			return unsettled(err)
		}
		if proof.Root != s.Root {
			return forked(s, latest)
		}
		s.queue(latest.Size, latest.Root, []anchor.Consistency{proof})
	}
	return nil
}

// behind judges a checkpoint that is shorter than the last head. A cache may serve
// one in good faith, so only the tiles can show a fork.
func (t *tiledLog) behind(ctx context.Context, s *state, latest tiles.Checkpoint) error {
	proof, err := t.log.Prefix(ctx, tiles.Checkpoint{Size: s.LeafCount, Root: s.Root}, latest.Size)
	if err == nil && proof.Root != latest.Root {
		return forked(s, latest)
	}
	return unsettled(fmt.Errorf("the log serves a checkpoint of %d leaves, after one of %d; it is stale, or was rolled back", latest.Size, s.LeafCount))
}

func forked(s *state, latest tiles.Checkpoint) error {
	return rewritten(s, fmt.Sprintf("it signed the root %s at %d leaves, which cannot be one log with the anchored %s", latest.Root, latest.Size, s.Root))
}
