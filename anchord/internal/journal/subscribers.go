package journal

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Subscribers returns the journal's durable consumers. The daemon's own readers are
// not durable.
func (j *Journal) Subscribers(ctx context.Context) (durable []*jetstream.ConsumerInfo, err error) {
	list := j.records.ListConsumers(ctx)
	for info := range list.Info() {
		if info.Config.Durable != "" {
			durable = append(durable, info)
		}
	}
	return durable, list.Err()
}

// Stream returns the journal's name in JetStream.
func (j *Journal) Stream() string { return string(j.cfg.JournalStream) }

// StoredAfter returns when the first message after a sequence was stored, of those
// that have a subject. It returns the zero time if there is none.
func (j *Journal) StoredAfter(ctx context.Context, seq uint64, subject string) (time.Time, error) {
	msg, err := j.records.GetMsg(ctx, seq+1, jetstream.WithGetMsgSubject(subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, readError(err)
	}
	return msg.Time, nil
}
