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

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Journal is the daemon's only source of truth.
type Journal struct {
	js      jetstream.JetStream
	records jetstream.Stream
	cfg     config.NATS
}

// An Entry is a stored record.
type Entry struct {
	record.Record
	Bytes []byte
	Seq   uint64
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
	// ErrConflict means that another record was stored first.
	ErrConflict = errors.New("another record was stored first")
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
	r, err := record.Parse(data)
	if err == nil && j.subject(KeyOf(r)) != subject {
		err = errors.New("the record is filed under another anchor's subject")
	}
	if err != nil {
		return Entry{Bytes: data, Seq: seq}, fmt.Errorf("journal message %d: %w", seq, err)
	}
	return Entry{Record: r, Bytes: data, Seq: seq}, nil
}

// Append stores next as the successor of prev, or returns ErrConflict. After
// any other error the record may or may not have been stored.
func (j *Journal) Append(ctx context.Context, prev Entry, next record.Record) (Entry, error) {
	next.Revision, next.Previous = prev.Revision+1, new(digest.Sum(prev.Bytes))
	w, err := j.begin(next, prev.Seq)
	if err != nil {
		return Entry{}, err
	}
	return w.wait(ctx)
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
			} else if errors.Is(err, ErrConflict) {
				e, err = j.Latest(ctx, KeyOf(w.entry.Record))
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
	ack, err := j.js.PublishMsgAsync(&nats.Msg{Subject: j.subject(KeyOf(r)), Data: data, Header: nats.Header{
		names.StateHeader:                   {string(r.State)},
		jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(after, 10)},
	}})
	if err != nil {
		return write{}, fmt.Errorf("write the journal: %w", err)
	}
	return write{Entry{Record: r, Bytes: data}, ack}, nil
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
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && slices.Contains(conflictCodes, api.ErrorCode) {
		return Entry{}, ErrConflict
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
