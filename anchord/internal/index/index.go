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
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/checksum"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// An Index follows one journal.
type Index struct {
	db      *bolt.DB
	keys    *keyStore
	file    string
	journal *journal.Journal
	log     *slog.Logger

	// restart ends the present read of the journal, so that another begins.
	restart atomic.Pointer[context.CancelFunc]

	waiters atomic.Int32 // the callers in Reach

	// caughtUp is closed once the cursor has reached headAtOpen.
	caughtUp   chan struct{}
	headAtOpen uint64
	// broken ends, with the cause, if a file turns out to be damaged while in use.
	broken     context.Context
	markBroken context.CancelCauseFunc
	// committedAnchors is the key store's count, without a commit that is under way.
	committedAnchors atomic.Uint64
	expected         atomic.Pointer[expectedBatch]
	// listsRead spares a compact batch's later records the reading of its list, until
	// its first is committed.
	listsRead *lru.Cache[anchor.ID, bool]
	seen      seenNames

	mu       sync.Mutex
	cursor   uint64
	advanced chan struct{} // closed when the cursor moves
}

// Keys in the meta bucket.
var (
	// cursorKey holds the sequence and digest of the last message applied. A change
	// of layout takes a new key, which makes every older index rebuild.
	cursorKey = []byte("cursor-v9")
	// olderCursorKeys still say how far the journal had reached.
	olderCursorKeys = [][]byte{[]byte("cursor-v5"), []byte("cursor-v6"), []byte("cursor-v7"), []byte("cursor-v8")}
	// furthestKey holds the last record that the daemon knew to be stored, which may
	// be past the cursor.
	furthestKey = []byte("furthest")
	// anchorsKey holds how many anchors have keys, up to the cursor.
	anchorsKey = []byte("anchors")
	// firstKey holds the digest of the journal's first message, which tells it from another.
	firstKey = []byte("first")
	// restoredKey holds the time of the journal's last restore before the index was made.
	restoredKey = []byte("restored")
)

var buckets = [][]byte{
	metaBucket, eventBucket, compactBucket, uncountedBucket, detachedBucket, owedBucket, cancellingBucket, unstampedBucket,
	grantBucket, redeemedBucket, memberBucket, batchBucket, laggingBucket, unfinishedBucket, othersBucket,
	incompleteBucket, minuteBucket, stuckBucket,
	scopeRedeemedBucket, executionBucket, scopeExecutionBucket, anchorExecutionBucket,
	filterBucket, reviewBucket, contestedBucket, strandedBucket,
}

// A summary is what an index file says of the journal that it was made from.
type summary struct {
	cursor, furthest journal.Mark
	first            *digest.Digest
	restored         time.Time
	anchors          uint64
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
	x.broken, x.markBroken = context.WithCancelCause(context.Background())
	x.listsRead, _ = lru.New[anchor.ID, bool](maxWaiting) // only a size below one fails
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
		return nil, fmt.Errorf("open the index: %w", errors.Join(err, x.abandon()))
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
	if err := x.checkIdentity(ctx, s.first); err != nil {
		return nil, err
	}
	if err := checkRoom(keysDir(x.file), s.anchors); err != nil {
		return nil, err
	}
	// A new index is given the furthest record, so it still shows any loss.
	if s.olderLayout {
		return errors.New("an earlier release made it"), nil
	}
	x.cursor = s.cursor.Seq
	return x.resumeKeys(s.anchors), nil
}

// ErrOtherJournal is wrapped by the error for an index that was made from another
// journal. What it remembers says nothing of this one, which other daemons may be using.
var ErrOtherJournal = errors.New("it was made from another journal")

func (x *Index) checkIdentity(ctx context.Context, first *digest.Digest) error {
	if first == nil {
		return nil
	}
	data, err := x.journal.BytesAt(ctx, 1)
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return nil // which is a loss, and is found as one
	case err != nil || digest.Sum(data) == *first:
		return err
	}
	return fmt.Errorf("%w; if you meant to change journals, remove %s, and otherwise check nats.url, or run `anchord recover` with your latest back-up", ErrOtherJournal, x.file)
}

func (x *Index) resumeKeys(anchors uint64) (unusable error) {
	var err error
	if x.keys, err = openKeyStore(keysDir(x.file)); err != nil {
		return fmt.Errorf("%s: %s", keysDir(x.file), err.Error()) // not wrapped: a missing folder is worth a warning
	}
	x.keys.anchors.Store(anchors)
	x.committedAnchors.Store(anchors)
	if cursor, err := x.keys.cursor(); err != nil || cursor < x.cursor {
		return cmp.Or(err, fmt.Errorf("%s lacks keys", keysDir(x.file)))
	}
	return nil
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
	if s.first, err = load[*digest.Digest](tx, firstKey); err != nil {
		return s, err
	}
	if s.anchors, err = load[uint64](tx, anchorsKey); err != nil {
		return s, err
	}
	s.restored, err = load[time.Time](tx, restoredKey)
	return s, err
}

func (x *Index) create(restored time.Time) (err error) {
	if err := checkRoom(keysDir(x.file), 0); err != nil {
		return err
	}
	_ = x.abandon() // a damaged store may not close cleanly, and is removed anyway
	if err := Remove(x.file); err != nil {
		return err
	}
	if x.keys, err = openKeyStore(keysDir(x.file)); err != nil {
		return err
	}
	if x.db, err = bolt.Open(x.file, 0o600, boltOptions); err != nil {
		return err
	}
	x.cursor = 0
	x.committedAnchors.Store(0)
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

// noteDamage ends [Index.Follow] if the error shows that the index is damaged.
func (x *Index) noteDamage(err error) {
	if errors.Is(err, errDamaged) {
		x.markBroken(err)
	}
}

// Close closes the files, once Follow has returned.
func (x *Index) Close() error {
	if x.broken.Err() != nil {
		return Remove(x.file) // a store may still hold the locks of the write that failed
	}
	if err := errors.Join(x.db.Update(x.saveFurthest), x.db.Close(), x.keys.close()); err != nil {
		return fmt.Errorf("close the index: %w", err)
	}
	return checksum.Write(x.file)
}

// abandon closes whatever is open, with no checksum.
func (x *Index) abandon() (err error) {
	if x.db != nil {
		err = x.db.Close()
	}
	if x.keys != nil {
		err = errors.Join(err, x.keys.db.Close())
	}
	x.db, x.keys = nil, nil
	return err
}
