package journal

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
)

const (
	// pollInterval is how often the server is asked for the journal's state.
	pollInterval = time.Second
	// pollTimeout is how long it may take before the journal counts as out of contact.
	pollTimeout = 2 * time.Second
	// scanInterval is how often every record is read back.
	scanInterval = 24 * time.Hour
)

// A FileCheck reads the server's files, which is quicker and safer than to have the server read them.
type FileCheck func(context.Context) (integrity.Files, error)

// Watch looks for losses until ctx ends, and keeps [Journal.InContact] true.
func (j *Journal) Watch(ctx context.Context, checkFiles FileCheck, log *slog.Logger) {
	var running sync.WaitGroup
	running.Go(func() { j.poll(ctx) })
	running.Go(func() { j.scanRegularly(ctx, checkFiles, log) })
	running.Go(func() { j.reportLoss(ctx, log) })
	running.Wait()
}

func (j *Journal) poll(ctx context.Context) {
	nc := j.js.Conn()
	status := nc.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CONNECTED)
	defer nc.RemoveStatusListener(status)
	for ctx.Err() == nil {
		readable := nc.IsConnected() && j.checkState(ctx) == nil
		if ctx.Err() == nil {
			j.contact.set(readable)
		}
		select {
		case <-status:
			j.contact.set(false)
		case <-j.guard.damaged:
			j.contact.set(false)
			return
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
	}
}

// checkState finds the losses that show in the stream's counts, and those that
// another daemon has noted.
func (j *Journal) checkState(ctx context.Context) error {
	furthest := j.Furthest()
	asking, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	stream, err := j.lookUp(asking)
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	note, err := integrity.ReadNote(info.Config.Description)
	if err != nil {
		return err
	}
	j.guard.declare(note.Lost)
	if slices.Contains(info.Config.Subjects, j.compactMarker()) {
		j.compact.Store(true)
	}
	if info.State.Msgs < info.State.LastSeq {
		j.ScanSoon()
	}
	if info.State.LastSeq < furthest.Seq {
		j.contact.set(false)
		if err := j.verify(ctx, furthest); err != nil {
			return err
		}
	}
	return j.intact(ctx)
}

func (j *Journal) scanRegularly(ctx context.Context, checkFiles FileCheck, log *slog.Logger) {
	firstScanEnded := sync.OnceFunc(func() { close(j.guard.scanned) })
	for ctx.Err() == nil {
		began := time.Now().UTC()
		if err := j.scan(ctx, checkFiles); err != nil {
			if pause.For(ctx, 5*time.Second) {
				log.Warn("the journal was not checked for damage; will retry", "err", err)
			}
			continue
		}
		j.guard.noteScan(began)
		firstScanEnded()
		if j.Loss().Err() != nil {
			return
		}
		pause.For(ctx, time.Second) // so that doubts cannot keep it scanning without rest
		j.guard.scanDue.Wait(ctx, scanInterval)
	}
}

// scan declares each hole as soon as it is found, since that stops all writing.
func (j *Journal) scan(ctx context.Context, checkFiles FileCheck) error {
	stream, err := j.lookUp(ctx)
	if err != nil {
		return err
	}
	files, err := checkFiles(ctx)
	if err != nil {
		return err
	}
	if loss, settled := files.Settle(stream.CachedInfo().State); settled {
		j.guard.declare(loss)
		return nil
	}

	scan := integrity.Scan{Stream: stream, HeadersOnly: true, Visit: func(integrity.Message) error { return nil }}
	if !j.replicated() {
		scan.Found = j.guard.declare
	}
	holes, err := scan.Run(ctx)
	if err == nil && holes.Err() != nil && j.replicated() {
		// A new leader may only have been behind.
		pause.For(ctx, settleTime)
		again := integrity.Scan{Stream: stream, HeadersOnly: true, Visit: scan.Visit}
		holes, err = again.Run(ctx)
	}
	if err == nil {
		j.guard.declare(holes)
	}
	return err
}

// reportLoss logs a loss, and notes it on the stream for other daemons and for
// exports. It does both again if a scan finds more.
func (j *Journal) reportLoss(ctx context.Context, log *slog.Logger) {
	select {
	case <-j.guard.damaged:
	case <-ctx.Done():
		return
	}
	var logged, noted uint64
	for ctx.Err() == nil {
		loss := j.Loss()
		if loss.Count() != logged {
			log.Error("nothing is signed, sent or looked up, and queued requests wait", "err", loss.Err())
			logged = loss.Count()
		}
		wait := time.Second
		if loss.Count() != noted {
			if err := j.NoteLoss(ctx); err == nil {
				noted = loss.Count()
			} else if ctx.Err() == nil {
				log.Warn("the loss was not noted on the stream, so an export may not know of it; will retry", "err", err)
				wait = time.Minute
			}
		}
		pause.For(ctx, wait)
	}
}
