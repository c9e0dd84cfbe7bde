package index

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

var (
	// grantBucket maps an anchor id and a token's hash to the sequence of the record that issued it.
	grantBucket = []byte("grants")
	// redeemedBucket maps an anchor id and an execution id to the sequence of the record
	// that redeemed it, and then that of any record that marked it done.
	redeemedBucket = []byte("redeemed")
	// scopeRedeemedBucket maps a source, a scope and an execution id to the first anchor
	// on which that was redeemed.
	scopeRedeemedBucket = []byte("scope-redeemed")
)

func useKey(id anchor.ID, name []byte) []byte {
	sum := digest.Sum(name)
	return slices.Concat(id[:], sum[:])
}

// scopeKey starts the keys of a scope's executions. A source has no space in it.
func scopeKey(source anchor.Source, scope string) []byte {
	sum := digest.Sum([]byte(string(source) + " " + scope))
	return sum[:]
}

func scopeExecutionKey(source anchor.Source, scope, execution string) []byte {
	sum := digest.Sum([]byte(execution))
	return slices.Concat(scopeKey(source, scope), sum[:])
}

func applyUse(tx *bolt.Tx, a *arrival) error {
	switch {
	case a.Done != nil:
		return applyDone(tx, a)
	case a.Use == nil || a.Claim == nil:
		return nil
	case a.Use.Redeemed:
		return applyRedemption(tx, a)
	}
	return tx.Bucket(grantBucket).Put(useKey(a.AnchorID, a.Use.TokenHash[:]), seqKey(a.Seq))
}

func applyRedemption(tx *bolt.Tx, a *arrival) error {
	err := errors.Join(
		tx.Bucket(redeemedBucket).Put(useKey(a.AnchorID, []byte(a.Use.ExecutionID)), seqKey(a.Seq)),
		addUnfinished(tx, a),
	)
	if err != nil || a.Claim.Scope == "" {
		return err
	}
	scopes, key := tx.Bucket(scopeRedeemedBucket), scopeExecutionKey(a.Source, a.Claim.Scope, a.Use.ExecutionID)
	if scopes.Get(key) != nil {
		return nil
	}
	return scopes.Put(key, a.AnchorID[:])
}

func applyDone(tx *bolt.Tx, e *arrival) error {
	r, err := redemptionIn(tx, e.AnchorID, e.Done.ExecutionID)
	if err != nil || r.IsDone() {
		return nil //nolint:nilerr // the redemption was lost, and the loss accepted
	}
	return errors.Join(
		tx.Bucket(redeemedBucket).Put(useKey(e.AnchorID, []byte(e.Done.ExecutionID)), slices.Concat(seqKey(r.Seq), seqKey(e.Seq))),
		removeUnfinished(tx, e.place, r.Seq),
	)
}

// A Redemption says where an execution's records are.
type Redemption struct {
	AnchorID anchor.ID
	// Seq is that of the record that redeemed it, and DoneSeq that of any that marked it done.
	Seq, DoneSeq uint64
}

// IsDone reports whether the execution has been marked done.
func (r Redemption) IsDone() bool { return r.DoneSeq > 0 }

func redemptionIn(tx *bolt.Tx, id anchor.ID, execution string) (Redemption, error) {
	value := tx.Bucket(redeemedBucket).Get(useKey(id, []byte(execution)))
	if value == nil {
		return Redemption{}, journal.ErrNotFound
	}
	r := Redemption{AnchorID: id, Seq: binary.BigEndian.Uint64(value)}
	if len(value) > 8 {
		r.DoneSeq = binary.BigEndian.Uint64(value[8:])
	}
	return r, nil
}

// viewUpTo reads an index that holds the journal up to latest.
func (x *Index) viewUpTo(ctx context.Context, latest journal.Entry, read func(*bolt.Tx) error) error {
	if err := x.AwaitRebuild(ctx); err != nil {
		return err
	}
	if err := x.Reach(ctx, latest.Seq); err != nil {
		return err
	}
	return x.db.View(read)
}

// Grant returns the record, up to latest, that issued a token for that anchor,
// or [journal.ErrNotFound].
func (x *Index) Grant(ctx context.Context, latest journal.Entry, tokenHash digest.Digest) (journal.Entry, error) {
	var seq uint64
	err := x.viewUpTo(ctx, latest, func(tx *bolt.Tx) error {
		value := tx.Bucket(grantBucket).Get(useKey(latest.AnchorID, tokenHash[:]))
		if value == nil {
			return journal.ErrNotFound
		}
		seq = binary.BigEndian.Uint64(value)
		return nil
	})
	if err != nil {
		return journal.Entry{}, err
	}
	return x.journal.Reread(ctx, latest, seq)
}

// Redemption is [Index.Grant] for an execution's redemption on that anchor.
func (x *Index) Redemption(ctx context.Context, latest journal.Entry, execution string) (r Redemption, err error) {
	err = x.viewUpTo(ctx, latest, func(tx *bolt.Tx) error {
		r, err = redemptionIn(tx, latest.AnchorID, execution)
		return err
	})
	return r, err
}

// ScopeRedemption returns an execution's first redemption on any anchor of a scope, or
// [journal.ErrNotFound]. It knows only what the index has read.
func (x *Index) ScopeRedemption(source anchor.Source, scope, execution string) (r Redemption, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		id := tx.Bucket(scopeRedeemedBucket).Get(scopeExecutionKey(source, scope, execution))
		if id == nil {
			return journal.ErrNotFound
		}
		r, err = redemptionIn(tx, anchor.ID(id), execution)
		return err
	})
	return r, err
}

// WasActedOn reports whether any execution was redeemed on an anchor of the scope.
func (x *Index) WasActedOn(source anchor.Source, scope string) (acted bool, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		prefix := scopeKey(source, scope)
		key, _ := tx.Bucket(scopeRedeemedBucket).Cursor().Seek(prefix)
		acted = bytes.HasPrefix(key, prefix)
		return nil
	})
	return acted, err
}
