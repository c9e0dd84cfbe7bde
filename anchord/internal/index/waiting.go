package index

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// These page through the tables of what waits. Each takes the key after which to go on,
// or nil for the start, and returns the key for the next page, or nil on the last.

// stuckBucket has the anchors that no further attempt can complete.
var stuckBucket = []byte("stuck") // created_at, id: source

var listBuckets = map[overview.List][]byte{
	overview.UnfinishedAnchors: unfinishedBucket,
	overview.StuckAnchors:      stuckBucket,
	overview.AwaitingTimestamp: unstampedBucket,
	overview.AwaitingCalendar:  unsubmittedBucket,
	overview.AwaitingBlock:     pendingBucket,
	overview.ContestedScopes:   contestedBucket,
	overview.StrandedScopes:    strandedBucket,
	overview.OpenExecutions:    executionBucket,
}

// Waiting returns a page of a list of anchors. url is for [overview.OwedToRelay].
func (x *Index) Waiting(list overview.List, url string, after []byte, limit int) ([]journal.Key, []byte, error) {
	return pageOf(x, list, url, after, limit, func(k, v []byte) (journal.Key, error) {
		if list == overview.UnfinishedAnchors {
			v = []byte(decodeStanding(unfinishedBucket, v).source)
		}
		return keyAt(k, v), nil
	})
}

// Scopes returns a page of a list of scopes.
func (x *Index) Scopes(list overview.List, after []byte, limit int) ([]overview.Scope, []byte, error) {
	return pageOf(x, list, "", after, limit, decodeValue[overview.Scope])
}

// Executions returns a page of those that are redeemed and not done, oldest anchor first.
func (x *Index) Executions(after []byte, limit int) ([]overview.Execution, []byte, error) {
	return pageOf(x, overview.OpenExecutions, "", after, limit, decodeValue[overview.Execution])
}

func decodeValue[T any](_, v []byte) (value T, err error) {
	err = json.Unmarshal(v, &value)
	return value, err
}

func pageOf[T any](x *Index, list overview.List, url string, after []byte, limit int, decode func(k, v []byte) (T, error)) (page []T, next []byte, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		b := tx.Bucket(listBuckets[list])
		if list == overview.OwedToRelay {
			b = tx.Bucket(owedBucket).Bucket([]byte(relayPrefix + url))
		}
		if b == nil { // some are made only when they are first needed
			return nil
		}
		c, last := b.Cursor(), after
		for k, v := c.Seek(slices.Concat(after, []byte{0})); k != nil; k, v = c.Next() {
			if len(page) == limit {
				next = slices.Clone(last)
				break
			}
			item, err := decode(k, v)
			if err != nil {
				return fmt.Errorf("read the index's list of %s: %w", list, err)
			}
			page = append(page, item)
			last = k
		}
		return nil
	})
	return page, next, err
}

// IsContested reports whether the claim's scope or head was found to have live rivals.
func (x *Index) IsContested(c anchor.Claim) (contested bool) {
	x.viewIfMade(contestedBucket, func(b *bolt.Bucket) {
		contested = slices.ContainsFunc(NamesOf(c), func(n Name) bool { return b.Get(n.key()) != nil })
	})
	return contested
}

// CountUnfinished returns how many anchors are unfinished, and how many of those are stuck.
func (x *Index) CountUnfinished() (unfinished, stuck int) {
	unfinished, _ = x.backlogIn(unfinishedBucket)
	stuck, _ = x.backlogIn(stuckBucket)
	return unfinished, stuck
}
