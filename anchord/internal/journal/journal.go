// Package journal keeps records in JetStream, one subject for each anchor.
// Every write is a compare-and-swap on that subject, which is what makes a
// repeated request, a redelivery or a second writer harmless.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lists"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/parallel"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Journal is the daemon's only source of truth.
type Journal struct {
	// Now is the clock that dates records and events. Nothing is ordered by it.
	Now func() time.Time
	// Pressure is for those who write members of batches.
	Pressure Pressure

	js      jetstream.JetStream
	records jetstream.Stream
	cfg     config.NATS
	writer  committer
	recent  recent
	lists   *lists.Cache
	// compact is set if the journal may hold compact batches, and keepsClaims if the
	// lists of other batches are kept.
	compact, keepsClaims atomic.Bool

	// Every execution of a service asks for these, and many ask at once.
	heads   sharedReads[struct{}, uint64]
	batches sharedReads[anchor.ID, Entry]

	guard   *guard
	contact contact
}

// An Entry is a record, with its sequence in the journal.
type Entry struct {
	record.Stored
	// Seq is zero for a derived record. A write that follows one is therefore
	// conditional on the anchor's having no stored record.
	Seq uint64
}

// Derived reports whether the record was derived from a compact batch's.
func (e Entry) Derived() bool { return e.Seq == 0 && e.Batch != nil }

// A Key names an anchor's subject.
type Key struct {
	Source anchor.Source
	ID     anchor.ID
}

// KeyOf returns the key under which a record is filed.
func KeyOf(r record.Record) Key { return Key{r.Source, r.AnchorID} }

func (j *Journal) subject(k Key) string { return j.cfg.Prefix.Journal(string(k.Source), k.ID.String()) }

var (
	// ErrNotFound means that the journal has no such record.
	ErrNotFound = errors.New("no such record")
	// ErrForeign is wrapped by the error for a message that is not a record.
	ErrForeign = errors.New("cannot be used")

	errConflict = errors.New("another record was stored first")
)

// Latest returns an anchor's last record, whether that is stored or derived. It is
// the one reader behind every look-up.
func (j *Journal) Latest(ctx context.Context, k Key) (Entry, error) {
	e, err := j.stored(ctx, k)
	if errors.Is(err, ErrNotFound) {
		return j.derived(ctx, k)
	}
	return e, err
}

func (j *Journal) stored(ctx context.Context, k Key) (Entry, error) {
	asking, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	msg, err := j.records.GetLastMsgForSubject(asking, j.subject(k))
	return j.read(ctx, msg, err)
}

// First returns an anchor's first stored record.
func (j *Journal) First(ctx context.Context, k Key) (Entry, error) {
	asking, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	msg, err := j.records.GetMsg(asking, 1, jetstream.WithGetMsgSubject(j.subject(k)))
	return j.read(ctx, msg, err)
}

// read takes the server's answer, unless it is that of a journal that has lost records.
func (j *Journal) read(ctx context.Context, msg *jetstream.RawStreamMsg, err error) (Entry, error) {
	if err == nil || errors.Is(err, jetstream.ErrMsgNotFound) {
		err = cmp.Or(j.intact(ctx), err)
	}
	if err != nil {
		return Entry{}, readError(err)
	}
	return j.decode(msg.Subject, msg.Data, msg.Sequence)
}

// Carrier returns the latest record of a member's batch, and any other record as it is.
func (j *Journal) Carrier(ctx context.Context, e Entry) (Entry, error) {
	if e.Batch == nil {
		return e, nil
	}
	return j.batch(ctx, e.Batch.AnchorID)
}

func (j *Journal) batch(ctx context.Context, id anchor.ID) (Entry, error) {
	return j.batches.do(ctx, id, func(ctx context.Context) (Entry, error) { return j.stored(ctx, Key{record.BatchSource, id}) })
}

// Attached returns a member's record with its batch's event and evidence of time.
func (j *Journal) Attached(ctx context.Context, e Entry) (Entry, error) {
	carrier, err := j.Carrier(ctx, e)
	e.Event, e.Timestamp = carrier.Event, carrier.Timestamp
	e.OTS = carrier.OTS
	return e, err
}

func readError(err error) error {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return ErrNotFound
	}
	if _, lost := errors.AsType[integrity.LossError](err); lost {
		return err
	}
	return fmt.Errorf("read the journal: %w", err)
}

// decode returns the bytes and the sequence even with an error.
func (j *Journal) decode(subject string, data []byte, seq uint64) (Entry, error) {
	if r, ours := j.recent.take(subject, data); ours {
		return Entry{r, seq}, nil
	}
	r, err := wire.Record(j.cfg.Prefix, subject, data)
	if err != nil {
		err = fmt.Errorf("journal message %d %w: %w", seq, ErrForeign, err)
	}
	return Entry{r, seq}, err
}

// A Change returns the record that is to follow prev, or nil if none is.
type Change func(prev Entry, now time.Time) (*record.Record, error)

// Update applies a change to an anchor, starting from an entry that may be out
// of date. Whenever another record comes first, the change is asked again. It
// returns the latest entry. After an error the record may or may not be stored.
func (j *Journal) Update(ctx context.Context, prev Entry, change Change) (Entry, error) {
	for {
		w, err := j.successor(prev, change)
		if err != nil || w == nil {
			return prev, err
		}
		await, err := j.commit(ctx, w)
		if err != nil {
			return prev, err
		}
		e, err := await(w)
		if err == nil {
			return e, nil
		} else if errors.Is(err, errConflict) {
			e, err = j.winner(ctx, KeyOf(prev.Record), prev.Seq)
		}
		if err != nil {
			return prev, err
		}
		prev = e
	}
}

// successor returns nil if no record is to follow.
func (j *Journal) successor(prev Entry, change Change) (*write, error) {
	next, err := change(prev, j.Now().UTC())
	if err != nil || next == nil {
		return nil, err
	}
	next.Revision, next.Previous = prev.Revision+1, new(digest.Sum(prev.Bytes))
	return j.prepare(*next, prev.Seq)
}

// UpdateAll is [Journal.Update] for many anchors, whose records are committed
// together. The change may be called concurrently.
func (j *Journal) UpdateAll(ctx context.Context, entries []Entry, change Change) error {
	for entries := range slices.Chunk(entries, pipeline) {
		writes := make([]*write, len(entries))
		err := parallel.For(len(entries), func(i int) (err error) {
			writes[i], err = j.successor(entries[i], change)
			return err
		})
		if err != nil {
			return err
		}
		writes = slices.DeleteFunc(writes, func(w *write) bool { return w == nil })
		await, err := j.commit(ctx, writes...)
		if err != nil {
			return err
		}
		for _, w := range writes {
			if _, err = await(w); errors.Is(err, errConflict) {
				var e Entry
				if e, err = j.Latest(ctx, KeyOf(w.entry.Record)); err == nil {
					_, err = j.Update(ctx, e, change)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// winner returns the record that came first. A cluster reports the conflict
// while that one is still in flight, so it may take a moment to show.
func (j *Journal) winner(ctx context.Context, k Key, after uint64) (Entry, error) {
	for pause := time.Millisecond; pause < time.Second; pause *= 2 {
		if e, err := j.Latest(ctx, k); e.Seq > after || err != nil && !errors.Is(err, ErrNotFound) {
			return e, err
		}
		time.Sleep(pause)
	}
	return Entry{}, errors.New("write the journal: another write to this anchor is still in flight")
}

// pipeline bounds one caller's writes in flight.
const pipeline = 2 * maxGroup

// Create stores each record as its anchor's first, in order, and calls created
// for it. It returns each anchor's current entry, which for an anchor that
// already existed is not the record given.
func (j *Journal) Create(ctx context.Context, records []record.Record, created func(Entry)) ([]Entry, error) {
	if err := j.AwaitSafeToWrite(ctx); err != nil {
		return nil, err
	}
	entries := make([]Entry, len(records))
	for from := 0; from < len(records); from += pipeline {
		to := min(from+pipeline, len(records))
		if err := j.createChunk(ctx, records[from:to], entries[from:to], created); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// createChunk fills entries.
func (j *Journal) createChunk(ctx context.Context, records []record.Record, entries []Entry, created func(Entry)) error {
	writes := make([]*write, len(records)) // nil for an anchor that is known to exist
	err := parallel.For(len(records), func(i int) (err error) {
		r := records[i]
		// Intake has just asked about each member of a batch.
		if r.Batch == nil && j.remembers(r.AnchorID) {
			entries[i], err = j.Known(ctx, KeyOf(r))
			return err
		}
		r.Revision = 1
		writes[i], err = j.prepare(r, 0)
		return err
	})
	if err != nil {
		return err
	}
	await, err := j.commit(ctx, slices.DeleteFunc(slices.Clone(writes), func(w *write) bool { return w == nil })...)
	if err != nil {
		return err
	}
	for i, w := range writes {
		if w == nil {
			continue
		}
		entries[i], err = await(w)
		if err == nil {
			created(entries[i])
		} else if errors.Is(err, errConflict) {
			entries[i], err = j.winner(ctx, KeyOf(w.entry.Record), 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prepare returns a write on the condition that the anchor's last sequence is still after.
func (j *Journal) prepare(r record.Record, after uint64) (*write, error) {
	r.Version = r.FormatVersion()
	data, err := r.Marshal()
	w := j.conditional(record.Stored{Record: r, Bytes: data}, jetstream.ExpectedLastSubjSeqHeader, after)
	j.recent.add(w)
	return w, err
}

func (j *Journal) conditional(r record.Stored, condition string, after uint64) *write {
	return &write{entry: Entry{Stored: r}, done: make(chan struct{}), msg: &nats.Msg{Subject: j.subject(KeyOf(r.Record)), Data: r.Bytes, Header: nats.Header{
		names.StateHeader: {string(r.State)},
		condition:         {strconv.FormatUint(after, 10)},
	}}}
}

// KeepDeadLetter stores a rejected request's bytes, and returns their subject.
func (j *Journal) KeepDeadLetter(ctx context.Context, k Key, request []byte) (subject string, err error) {
	subject = j.cfg.Prefix.DeadLetter(string(k.Source), k.ID.String())
	// With no headers, whatever the server took as a request fits here too.
	if _, err := j.js.Publish(ctx, subject, request); err != nil {
		return "", fmt.Errorf("keep a rejected request: %w", err)
	}
	return subject, nil
}
