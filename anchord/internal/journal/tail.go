package journal

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
)

// readTimeout bounds each question to the server, whatever the caller's deadline. One
// that went to a leader as it died is never answered.
const readTimeout = 5 * time.Second

// lookUp returns the stream as it is now. Stream.Info would race with other users
// of j.records.
func (j *Journal) lookUp(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	stream, err := j.js.Stream(ctx, string(j.cfg.JournalStream))
	if err != nil {
		return nil, readError(err)
	}
	return stream, nil
}

// Head returns the sequence of the journal's last message.
func (j *Journal) Head(ctx context.Context) (uint64, error) {
	head, err := j.heads.do(ctx, struct{}{}, func(ctx context.Context) (uint64, error) {
		stream, err := j.lookUp(ctx)
		if err != nil {
			return 0, err
		}
		return stream.CachedInfo().State.LastSeq, nil
	})
	if err != nil {
		return 0, err
	}
	return head, j.intact(ctx)
}

// BytesAt returns the message that has the given sequence.
func (j *Journal) BytesAt(ctx context.Context, seq uint64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	msg, err := j.records.GetMsg(ctx, seq)
	if err != nil {
		return nil, readError(err)
	}
	return msg.Data, nil
}

// At returns the record that is known to have been stored with the given sequence.
func (j *Journal) At(ctx context.Context, seq uint64) (Entry, error) {
	asking, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	msg, err := j.records.GetMsg(asking, seq)
	e, err := j.read(ctx, msg, err)
	if errors.Is(err, ErrNotFound) {
		err = j.missing()
	}
	return e, err
}

// Tail calls visit for each message after the given sequence, in order, until
// ctx ends or visit fails. It never passes over one. A message that is no record
// comes with an error, and only its bytes and sequence.
func (j *Journal) Tail(ctx context.Context, after uint64, visit func(Entry, error) error) error {
	return pull.Ordered(ctx, j.records, pull.Part{After: after}, func(msg jetstream.Msg, seq uint64) error {
		if err := j.intact(ctx); err != nil {
			return err
		}
		if seq != after+1 {
			return j.missing()
		}
		after = seq
		e, err := j.decode(msg.Subject(), msg.Data(), seq)
		j.guard.advance(e)
		return visit(e, err)
	})
}

// Reread is [Journal.At] for a caller that holds an entry which is often the one wanted.
func (j *Journal) Reread(ctx context.Context, held Entry, seq uint64) (Entry, error) {
	if held.Seq == seq {
		return held, nil
	}
	return j.At(ctx, seq)
}
