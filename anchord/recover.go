package anchord

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nostranchor/nostr-anchor/anchord/internal/recovery"
)

// A Recovery is what [Recover] found and did.
type Recovery struct {
	// Damaged is false if the journal was whole, so that nothing was done.
	Damaged bool
	// Records is how many the journal has now.
	Records uint64
	// Lost says what neither the journal nor the back-up had. It is empty if every
	// record was found.
	Lost string
	// Series is the new series of checkpoints, which begins only if records are lost.
	Series string
	// Folder keeps what was read of the damaged journal, and what was written back.
	Folder string
}

// recoveryDir, in data_dir, holds the files of a recovery until it has finished.
const recoveryDir = "recovery"

// Recover mends a journal that has lost records. It joins what can still be read
// with an exported journal, unless backup is empty, and replaces the journal with the
// result. If records would still be lost, it leaves the journal alone and says which,
// unless acceptLoss is set. No daemon may be running. After an error it is safe to
// call again.
func Recover(ctx context.Context, opts Options, backup string, acceptLoss bool) (r Recovery, err error) {
	d, err := opts.stoppedDaemon()
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	if err := d.openForRestore(ctx); err != nil {
		return r, err
	}

	// Once the journal may have been cleared, the plan's files are the only copy of it.
	dir := d.path(recoveryDir)
	plan, err := recovery.ReadPlan(dir)
	if errors.Is(err, fs.ErrNotExist) {
		plan, err = d.planRecovery(ctx, dir, backup, acceptLoss)
	} else if err == nil {
		d.log.Warn("going on with the recovery that was cut short", "folder", dir)
	}
	if err != nil || plan == nil {
		return r, err
	}

	r = Recovery{Damaged: true, Records: plan.Records, Lost: plan.Lost}
	if r.Series, err = d.carryOut(ctx, dir, plan); err != nil {
		return r, fmt.Errorf("%w; the records are safe in %s, so run this again", err, dir)
	}
	r.Folder = dir + "-" + d.journal.Now().UTC().Format("20060102T150405.000Z")
	return r, os.Rename(dir, r.Folder)
}

// planRecovery returns nil if the journal is whole.
func (d *daemon) planRecovery(ctx context.Context, dir, backup string, acceptLoss bool) (*recovery.Plan, error) {
	damage, err := d.knownDamage(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := recovery.Prepare(ctx, dir, damage, backup)
	switch {
	case errors.Is(err, recovery.ErrBackup):
		err = fmt.Errorf("%w: %w", ErrBackup, err)
	case err != nil || plan == nil:
	case plan.Lost != "" && !acceptLoss:
		err = fmt.Errorf("%s. Nothing was changed. Give a back-up that has them. Or go on without them, with --accept-loss: "+
			"a lost anchor then gets a second event if it is sent again, and a lost redemption can be made once more", plan.Lost)
	default:
		return plan, plan.Commit(dir)
	}
	return nil, errors.Join(err, os.RemoveAll(dir))
}

// knownDamage gathers what the index and the stream's note say of the journal.
func (d *daemon) knownDamage(ctx context.Context) (recovery.Damage, error) {
	note, err := d.journal.Note(ctx)
	if err != nil {
		return recovery.Damage{}, err
	}
	x, err := d.openIndexFile(ctx)
	if err != nil {
		return recovery.Damage{}, err
	}
	return recovery.Damage{
		Journal:   d.journal,
		Prefix:    d.cfg.NATS.Prefix,
		Known:     d.journal.Loss().With(note.Lost),
		Furthest:  d.journal.Furthest(),
		Restoring: note.Restoring,
	}, x.Close()
}

func (d *daemon) carryOut(ctx context.Context, dir string, plan *recovery.Plan) (series string, err error) {
	records, err := os.Open(filepath.Join(dir, recovery.JournalFile))
	if err != nil {
		return "", err
	}
	d.closers = append(d.closers, records.Close)
	if plan.Rewrite {
		err = d.journal.Clear(ctx)
	} else {
		err = d.journal.BeginRestore(ctx)
	}
	if err != nil {
		return "", err
	}
	// Opened afresh, since the old handle refuses to work on a journal with a loss.
	if err := d.openStreams(ctx); err != nil {
		return "", err
	}
	if plan.Rewrite {
		if err := d.journal.Restore(ctx, recovery.RecordsIn(records)); err != nil {
			return "", err
		}
	}
	if plan.Lost != "" && plan.Records > 0 {
		if series, _, err = d.beginSeries(ctx); err != nil {
			return "", err
		}
	}
	return series, d.journal.FinishRestore(ctx)
}
