// Package index answers what the journal's subjects cannot: which anchors have
// a root or a scope, which are owed to a relay, how many are in each state, and
// where a token's records are. It is a cache on disk, derived from the journal
// alone, and is rebuilt if it is deleted or damaged. Callers read an anchor's
// state from the journal, never from here.
//
// It also remembers how far the journal has reached. That is how a daemon finds out
// that the journal has lost its last records.
package index

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/checksum"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// An Index follows one journal.
type Index struct {
	db      *bolt.DB
	file    string
	journal *journal.Journal
	log     *slog.Logger

	// restart ends the present read of the journal, so that another begins.
	restart atomic.Pointer[context.CancelFunc]

	waiters atomic.Int32 // the callers in Reach

	// caughtUp is closed once the cursor has reached headAtOpen.
	caughtUp   chan struct{}
	headAtOpen uint64
	// broken is set if the file has turned out to be damaged while in use.
	broken atomic.Bool

	mu       sync.Mutex
	cursor   uint64
	advanced chan struct{} // closed when the cursor moves
}

// Keys in the meta bucket.
var (
	// cursorKey holds the sequence and digest of the last message applied. A change
	// of layout takes a new key, which makes every older index rebuild.
	cursorKey = []byte("cursor-v6")
	// olderCursorKeys still say how far the journal had reached.
	olderCursorKeys = [][]byte{[]byte("cursor-v5")}
	// furthestKey holds the last record that the daemon knew to be stored, which may
	// be past the cursor.
	furthestKey = []byte("furthest")
	// restoredKey holds the time of the journal's last restore before the index was made.
	restoredKey = []byte("restored")
)

var buckets = [][]byte{
	metaBucket, idBucket, rootBucket, scopeBucket, owedBucket, cancellingBucket, unstampedBucket,
	grantBucket, redeemedBucket, memberBucket, batchBucket, laggingBucket, unfinishedBucket, othersBucket,
}

// A summary is what an index file says of the journal that it was made from.
type summary struct {
	cursor, furthest journal.Mark
	restored         time.Time
	olderLayout      bool
}

// Open opens or creates the index in a file, and holds the journal to what the
// file remembers of it. Call [Index.Follow] to feed it.
func Open(ctx context.Context, file string, j *journal.Journal, log *slog.Logger) (*Index, error) {
	note, err := j.Note(ctx)
	if err != nil {
		return nil, err
	}
	x := &Index{file: file, journal: j, log: log, advanced: make(chan struct{}), caughtUp: make(chan struct{})}
	unusable, err := x.resume(ctx, note.Restored)
	if err == nil && unusable != nil {
		if !errors.Is(unusable, os.ErrNotExist) {
			log.Warn("rebuilding the index from the journal", "reason", unusable)
		}
		err = x.create(note.Restored)
	}
	if err == nil && j.Loss().Err() == nil {
		x.headAtOpen, err = j.Head(ctx)
	}
	if err != nil {
		if x.db != nil {
			err = errors.Join(err, x.db.Close())
		}
		return nil, fmt.Errorf("open the index: %w", err)
	}
	if x.cursor >= x.headAtOpen {
		close(x.caughtUp)
	}
	return x, nil
}

// resume opens the file that exists, or says why it is unusable.
func (x *Index) resume(ctx context.Context, restored time.Time) (unusable, err error) {
	var s summary
	if x.db, s, unusable = openFile(x.file); unusable != nil {
		return unusable, nil
	}
	if restored.After(s.restored) {
		return errors.New("the journal has been restored"), nil
	}
	for _, mark := range []journal.Mark{s.furthest, s.cursor} {
		if err := x.journal.Expect(ctx, mark); err != nil {
			return nil, err
		}
	}
	// After a loss the file is the evidence of it, and stays as it is.
	if s.olderLayout && x.journal.Loss().Err() == nil {
		return errors.New("an earlier release made it"), nil
	}
	x.cursor = s.cursor.Seq
	return nil, nil
}

func readSummary(tx *bolt.Tx) (s summary, err error) {
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return s, errors.New("it is empty")
	}
	cursor := meta.Get(cursorKey)
	for i := 0; cursor == nil && i < len(olderCursorKeys); i++ {
		cursor = meta.Get(olderCursorKeys[i])
		s.olderLayout = true
	}
	if len(cursor) != len(cursorValue(0, nil)) {
		return s, errors.New("another release made it")
	}
	for _, name := range buckets {
		if !s.olderLayout && tx.Bucket(name) == nil {
			return s, fmt.Errorf("its table %s is missing", name)
		}
	}
	s.cursor = journal.Mark{Seq: binary.BigEndian.Uint64(cursor), Digest: digest.Digest(cursor[8:])}
	if s.furthest, err = load[journal.Mark](tx, furthestKey); err != nil {
		return s, err
	}
	s.restored, err = load[time.Time](tx, restoredKey)
	return s, err
}

func (x *Index) create(restored time.Time) (err error) {
	if x.db != nil {
		if err := x.db.Close(); err != nil {
			return err
		}
	}
	if err := Remove(x.file); err != nil {
		return err
	}
	if x.db, err = bolt.Open(x.file, 0o600, boltOptions); err != nil {
		return err
	}
	x.cursor = 0
	return x.db.Update(func(tx *bolt.Tx) error {
		for _, name := range buckets {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return errors.Join(
			tx.Bucket(metaBucket).Put(cursorKey, cursorValue(0, nil)),
			save(tx, restoredKey, restored),
			x.saveFurthest(tx),
		)
	})
}

func (x *Index) saveFurthest(tx *bolt.Tx) error { return save(tx, furthestKey, x.journal.Furthest()) }

func cursorValue(seq uint64, data []byte) []byte {
	sum := digest.Sum(data)
	return append(binary.BigEndian.AppendUint64(nil, seq), sum[:]...)
}

// CaughtUp is closed once the index holds all that was stored before it was opened.
func (x *Index) CaughtUp() <-chan struct{} { return x.caughtUp }

// IsCaughtUp reports whether that is so now.
func (x *Index) IsCaughtUp() bool {
	cursor, _ := x.position()
	return cursor >= x.headAtOpen
}

// Close closes the file, once Follow has returned.
func (x *Index) Close() error {
	if x.broken.Load() {
		return Remove(x.file) // bbolt may still hold the locks of the write that failed
	}
	if err := errors.Join(x.db.Update(x.saveFurthest), x.db.Close()); err != nil {
		return fmt.Errorf("close the index: %w", err)
	}
	return checksum.Write(x.file)
}
