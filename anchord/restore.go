package anchord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/recovery"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

// ErrBackup is wrapped by errors in the file given to [Restore] or [Recover].
var ErrBackup = errors.New("bad back-up")

// Restore loads an exported journal, unless file is empty, and begins a new
// series of checkpoints. No daemon may be running. It returns the series and
// the number of records; after an error it is safe to call again.
func Restore(ctx context.Context, opts Options, file string) (series string, records uint64, err error) {
	d, err := opts.stoppedDaemon()
	if err != nil {
		return "", 0, err
	}
	defer func() { err = errors.Join(err, d.close()) }()

	var backup *os.File
	var backedUp uint64
	if file != "" {
		if backup, backedUp, err = d.openBackup(file); err != nil {
			return "", 0, fmt.Errorf("%w: %w", ErrBackup, err)
		}
	}
	if err := d.openForRestore(ctx); err != nil {
		return "", 0, err
	}
	// A restore ends with a checkpoint, so it is not begun without a way to sign that.
	if err := d.canSign(ctx); err != nil {
		return "", 0, err
	}
	if backup != nil {
		err = d.load(ctx, backup, backedUp)
	} else {
		err = d.adoptJournal(ctx)
	}
	if err != nil {
		return "", 0, err
	}
	if series, records, err = d.beginSeries(ctx); err != nil {
		return "", 0, err
	}
	return series, records, d.journal.FinishRestore(ctx, "")
}

// stoppedDaemon returns a daemon that is to be opened for a restore, and not run.
func (o Options) stoppedDaemon() (*daemon, error) {
	cfg, log, err := o.load()
	if err != nil {
		return nil, err
	}
	// A key that was not put back must not quietly become a new one.
	cfg.KeyFile = cmp.Or(cfg.KeyFile, filepath.Join(cfg.DataDir, "key"))
	return &daemon{cfg: cfg, log: log, opts: o, restoring: true}, nil
}

func (d *daemon) openForRestore(ctx context.Context) error {
	return inOrder(ctx, d.lockDataDir, d.openSigner, d.chooseRelays, d.connect, d.refuseRunningDaemon, d.openStreams)
}

func (d *daemon) refuseRunningDaemon(ctx context.Context) error {
	_, err := d.nc.RequestWithContext(ctx, d.cfg.NATS.Prefix.Call(names.Status), nil)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil
	}
	return cmp.Or(err, errors.New("a daemon is using this journal; stop it first"))
}

func (d *daemon) load(ctx context.Context, backup io.Reader, records uint64) error {
	note, err := d.journal.Note(ctx)
	if err != nil {
		return err
	}
	if err := d.warnOfNewerRecords(ctx, records); err != nil {
		return err
	}
	restoring := journal.Restoring{At: d.journal.NextRestore(note), Records: records}
	return d.journal.Restore(ctx, restoring, recovery.RecordsIn(backup))
}

// warnOfNewerRecords asks the index, if there still is one, how far the journal had come.
func (d *daemon) warnOfNewerRecords(ctx context.Context, backedUp uint64) error {
	if _, err := os.Stat(d.path(indexFile)); err != nil {
		return nil //nolint:nilerr // there is none
	}
	if x, err := d.openIndexFile(ctx); err == nil {
		_ = x.Close() // it is about to be removed
	}
	if had := d.journal.Furthest().Seq; had > backedUp {
		d.log.Warn("this daemon knew of more records than the back-up has, and a restore forgets them; "+
			"if the old journal still exists, put it back and run `anchord recover` instead", "knew_of", had, "in_back_up", backedUp)
	}
	return d.openStreams(ctx) // the old handle now refuses to work on a journal that lacks them
}

// adoptJournal takes a journal that was put back by other means as it is.
func (d *daemon) adoptJournal(ctx context.Context) error {
	note, err := d.journal.Note(ctx)
	if err != nil {
		return err
	}
	if note.Restoring {
		return integrity.ErrRestoring
	}
	holes, head, err := d.journal.Salvage(ctx, func(integrity.Message) error { return nil })
	if err := cmp.Or(err, holes.Err()); err != nil {
		return err
	}
	if head == 0 {
		return errors.New("the journal is empty; give the file that anchord export wrote")
	}
	return d.journal.Adopt(ctx)
}

// beginSeries builds a new index, since a checkpoint needs the journal's tree.
func (d *daemon) beginSeries(ctx context.Context) (series string, records uint64, err error) {
	if err := index.Remove(d.path(indexFile)); err != nil {
		return "", 0, err
	}
	if err := d.openIndex(ctx); err != nil {
		return "", 0, err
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
func (d *daemon) openBackup(name string) (_ *os.File, records uint64, _ error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, 0, err
	}
	d.closers = append(d.closers, f.Close)
	audit, err := trail.Audit(f)
	if err == nil && audit.Fault != nil {
		err = fmt.Errorf("%s; nothing was restored, but the lines before that one can be. "+
			"If the journal had lost records before this export, `anchord recover --accept-loss` takes all of it", audit.Fault)
	}
	if err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", name, err)
	}
	return f, uint64(audit.Records), nil
}
