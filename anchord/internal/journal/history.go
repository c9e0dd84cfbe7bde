package journal

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// History returns up to limit of an anchor's records, in order, from a sequence
// of the journal on. If it has no stored record, its history is the derived one.
func (j *Journal) History(ctx context.Context, k Key, from uint64, limit int) (entries []Entry, err error) {
	for from = max(from, 1); len(entries) < limit; {
		msg, err := j.records.GetMsg(ctx, from, jetstream.WithGetMsgSubject(j.subject(k)))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		} else if err != nil {
			return nil, readError(err)
		}
		e, err := j.decode(msg.Subject, msg.Data, msg.Sequence)
		if err != nil {
			return nil, err
		}
		entries, from = append(entries, e), e.Seq+1
	}
	if len(entries) > 0 || from > 1 {
		return entries, nil
	}
	latest, err := j.derived(ctx, k)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return []Entry{latest}, err
}
