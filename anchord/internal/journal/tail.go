package journal

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
)

// Head returns the sequence of the journal's last message.
func (j *Journal) Head(ctx context.Context) (uint64, error) {
	// Stream.Info would race with other users of j.records.
	s, err := j.js.Stream(ctx, string(j.cfg.JournalStream))
	if err != nil {
		return 0, readError(err)
	}
	return s.CachedInfo().State.LastSeq, nil
}

// BytesAt returns the message that has the given sequence.
func (j *Journal) BytesAt(ctx context.Context, seq uint64) ([]byte, error) {
	msg, err := j.records.GetMsg(ctx, seq)
	if err != nil {
		return nil, readError(err)
	}
	return msg.Data, nil
}

// At returns the record that has the given sequence.
func (j *Journal) At(ctx context.Context, seq uint64) (Entry, error) {
	msg, err := j.records.GetMsg(ctx, seq)
	if err != nil {
		return Entry{}, readError(err)
	}
	return j.decode(msg.Subject, msg.Data, seq)
}

// Tail calls visit for each message after the given sequence, in order, until
// ctx ends or visit fails. A message that is no record comes with an error, and
// only its bytes and sequence.
func (j *Journal) Tail(ctx context.Context, after uint64, visit func(Entry, error) error) error {
	return pull.Ordered(ctx, j.records, after, func(msg jetstream.Msg, seq uint64) error {
		return visit(j.decode(msg.Subject(), msg.Data(), seq))
	})
}
