package journal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Restore writes exported records into a journal that is empty, or that holds
// just their beginning because an earlier attempt was cut short.
func (j *Journal) Restore(ctx context.Context, records iter.Seq2[record.Stored, error]) error {
	head, err := j.Head(ctx)
	if err != nil {
		return err
	}
	var (
		seq      uint64
		inFlight []*write
	)
	for r, err := range records {
		if err != nil {
			return err
		}
		if seq++; seq <= head {
			if stored, err := j.BytesAt(ctx, seq); err != nil || !bytes.Equal(stored, r.Bytes) {
				return cmp.Or(err, errNotEmpty)
			}
			continue
		}
		// Conditional on the whole stream, so that nothing else gets in between.
		w := j.conditional(r, jetstream.ExpectedLastSeqHeader, seq-1)
		go j.writer.sendEach([]*write{w})()
		if inFlight = append(inFlight, w); len(inFlight) == j.restoreWindow() {
			if inFlight, err = nil, waitAll(ctx, inFlight); err != nil {
				return err
			}
		}
	}
	if seq < head {
		return errNotEmpty
	}
	return waitAll(ctx, inFlight)
}

// restoreWindow is one in a cluster, which checks a stream's last sequence only
// while no other write is in flight.
func (j *Journal) restoreWindow() int {
	if j.records.CachedInfo().Config.Replicas > 1 {
		return 1
	}
	return pipeline
}

var errNotEmpty = errors.New("the journal holds other records, and is never overwritten; stop every daemon, and restore into an empty data_dir or stream")

func waitAll(ctx context.Context, writes []*write) error {
	for _, w := range writes {
		if _, err := w.wait(ctx); errors.Is(err, errConflict) {
			return errNotEmpty
		} else if err != nil {
			return err
		}
	}
	return nil
}
