package tiles

import (
	"bytes"
	"context"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// maxSize keeps tlog's node numbers within an int64.
const maxSize = 1 << 61

// A Log is a tiled log, at a URL or in a folder. Nothing that it serves is trusted.
type Log struct {
	fetch fetcher
}

// Checkpoint returns the log's latest checkpoint, if the key signed it.
func (l *Log) Checkpoint(ctx context.Context, key *Key) (Checkpoint, error) {
	data, err := l.fetch(ctx, "checkpoint", maxCheckpointBytes)
	if err != nil {
		return Checkpoint{}, err
	}
	return key.Read(bytes.NewReader(data))
}

// Prefix returns the root that a head's tree had at an earlier size, with the proof
// of that. The tiles are held to the head's root. So if an earlier head has another
// root than the one returned, the two cannot be one log. An error shows nothing.
func (l *Log) Prefix(ctx context.Context, head Checkpoint, size uint64) (anchor.Consistency, error) {
	return l.Prefixes(head)(ctx, size)
}

// Prefixes returns [Log.Prefix] for many sizes of one head, with each tile fetched
// once. The function is not safe for concurrent use.
func (l *Log) Prefixes(head Checkpoint) func(ctx context.Context, size uint64) (anchor.Consistency, error) {
	saved := map[tlog.Tile][]byte{}
	return func(ctx context.Context, size uint64) (anchor.Consistency, error) {
		return prove(&tileReader{ctx: ctx, fetch: l.fetch, saved: saved}, head, size)
	}
}

func prove(reader *tileReader, head Checkpoint, size uint64) (anchor.Consistency, error) {
	if size == 0 || size >= head.Size || head.Size > maxSize {
		return anchor.Consistency{}, fmt.Errorf("there is no proof from %d leaves to %d", size, head.Size)
	}
	tree := tlog.Tree{N: int64(head.Size), Hash: tlog.Hash(head.Root)}
	hashes := tlog.TileHashReader(tree, reader)
	root, err := tlog.TreeHash(int64(size), hashes)
	if err != nil {
		return anchor.Consistency{}, fmt.Errorf("read the tiles of the tree of %d leaves: %w", head.Size, err)
	}
	path, err := tlog.ProveTree(tree.N, int64(size), hashes)
	if err != nil {
		return anchor.Consistency{}, fmt.Errorf("read the tiles of the tree of %d leaves: %w", head.Size, err)
	}
	proof := anchor.Consistency{LeafCount: size, Root: digest.Digest(root)}
	for _, hash := range path {
		proof.Path = append(proof.Path, digest.Digest(hash))
	}
	return proof, proof.Verify(head.Size, head.Root)
}
