package intake

import (
	"context"
	"errors"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/bunker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/parallel"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// canSign fails if a remote signer is known to be away. It is asked before a wait or a
// write that would be in vain.
func (in *Intake) canSign(ctx context.Context) error {
	if in.Remote == nil {
		return nil
	}
	return in.Remote.Available(ctx, anchor.Kind)
}

// untilSigned keeps a job in hand while a remote signer is away. Given back, it could
// come again after its successor, which would then be rejected for good.
func (r *reader) untilSigned(write func() error) error {
	err := write()
	for errors.Is(err, bunker.ErrUnavailable) && r.Remote.AwaitRetry(r.stop, anchor.Kind) {
		r.queue.Step()
		err = write()
	}
	return err
}

const (
	// signingSpell is how long an array's items are signed before those so far are stored.
	// A remote signer may take minutes over all of them, and may leave at any moment.
	signingSpell = time.Second
	// callersPatience bounds a call's wait for one signature, so that the caller hears the
	// reason before it gives up.
	callersPatience = 15 * time.Second
)

// A signing is the outcome of one spell. Items are given by their indexes.
type signing struct {
	records          []record.Record
	signed, unsigned []int
}

// signSome signs items on every core, for one spell or until one fails. With an error, it
// still returns what was signed.
func (r *round) signSome(ctx context.Context, indexes []int) (s signing, err error) {
	if r.job.entries != nil {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, callersPatience)
		defer cancel()
	}
	records := make([]record.Record, len(indexes))
	began := time.Now()
	err = parallel.For(len(indexes), func(n int) (err error) {
		if n > 0 && time.Since(began) > signingSpell {
			return nil
		}
		m := r.members[indexes[n]]
		records[n], err = r.sign(ctx, m.claim, m.private.Request, r.job.items[indexes[n]].Request.Consistency...)
		records[n].OnBehalfOf = m.private.OnBehalfOf
		return err
	})
	s.records = records[:0]
	for n, i := range indexes {
		if records[n].Event == nil {
			s.unsigned = append(s.unsigned, i)
			continue
		}
		s.signed = append(s.signed, i)
		s.records = append(s.records, records[n])
	}
	return s, err
}
