package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// An execution is unfinished from its redemption until it is marked done.
var (
	// executionBucket maps an anchor's place and a redemption's sequence to the execution.
	executionBucket = []byte("executions")
	// These two have the same executions by their redemption's sequence, so oldest first.
	// They are apart because programs that know nothing of "done" fill the second for ever.
	// Each bucket's own sequence counts its keys.
	scopeExecutionBucket  = []byte("executions-for-scope")
	anchorExecutionBucket = []byte("executions-for-anchor")
)

func executionKey(at place, redemption uint64) []byte {
	return slices.Concat(seqKey(at.packed()), seqKey(redemption))
}

func addUnfinished(tx *bolt.Tx, a *arrival) error {
	data, err := json.Marshal(overview.Execution{
		ID: a.Use.ExecutionID, AnchorID: a.AnchorID, Source: a.Source, Scope: a.Claim.Scope, RedeemedAt: a.At,
	})
	if err != nil {
		return err
	}
	byAge := tx.Bucket(anchorExecutionBucket)
	if a.Use.Once == record.OnceForScope {
		byAge = tx.Bucket(scopeExecutionBucket)
	}
	key := executionKey(a.place, a.Seq)
	return errors.Join(tx.Bucket(executionBucket).Put(key, data), putCounted(byAge, seqKey(a.Seq), key))
}

func removeUnfinished(tx *bolt.Tx, at place, redemption uint64) error {
	return errors.Join(
		tx.Bucket(executionBucket).Delete(executionKey(at, redemption)),
		deleteCounted(tx.Bucket(scopeExecutionBucket), seqKey(redemption)),
		deleteCounted(tx.Bucket(anchorExecutionBucket), seqKey(redemption)),
	)
}

// putCounted and deleteCounted keep a bucket's sequence at its number of keys.
func putCounted(b *bolt.Bucket, key, value []byte) error {
	if b.Get(key) == nil {
		if err := b.SetSequence(b.Sequence() + 1); err != nil {
			return err
		}
	}
	return b.Put(key, value)
}

func deleteCounted(b *bolt.Bucket, key []byte) error {
	if b.Get(key) == nil {
		return nil
	}
	return errors.Join(b.SetSequence(b.Sequence()-1), b.Delete(key))
}

// UnfinishedExecutions returns those that are once for a scope, and the others.
func (x *Index) UnfinishedExecutions() (forScope, forAnchor overview.Executions, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		if forScope, err = oldestExecutions(tx, scopeExecutionBucket); err != nil {
			return err
		}
		forAnchor, err = oldestExecutions(tx, anchorExecutionBucket)
		return err
	})
	return forScope, forAnchor, err
}

func oldestExecutions(tx *bolt.Tx, bucket []byte) (overview.Executions, error) {
	byAge := tx.Bucket(bucket)
	found := overview.Executions{Count: byAge.Sequence()}
	c := byAge.Cursor()
	for k, key := c.First(); k != nil && len(found.Oldest) < overview.Rows; k, key = c.Next() {
		var e overview.Execution
		if err := json.Unmarshal(tx.Bucket(executionBucket).Get(key), &e); err != nil {
			return found, err
		}
		found.Oldest = append(found.Oldest, e)
	}
	return found, nil
}

// unfinishedAt returns the ids of an anchor's unfinished executions, oldest first.
func (x *Index) unfinishedAt(at place, limit int) (ids []string, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		prefix, c := seqKey(at.packed()), tx.Bucket(executionBucket).Cursor()
		for k, v := c.Seek(prefix); bytes.HasPrefix(k, prefix) && len(ids) < limit; k, v = c.Next() {
			var e overview.Execution
			if err := json.Unmarshal(v, &e); err != nil {
				return err
			}
			ids = append(ids, e.ID)
		}
		return nil
	})
	return ids, err
}

// withUnfinished returns up to limit anchors that have an unfinished execution, newest
// first, from before the given place. An empty source means any.
func (x *Index) withUnfinished(source anchor.Source, before place, limit int) (found []candidate, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		c := tx.Bucket(executionBucket).Cursor()
		for len(found) < limit {
			k, v := lastBefore(c, seqKey(before.packed()))
			if k == nil {
				break
			}
			var e overview.Execution
			if err := json.Unmarshal(v, &e); err != nil {
				return err
			}
			before = unpackPlace(binary.BigEndian.Uint64(k))
			if source == "" || source == e.Source {
				found = append(found, candidate{place: before})
			}
		}
		return nil
	})
	return found, err
}

func lastBefore(c *bolt.Cursor, key []byte) (k, v []byte) {
	if k, _ := c.Seek(key); k == nil {
		return c.Last()
	}
	return c.Prev()
}
