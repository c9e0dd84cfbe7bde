package index

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

// Whether a name has rivals depends on other anchors' records, which a commit does not
// read. It only queues the name, and package scopes reviews it and stores the finding.
var (
	// reviewBucket maps a name to the sequence of the last commit that queued it.
	reviewBucket = []byte("review")
	// These two map a name to its finding. Each bucket's own sequence counts its keys.
	contestedBucket = []byte("contested")
	strandedBucket  = []byte("stranded")
)

// queueReviews queues each name that a new anchor may share, or whose anchor has ended.
func (x *Index) queueReviews(tx *bolt.Tx, group []*arrival) error {
	var added, ended []Name
	for _, a := range group {
		if !a.isAnchor() || a.Claim == nil {
			continue
		}
		if a.first {
			added = append(added, NamesOf(*a.Claim)...)
		}
		if !lifecycle.Live(a.Record) {
			ended = append(ended, NamesOf(*a.Claim)...)
		}
		for _, leaf := range a.leaves {
			added = appendNames(added, leaf)
		}
	}
	shared, err := x.maybeShared(tx, added)
	if err != nil {
		return err
	}
	seq := seqKey(group[len(group)-1].Seq)
	for _, name := range slices.Concat(shared, ended) {
		if err := tx.Bucket(reviewBucket).Put(name.key(), seq); err != nil {
			return err
		}
	}
	return nil
}

// A Review is a queued name, and what was found of it.
type Review struct {
	Name Name
	// At most one of these is set.
	Contested, Stranded *overview.Scope
	// IsNews is set by [Index.SaveReviews] if the name did not have that finding before.
	IsNews bool

	queued []byte
}

// QueuedReviews returns up to limit names to review, from past the given one. The zero
// name is before all.
func (x *Index) QueuedReviews(after Name, limit int) (reviews []Review, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		c := tx.Bucket(reviewBucket).Cursor()
		for k, v := c.Seek(append(after.key(), 0)); k != nil && len(reviews) < limit; k, v = c.Next() {
			reviews = append(reviews, Review{Name: nameAt(k), queued: slices.Clone(v)})
		}
		return nil
	})
	return reviews, err
}

// SaveReviews stores findings. A name that was queued again meanwhile stays queued.
func (x *Index) SaveReviews(reviews []Review) error {
	return x.db.Update(func(tx *bolt.Tx) error {
		for i, r := range reviews {
			key := r.Name.key()
			newlyContested, contestedErr := saveFinding(tx.Bucket(contestedBucket), key, r.Contested)
			newlyStranded, strandedErr := saveFinding(tx.Bucket(strandedBucket), key, r.Stranded)
			reviews[i].IsNews = newlyContested || newlyStranded
			err := errors.Join(contestedErr, strandedErr)
			if queue := tx.Bucket(reviewBucket); err == nil && bytes.Equal(queue.Get(key), r.queued) {
				err = queue.Delete(key)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func saveFinding(b *bolt.Bucket, key []byte, finding *overview.Scope) (isNews bool, err error) {
	if finding == nil {
		return false, deleteCounted(b, key)
	}
	data, err := json.Marshal(finding)
	if err != nil {
		return false, err
	}
	isNews = b.Get(key) == nil
	return isNews, putCounted(b, key, data)
}

// BlockedScopes returns those that have rivals, and those that have no live anchor.
func (x *Index) BlockedScopes() (contested, stranded overview.Scopes, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		if contested, err = someFindings(tx.Bucket(contestedBucket)); err != nil {
			return err
		}
		stranded, err = someFindings(tx.Bucket(strandedBucket))
		return err
	})
	return contested, stranded, err
}

func someFindings(b *bolt.Bucket) (overview.Scopes, error) {
	found := overview.Scopes{Count: b.Sequence()}
	c := b.Cursor()
	for k, v := c.First(); k != nil && len(found.Some) < overview.Rows; k, v = c.Next() {
		var s overview.Scope
		if err := json.Unmarshal(v, &s); err != nil {
			return found, err
		}
		found.Some = append(found.Some, s)
	}
	return found, nil
}
