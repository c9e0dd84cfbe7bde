package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/anchord/internal/lists"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// derived returns the record of a compact batch's member that has none of its own.
func (j *Journal) derived(ctx context.Context, k Key) (Entry, error) {
	if j.guard.memory == nil || !j.HasCompactBatches() {
		return Entry{}, ErrNotFound
	}
	batchID, leaf, err := j.guard.memory.Leaf(ctx, k.ID)
	if err != nil {
		return Entry{}, err
	}
	batch, err := j.batch(ctx, batchID)
	if errors.Is(err, ErrNotFound) {
		err = j.missing()
	}
	if err != nil {
		return Entry{}, err
	}
	members, err := j.Members(ctx, batch.Record)
	if err != nil {
		return Entry{}, err
	}
	r, err := members.Derive(batch.Stored, leaf)
	if err == nil && KeyOf(r.Record) != k {
		return Entry{}, ErrNotFound
	}
	return Entry{Stored: r}, err
}

// ErrBadList is wrapped by the error for a list that the journal lacks, or that does
// not fit its batch.
var ErrBadList = errors.New("it cannot be used")

// Members returns the members of a compact batch.
func (j *Journal) Members(ctx context.Context, batch record.Record) (*record.Members, error) {
	return j.lists.Get(batch, func() (*record.Members, error) {
		var readErr error
		members, err := record.OpenMembers(batch, func(id anchor.ID) ([]byte, error) {
			piece, err := j.stored(ctx, Key{record.PieceSource, id})
			if !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrForeign) {
				readErr = err
			}
			return piece.Piece, err
		})
		if err != nil && readErr == nil {
			j.guard.scanDue.Notify()
			// Not wrapped, or a piece that is not found would pass for a member that is not.
			return nil, fmt.Errorf("%s: %w", err.Error(), ErrBadList)
		}
		return members, err
	})
}

// StoreLists stores the pieces of a compact batch's lists, and returns what its
// record is to say of them. Until that record is stored, they state nothing.
func (j *Journal) StoreLists(ctx context.Context, members *record.Members) (*record.List, error) {
	now, size := j.Now().UTC(), j.pieceBytes()
	claims := record.Pack(members.Claims, size, now)
	private := record.Pack(members.Private, size, now)
	if _, err := j.Create(ctx, slices.Concat(claims, private), func(Entry) {}); err != nil {
		return nil, err
	}
	list := &record.List{Claims: lists.IDs(claims), Private: lists.IDs(private)}
	j.lists.Put(*list, members)
	return list, nil
}

// pieceBytes leaves room for base64, the rest of the record, and the server's own
// wrapping when it returns a message, which is base64 again.
func (j *Journal) pieceBytes() int {
	const largest, overhead = 512 << 10, 2 << 10
	return int(max(min(j.js.Conn().MaxPayload()/2-overhead, largest), overhead))
}

// compactMarker is a subject that nothing is sent to. A daemon that knows nothing of
// compact batches refuses a journal that has it, before it can anchor a member again.
func (j *Journal) compactMarker() string { return j.cfg.Prefix.Under("needs-a-newer-anchord") }

// HasCompactBatches reports whether the journal may hold one.
func (j *Journal) HasCompactBatches() bool { return j.compact.Load() }

// AllowCompactBatches marks the journal for good. It must come before the first.
func (j *Journal) AllowCompactBatches(ctx context.Context) error {
	stream, err := j.lookUp(ctx)
	if err != nil {
		return err
	}
	cfg := stream.CachedInfo().Config
	if !slices.Contains(cfg.Subjects, j.compactMarker()) {
		cfg.Subjects = append(cfg.Subjects, j.compactMarker())
		if _, err := j.js.UpdateStream(ctx, cfg); err != nil {
			return fmt.Errorf("mark stream %s as holding compact batches, which this user must be allowed to do: %w", cfg.Name, advise(err))
		}
	}
	j.compact.Store(true)
	return nil
}

// restoreCompactMarker is for a stream that was made again over its old records, as after
// damage to its settings. Without the marker, no member of a compact batch would be found.
func (j *Journal) restoreCompactMarker(ctx context.Context) error {
	if j.HasCompactBatches() || j.records.CachedInfo().State.Msgs == 0 {
		return nil
	}
	asking, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if _, err := j.records.GetLastMsgForSubject(asking, j.cfg.Prefix.Journal(string(record.PieceSource), "*")); err != nil {
		return nil // it has no list, or has damage that the scan will name
	}
	return j.AllowCompactBatches(ctx)
}
