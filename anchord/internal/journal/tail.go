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

// Tail calls visit for each message after the given sequence, in order, until
// ctx ends or visit fails. A message that is no record comes with an error, and
// only its bytes and sequence.
func (j *Journal) Tail(ctx context.Context, after uint64, visit func(Entry, error) error) error {
	consumer, err := j.records.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
	})
	if err != nil {
		return readError(err)
	}
	messages, err := consumer.Messages(jetstream.PullHeartbeat(pull.AckWait))
	if err != nil {
		return readError(err)
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for {
		msg, err := messages.Next()
		if err != nil {
			return readError(err)
		}
		meta, err := msg.Metadata()
		if err != nil {
			return readError(err)
		}
		if err := visit(j.decode(msg.Subject(), msg.Data(), meta.Sequence.Stream)); err != nil {
			return err
		}
	}
}
