// Package index answers what the journal's subjects cannot: which anchors have
// a root or a scope, which are owed to a relay, how many are in each state, and
// where a token's records are. It is a cache on disk, derived from the journal
// alone, and is rebuilt if it is deleted or does not match. Callers read an
// anchor's state from the journal, never from here.
package index

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// An Index follows one journal.
type Index struct {
	db      *bolt.DB
	journal *journal.Journal
	log     *slog.Logger

	// restart ends the present read of the journal, so that another begins.
	restart atomic.Pointer[context.CancelFunc]

	waiters atomic.Int32 // the callers in Reach

	mu       sync.Mutex
	cursor   uint64
	advanced chan struct{} // closed when the cursor moves
}

// cursorKey holds the sequence and digest of the last message applied. A change
// of layout takes a new key, which makes every older index rebuild.
var cursorKey = []byte("cursor-v5")

var errStale = errors.New("it does not match the journal")

// Open opens or creates the index in a file. Call [Index.Follow] to feed it.
func Open(ctx context.Context, file string, j *journal.Journal, log *slog.Logger) (*Index, error) {
	x := &Index{journal: j, log: log, advanced: make(chan struct{})}
	err := x.resume(ctx, file)
	if err == nil {
		return x, nil
	}
	if x.db != nil {
		if closeErr := x.db.Close(); closeErr != nil || !errors.Is(err, errStale) {
			return nil, errors.Join(err, closeErr)
		}
	}
	if !errors.Is(err, os.ErrNotExist) {
		log.Warn("rebuilding the index from the journal", "reason", err)
	}
	if err := x.create(file); err != nil {
		return nil, fmt.Errorf("create the index: %w", err)
	}
	return x, nil
}

func (x *Index) resume(ctx context.Context, file string) (err error) {
	if _, err := os.Stat(file); err != nil {
		return err
	}
	if x.db, err = bolt.Open(file, 0o600, boltOptions); err != nil {
		return err
	}
	var stored []byte
	_ = x.db.View(func(tx *bolt.Tx) error {
		if meta := tx.Bucket(metaBucket); meta != nil {
			stored = bytes.Clone(meta.Get(cursorKey))
		}
		return nil
	})
	if len(stored) != len(cursorValue(0, nil)) {
		return errStale
	}
	if x.cursor = binary.BigEndian.Uint64(stored); x.cursor == 0 {
		return nil
	}
	data, err := x.journal.BytesAt(ctx, x.cursor)
	if errors.Is(err, journal.ErrNotFound) || err == nil && !bytes.Equal(stored, cursorValue(x.cursor, data)) {
		return errStale
	}
	return err
}

func (x *Index) create(file string) (err error) {
	if err := os.Remove(file); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if x.db, err = bolt.Open(file, 0o600, boltOptions); err != nil {
		return err
	}
	x.cursor = 0
	return x.db.Update(func(tx *bolt.Tx) error {
		for _, name := range [][]byte{metaBucket, idBucket, rootBucket, scopeBucket, owedBucket, cancellingBucket, unstampedBucket, grantBucket, redeemedBucket, memberBucket, batchBucket, laggingBucket, unfinishedBucket, othersBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return tx.Bucket(metaBucket).Put(cursorKey, cursorValue(0, nil))
	})
}

func cursorValue(seq uint64, data []byte) []byte {
	sum := digest.Sum(data)
	return append(binary.BigEndian.AppendUint64(nil, seq), sum[:]...)
}

// Close closes the file, once Follow has returned.
func (x *Index) Close() error { return x.db.Close() }

// A commit frees thousands of pages, and the default list of them is searched for each.
var boltOptions = &bolt.Options{FreelistType: bolt.FreelistMapType}
