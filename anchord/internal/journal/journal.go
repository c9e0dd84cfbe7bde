// Package journal keeps records in JetStream, one subject for each anchor.
// Every write is a compare-and-swap on that subject, which is what makes a
// repeated request, a redelivery or a second writer harmless.
package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Journal is the daemon's only source of truth.
type Journal struct {
	// Now is the clock that dates records and events. Nothing is ordered by it.
	Now func() time.Time

	js      jetstream.JetStream
	records jetstream.Stream
	cfg     config.NATS
}

// An Entry is a stored record.
type Entry struct {
	record.Stored
	Seq uint64
}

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

// Latest returns an anchor's last record.
func (j *Journal) Latest(ctx context.Context, k Key) (Entry, error) {
	msg, err := j.records.GetLastMsgForSubject(ctx, j.subject(k))
	if err != nil {
		return Entry{}, readError(err)
	}
	return j.decode(msg.Subject, msg.Data, msg.Sequence)
}

func readError(err error) error {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return ErrNotFound
	}
	return fmt.Errorf("read the journal: %w", err)
}

// decode returns the bytes and the sequence even with an error.
func (j *Journal) decode(subject string, data []byte, seq uint64) (Entry, error) {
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
		next, err := change(prev, j.Now().UTC())
		if err != nil || next == nil {
			return prev, err
		}
		next.Revision, next.Previous = prev.Revision+1, new(digest.Sum(prev.Bytes))
		w, err := j.begin(*next, prev.Seq)
		if err != nil {
			return prev, err
		}
		e, err := w.wait(ctx)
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
const pipeline = 128

// Create stores each record as its anchor's first, in order, and calls created
// for it. It returns each anchor's current entry, which for an anchor that
// already existed is not the record given.
func (j *Journal) Create(ctx context.Context, records []record.Record, created func(Entry)) ([]Entry, error) {
	entries := make([]Entry, 0, len(records))
	for chunk := range slices.Chunk(records, pipeline) {
		writes := make([]write, len(chunk))
		for i, r := range chunk {
			r.Revision = 1
			var err error
			if writes[i], err = j.begin(r, 0); err != nil {
				return nil, err
			}
		}
		for _, w := range writes {
			e, err := w.wait(ctx)
			if err == nil {
				created(e)
			} else if errors.Is(err, errConflict) {
				e, err = j.winner(ctx, KeyOf(w.entry.Record), 0)
			}
			if err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// A write is a record on its way to the server.
type write struct {
	entry Entry
	ack   jetstream.PubAckFuture
}

func (j *Journal) begin(r record.Record, after uint64) (write, error) {
	r.Version = record.Version
	data, err := r.Marshal()
	if err != nil {
		return write{}, err
	}
	return j.send(record.Stored{Record: r, Bytes: data}, jetstream.ExpectedLastSubjSeqHeader, after)
}

// send writes on the condition that the header's sequence is still after.
func (j *Journal) send(r record.Stored, condition string, after uint64) (write, error) {
	ack, err := j.js.PublishMsgAsync(&nats.Msg{Subject: j.subject(KeyOf(r.Record)), Data: r.Bytes, Header: nats.Header{
		names.StateHeader: {string(r.State)},
		condition:         {strconv.FormatUint(after, 10)},
	}})
	if err != nil {
		return write{}, fmt.Errorf("write the journal: %w", err)
	}
	return write{Entry{Stored: r}, ack}, nil
}

// A cluster answers with the second code while the rival write is in flight.
var conflictCodes = []jetstream.ErrorCode{jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant}

func (w write) wait(ctx context.Context) (Entry, error) {
	var err error
	select {
	case ack := <-w.ack.Ok():
		w.entry.Seq = ack.Sequence
		return w.entry, nil
	case err = <-w.ack.Err():
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if slices.Contains(conflictCodes, codeOf(err)) {
		return Entry{}, errConflict
	}
	return Entry{}, fmt.Errorf("write the journal: %w", err)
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
