package journal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Restore writes exported records into a journal that is empty, or that holds
// just their beginning because an earlier attempt was cut short. Once it is sure of
// that it calls [Journal.BeginRestore], and the caller must call FinishRestore.
func (j *Journal) Restore(ctx context.Context, restoring Restoring, records iter.Seq2[record.Stored, error]) error {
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
		seq++
		if seq <= head {
			stored, err := j.BytesAt(ctx, seq)
			if errors.Is(err, ErrNotFound) {
				return integrity.LossOf(seq, seq).Err()
			} else if err != nil || !bytes.Equal(stored, r.Bytes) {
				return cmp.Or(err, errNotEmpty)
			}
			continue
		}
		if seq == head+1 {
			if err := j.BeginRestore(ctx, restoring); err != nil {
				return err
			}
		}
		if (r.List != nil || r.IsPiece()) && !j.HasCompactBatches() {
			if err := j.AllowCompactBatches(ctx); err != nil {
				return err
			}
		}
		// Conditional on the whole stream, so that nothing else gets in between.
		w := j.conditional(r, jetstream.ExpectedLastSeqHeader, seq-1)
		go j.writer.sendEach([]*write{w})()
		inFlight = append(inFlight, w)
		if len(inFlight) == j.restoreWindow() {
			if err := waitAll(ctx, inFlight); err != nil {
				return err
			}
			inFlight = nil
		}
	}
	if seq < head {
		return errNotEmpty
	}
	if seq == head {
		return j.BeginRestore(ctx, restoring)
	}
	return waitAll(ctx, inFlight)
}

// NextRestore returns the time that is to name a new restore. It is later than the
// last one's, even if the clock has gone back.
func (j *Journal) NextRestore(last integrity.Note) time.Time {
	now := j.Now().UTC()
	if !now.After(last.Restored) {
		return last.Restored.Add(time.Second)
	}
	return now
}

// A Restoring is a restore that is about to begin.
type Restoring struct {
	At      time.Time
	Records uint64
}

// edit excuses all that was lost before.
func (r Restoring) edit(n *integrity.Note) {
	*n = integrity.Note{Restored: r.At, Restoring: true, Expected: r.Records, Series: n.Series}
}

// BeginRestore keeps every daemon from starting until [Journal.FinishRestore].
func (j *Journal) BeginRestore(ctx context.Context, r Restoring) error {
	return j.editNote(ctx, r.edit)
}

// Adopt excuses all that was lost before, for a journal that is as it should be.
func (j *Journal) Adopt(ctx context.Context) error {
	return j.editNote(ctx, func(n *integrity.Note) { *n = integrity.Note{Restored: j.NextRestore(*n), Series: n.Series} })
}

// FinishRestore lets daemons start again. series, unless it is empty, is for an empty
// journal's checkpoints.
func (j *Journal) FinishRestore(ctx context.Context, series string) error {
	return j.editNote(ctx, func(n *integrity.Note) {
		*n = integrity.Note{Restored: n.Restored, Series: cmp.Or(series, n.Series), Lost: n.Lost}
	})
}

// Clear replaces the journal with an empty one that awaits a restore. The stream's
// settings stay, and its durable consumers are made again, to start from the beginning.
func (j *Journal) Clear(ctx context.Context, restoring Restoring) error {
	stream, err := j.lookUp(ctx)
	if err != nil {
		return err
	}
	var durables []jetstream.ConsumerConfig
	consumers := stream.ListConsumers(ctx)
	for info := range consumers.Info() {
		if info.Config.Durable != "" {
			durables = append(durables, info.Config)
		}
	}
	if err := consumers.Err(); err != nil {
		return fmt.Errorf("list the journal's subscribers: %w", err)
	}

	cfg := stream.CachedInfo().Config
	if cfg.Description, err = integrity.EditNote(cfg.Description, restoring.edit); err != nil {
		return err
	}
	if err := j.js.DeleteStream(ctx, cfg.Name); err != nil {
		return fmt.Errorf("delete stream %s: %w", cfg.Name, err)
	}
	if stream, err = j.js.CreateStream(ctx, cfg); err != nil {
		return fmt.Errorf("create stream %s: %w", cfg.Name, err)
	}
	for _, durable := range durables {
		if _, err := stream.CreateConsumer(ctx, durable); err != nil {
			return fmt.Errorf("create consumer %s: %w", durable.Durable, err)
		}
	}
	return nil
}

// Salvage visits each message that can still be read, and returns the holes between
// them and the number of the last that was stored.
func (j *Journal) Salvage(ctx context.Context, visit func(integrity.Message) error) (holes integrity.Loss, head uint64, err error) {
	stream, err := j.lookUp(ctx)
	if err != nil {
		return holes, 0, err
	}
	scan := integrity.Scan{Stream: stream, Visit: visit}
	holes, err = scan.Run(ctx)
	return holes, stream.CachedInfo().State.LastSeq, err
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
