package anchord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

// ErrBackup is wrapped by errors in the file given to [Restore].
var ErrBackup = errors.New("bad back-up")

// Restore loads an exported journal, unless file is empty, and begins a new
// series of checkpoints. No daemon may be running. It returns the series and
// the number of records; after an error it is safe to call again.
func Restore(ctx context.Context, opts Options, file string) (series string, records uint64, err error) {
	cfg, log, err := opts.load()
	if err != nil {
		return "", 0, err
	}
	// A key that was not put back must not quietly become a new one.
	cfg.KeyFile = cmp.Or(cfg.KeyFile, filepath.Join(cfg.DataDir, "key"))
	d := &daemon{cfg: cfg, log: log, opts: opts}
	defer func() { err = errors.Join(err, d.close()) }()

	var backup *os.File
	if file != "" {
		if backup, err = d.openBackup(file); err != nil {
			return "", 0, fmt.Errorf("%w: %w", ErrBackup, err)
		}
	}
	if err := d.open(ctx); err != nil {
		return "", 0, err
	}
	if _, err := d.nc.RequestWithContext(ctx, cfg.NATS.Prefix.Call(names.Status), nil); !errors.Is(err, nats.ErrNoResponders) {
		return "", 0, cmp.Or(err, errors.New("a daemon is using this journal; stop it first"))
	}
	if backup != nil {
		if err := d.journal.Restore(ctx, recordsIn(backup)); err != nil {
			return "", 0, err
		}
	}

	g, following := errgroup.WithContext(ctx)
	following, done := context.WithCancel(following)
	g.Go(func() error { return d.index.Follow(following, func(record.Record) {}) })
	// The next daemon finds the checkpoint owed, and sends it.
	series, records, err = d.checkpoints(d.intake(func(journal.Entry) {})).BeginSeries(following)
	done()
	return series, records, cmp.Or(g.Wait(), err)
}

// openBackup audits the whole file before anything is written, since nothing can
// be taken out of a journal again.
func (d *daemon) openBackup(name string) (*os.File, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	d.closers = append(d.closers, f.Close)
	audit, err := trail.Audit(f)
	if err == nil && audit.Fault != nil {
		err = fmt.Errorf("%s; nothing was restored, but the lines before that one can be", audit.Fault)
	}
	if err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

func recordsIn(r io.Reader) iter.Seq2[record.Stored, error] {
	return func(yield func(record.Stored, error) bool) {
		for line, err := range trail.Lines(r) {
			var stored record.Stored
			if err == nil {
				stored, err = record.ParseLine(line.Bytes)
			}
			if !yield(stored, err) {
				return
			}
		}
	}
}
