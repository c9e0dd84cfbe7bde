package intake

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// invalidSource files the rejections of a source that cannot be a subject's
// token, or that would pass as one of the daemon's own.
const invalidSource anchor.Source = "_invalid"

// filedUnder returns the source that a sender's records have.
func filedUnder(source string) anchor.Source {
	valid, err := anchor.ParseSource(source)
	if err != nil {
		return invalidSource
	}
	return valid
}

// deadLettersInFlight is small, since the server syncs each one to disk, and
// another source's would wait behind them.
const deadLettersInFlight = 8

// reject returns a record for each faulty item. It keeps their bytes first, so
// that no record cites bytes that were not stored.
func (in *Intake) reject(ctx context.Context, source string, items []request.Item) ([]record.Record, error) {
	if len(items) == 0 {
		return nil, nil
	}
	if err := in.paceRejections(ctx, source, len(items)); err != nil {
		return nil, err
	}
	records := make([]record.Record, len(items))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(deadLettersInFlight)
	for i, item := range items {
		g.Go(func() (err error) {
			records[i], err = in.rejection(ctx, source, item)
			return err
		})
	}
	return records, g.Wait()
}

func (in *Intake) paceRejections(ctx context.Context, source string, n int) error {
	limits, release := in.limitsOf(source)
	defer release()
	if !limits.rejections.AllowN(time.Now(), n) {
		in.warn("too many bad requests; this source is slowed down", source)
		if err := limits.rejections.WaitN(ctx, n); err != nil {
			return fmt.Errorf("this source has sent too many bad requests, and only %d more are recorded each second", rejectionsPerSecond)
		}
	}
	return nil
}

func (in *Intake) rejection(ctx context.Context, source string, item request.Item) (record.Record, error) {
	if err := ctx.Err(); err != nil {
		return record.Record{}, err
	}
	key := journal.Key{Source: filedUnder(source), ID: record.RejectionID(source, item.Bytes)}
	subject, err := in.Journal.KeepDeadLetter(ctx, key, item.Bytes)
	return record.Record{
		AnchorID: key.ID, Source: key.Source, State: record.Rejected, At: in.Journal.Now().UTC(),
		Request: new(item.Echo()), Error: item.Fault,
		Evidence: []record.Evidence{{Role: record.Observation, Ref: "dead-letter:" + subject, Digest: digest.Sum(item.Bytes)}},
	}, err
}
