package index

import (
	"context"
	"encoding/binary"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

var (
	grantBucket    = []byte("grants")   // anchor id, token hash: the sequence of the record that issued it
	redeemedBucket = []byte("redeemed") // anchor id, execution id: that of the record that redeemed one
)

func applyUse(tx *bolt.Tx, e journal.Entry) error {
	if e.Use == nil {
		return nil
	}
	bucket, name := grantBucket, e.Use.TokenHash[:]
	if e.Use.Redeemed {
		bucket, name = redeemedBucket, []byte(e.Use.ExecutionID)
	}
	sum := digest.Sum(name)
	return tx.Bucket(bucket).Put(slices.Concat(e.AnchorID[:], sum[:]), binary.BigEndian.AppendUint64(nil, e.Seq))
}

// Grant returns the record, up to latest, that issued a token for that anchor,
// or [journal.ErrNotFound].
func (x *Index) Grant(ctx context.Context, latest journal.Entry, tokenHash digest.Digest) (journal.Entry, error) {
	return x.use(ctx, latest, grantBucket, tokenHash[:])
}

// Redemption is [Index.Grant] for the record that redeemed an execution's token.
func (x *Index) Redemption(ctx context.Context, latest journal.Entry, execution string) (journal.Entry, error) {
	return x.use(ctx, latest, redeemedBucket, []byte(execution))
}

func (x *Index) use(ctx context.Context, latest journal.Entry, bucket, name []byte) (journal.Entry, error) {
	if err := x.AwaitRebuild(ctx); err != nil {
		return journal.Entry{}, err
	}
	if err := x.Reach(ctx, latest.Seq); err != nil {
		return journal.Entry{}, err
	}
	var seq uint64
	err := x.db.View(func(tx *bolt.Tx) error {
		sum := digest.Sum(name)
		value := tx.Bucket(bucket).Get(slices.Concat(latest.AnchorID[:], sum[:]))
		if value == nil {
			return journal.ErrNotFound
		}
		seq = binary.BigEndian.Uint64(value)
		return nil
	})
	if err != nil {
		return journal.Entry{}, err
	}
	return x.journal.At(ctx, seq)
}
