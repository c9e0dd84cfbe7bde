package journal

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A compare-and-swap is only as good as the records that it is compared with. On a
// journal that has lost some, a repeat would get a second event, and a token could
// be redeemed again. So once a loss is known, every read and write fails with it.

// A Mark is a record that the journal is known to have held.
type Mark struct {
	Seq    uint64        `json:"seq"`
	Digest digest.Digest `json:"digest"`
}

// A Memory knows which anchors the journal has held, even if it has lost them.
type Memory interface {
	Has(anchor.ID) bool
	// Leaf returns the place of a compact batch's member, or else ErrNotFound.
	Leaf(context.Context, anchor.ID) (batch anchor.ID, leaf int, err error)
	// CaughtUp is closed once Has knows all that were stored before this run.
	CaughtUp() <-chan struct{}
}

// A guard is what this daemon knows of whether the journal is whole.
type guard struct {
	// memory is set before any record is created, or not at all.
	memory Memory
	// damaged is closed when a loss is first known, and scanned when the first scan ends.
	damaged, scanned chan struct{}
	// scanDue is notified of anything that only a scan can explain.
	scanDue *pause.Signal

	mu sync.Mutex
	// furthest is the last record that this daemon has written or read. Its digest is
	// taken only when it is needed.
	furthest     Mark
	furthestData *[]byte
	// reconnects is how many the connection had made when furthest was last verified.
	reconnects  uint64
	loss        integrity.Loss
	lossFoundAt time.Time
	scannedAt   time.Time
}

func newGuard() *guard {
	return &guard{damaged: make(chan struct{}), scanned: make(chan struct{}), scanDue: pause.NewSignal()}
}

// SetMemory lets Create refuse an anchor whose records are lost before a scan has
// found that.
func (j *Journal) SetMemory(m Memory) { j.guard.memory = m }

// Loss returns what is known to be lost.
func (j *Journal) Loss() integrity.Loss {
	j.guard.mu.Lock()
	defer j.guard.mu.Unlock()
	return j.guard.loss
}

// LossFoundAt returns when this run first knew of a loss, or the zero time.
func (j *Journal) LossFoundAt() time.Time {
	j.guard.mu.Lock()
	defer j.guard.mu.Unlock()
	return j.guard.lossFoundAt
}

// Damaged is closed once a loss is known. That lasts until a recovery.
func (j *Journal) Damaged() <-chan struct{} { return j.guard.damaged }

// Scanned is closed once every record has been read back in this run.
func (j *Journal) Scanned() <-chan struct{} { return j.guard.scanned }

// ScannedAt returns when the latest whole read-back began, or the zero time.
func (j *Journal) ScannedAt() time.Time {
	j.guard.mu.Lock()
	defer j.guard.mu.Unlock()
	return j.guard.scannedAt
}

func (g *guard) noteScan(began time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.scannedAt = began
}

func (g *guard) declare(loss integrity.Loss) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.loss.Err() == nil && loss.Err() != nil {
		g.lossFoundAt = time.Now().UTC()
		close(g.damaged)
	}
	g.loss = g.loss.With(loss)
}

// Furthest returns the last record that the journal is known to have held.
func (j *Journal) Furthest() Mark {
	g := j.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.furthestData != nil {
		g.furthest.Digest = digest.Sum(*g.furthestData)
		g.furthestData = nil
	}
	return g.furthest
}

func (g *guard) furthestSeq() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.furthest.Seq
}

func (g *guard) advance(e Entry) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if e.Seq > g.furthest.Seq {
		g.furthest.Seq = e.Seq
		g.furthestData = new(e.Bytes)
	}
}

// Expect holds the journal to a mark from an earlier run. A record that is gone is
// no error here: it becomes the journal's loss.
func (j *Journal) Expect(ctx context.Context, mark Mark) error {
	g := j.guard
	g.mu.Lock()
	if mark.Seq > g.furthest.Seq {
		g.furthest = mark
		g.furthestData = nil
	}
	g.mu.Unlock()
	return j.verify(ctx, mark)
}

// intact returns the loss, if there is one. After a reconnection it first asks
// the server, which may have come back with an earlier copy of its store.
func (j *Journal) intact(ctx context.Context) error {
	g := j.guard
	reconnects := j.js.Conn().Stats().Reconnects
	g.mu.Lock()
	loss, verified := g.loss, g.reconnects == reconnects
	g.mu.Unlock()
	if verified || loss.Err() != nil {
		return loss.Err()
	}
	if err := j.verify(ctx, j.Furthest()); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reconnects = reconnects
	return g.loss.Err()
}

// settleTime is how long a cluster's new leader may take to apply what it has.
const settleTime = 10 * time.Second

func (j *Journal) replicated() bool { return j.records.CachedInfo().Config.Replicas > 1 }

// verify declares a loss if the journal no longer holds the mark. Its error means
// that this could not be found out.
func (j *Journal) verify(ctx context.Context, mark Mark) error {
	for began := time.Now(); ; {
		loss, err := j.lossUpTo(ctx, mark)
		if err != nil || loss.Err() == nil {
			return err
		}
		if !j.replicated() || time.Since(began) > settleTime {
			j.guard.declare(loss)
			return nil
		}
		if !pause.For(ctx, 200*time.Millisecond) {
			return readError(context.Cause(ctx))
		}
	}
}

func (j *Journal) lossUpTo(ctx context.Context, mark Mark) (integrity.Loss, error) {
	if mark.Seq == 0 {
		return integrity.Loss{}, nil
	}
	data, err := j.BytesAt(ctx, mark.Seq)
	switch {
	case err == nil && digest.Sum(data) == mark.Digest:
		return integrity.Loss{}, nil
	case err == nil:
		loss := integrity.LossOf(mark.Seq, mark.Seq)
		loss.Overwritten = true
		return loss, nil
	case !errors.Is(err, ErrNotFound):
		return integrity.Loss{}, err
	}
	stream, err := j.lookUp(ctx)
	if err != nil {
		return integrity.Loss{}, err
	}
	return integrity.LossOf(min(mark.Seq, stream.CachedInfo().State.LastSeq+1), mark.Seq), nil
}

// commit sends writes, and returns what waits for each of them.
func (j *Journal) commit(ctx context.Context, writes ...*write) (await func(*write) (Entry, error), err error) {
	if err := j.AwaitSafeToWrite(ctx); err != nil {
		return nil, err
	}
	if err := j.intact(ctx); err != nil {
		return nil, err
	}
	before := j.guard.furthestSeq()
	j.writer.commit(writes...)
	return func(w *write) (Entry, error) {
		e, err := w.wait(ctx)
		if err != nil {
			return e, err
		}
		// A number that is given out twice shows a loss, even with no reconnection.
		// Such a write must not pass for stored, since its condition meant nothing.
		if e.Seq <= before {
			j.guard.declare(integrity.LossOf(e.Seq, before))
		}
		if err := j.intact(ctx); err != nil {
			return Entry{}, err
		}
		j.guard.advance(e)
		return e, nil
	}, nil
}

// errMissing is the error for a record that should be there, until a scan has
// said what is lost.
var errMissing = errors.New("a record that was stored cannot be read; the journal is being checked for damage")

// ScanSoon has every record read back, without waiting for the next day.
func (j *Journal) ScanSoon() { j.guard.scanDue.Notify() }

func (j *Journal) missing() error {
	j.ScanSoon()
	return errMissing
}

// AwaitSafeToWrite returns once no lost record can go unnoticed by a write: either every
// record has been read back, or the memory knows every anchor.
func (j *Journal) AwaitSafeToWrite(ctx context.Context) error {
	g := j.guard
	if g.memory == nil {
		return nil
	}
	scanned := g.scanned
	if j.HasCompactBatches() {
		scanned = nil // their members have no record for a compare-and-swap to meet
	}
	select {
	case <-g.memory.CaughtUp():
	case <-scanned:
	case <-g.damaged:
	case <-ctx.Done():
		return errors.New("nothing is written until the journal has been read through once, since its index is being rebuilt")
	}
	return j.Loss().Err()
}

func (j *Journal) remembers(id anchor.ID) bool {
	return j.guard.memory != nil && j.guard.memory.Has(id)
}

// Known is [Journal.Latest] for an anchor that is known to have been stored, so
// that "not found" would be a false answer.
func (j *Journal) Known(ctx context.Context, k Key) (Entry, error) {
	e, err := j.Latest(ctx, k)
	if errors.Is(err, ErrNotFound) {
		err = j.missing()
	}
	return e, err
}
