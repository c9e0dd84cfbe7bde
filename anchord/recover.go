package anchord

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nostranchor/nostr-anchor/anchord/internal/checkpoint"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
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

	dir := d.path(recoveryDir)
	plan, finished, err := d.earlierPlan(ctx, dir)
	if err == nil && plan == nil {
		plan, err = d.planRecovery(ctx, dir, backup, acceptLoss)
	}
	if err != nil || plan == nil {
		return r, err
	}

	r = Recovery{Damaged: true, Records: plan.Records, Lost: plan.Lost}
	if !finished {
		if r.Series, err = d.carryOut(ctx, dir, plan); err != nil {
			return r, fmt.Errorf("%w; the records are safe in %s, so run this again", err, dir)
		}
	}
	r.Folder, err = d.setAside(dir)
	return r, err
}

// earlierPlan returns the plan of a recovery that was cut short, if it still fits the
// journal. Once the journal has been cleared, that plan's files are the only copy of it.
func (d *daemon) earlierPlan(ctx context.Context, dir string) (plan *recovery.Plan, finished bool, err error) {
	plan, err = recovery.ReadPlan(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	note, err := d.journal.Note(ctx)
	if err != nil {
		return nil, false, err
	}
	head, err := d.journal.Head(ctx)
	if err != nil {
		return nil, false, err
	}
	begun := note.Restored.Equal(plan.At)
	if begun || head == 0 {
		d.log.Warn("going on with the recovery that was cut short", "folder", dir)
		return plan, begun && !note.Restoring, nil
	}
	// It never began, or another has taken its place, and daemons may have written since.
	aside, err := d.setAside(dir)
	d.log.Warn("the journal is not as an earlier recovery left it, so this one starts afresh", "earlier_files", aside)
	return nil, false, err
}

func (d *daemon) setAside(dir string) (string, error) {
	aside := dir + "-" + d.journal.Now().UTC().Format("20060102T150405.000Z")
	return aside, os.Rename(dir, aside)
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
		err = fmt.Errorf("%s. Nothing was changed. Give a back-up that has them. Or go on without them, with --accept-loss. "+
			"That cannot be undone: a lost anchor then gets a second event if it is sent again, a lost redemption can be made once more, "+
			"and `witness trail` stops for good at the first gap in an anchor's history", plan.Lost)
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
	if err == nil {
		err = x.Close()
	}
	// From now on an export knows of the loss too, and cannot pass for a good back-up.
	if err == nil && d.journal.Loss().Err() != nil {
		err = d.journal.NoteLoss(ctx)
	}
	if err != nil && !errors.Is(err, index.ErrOtherJournal) {
		return recovery.Damage{}, err
	}
	return recovery.Damage{
		Journal:  d.journal,
		Prefix:   d.cfg.NATS.Prefix,
		Known:    d.journal.Loss().With(note.Lost),
		Furthest: d.journal.Furthest(),
		Note:     note,
	}, nil
}

func (d *daemon) carryOut(ctx context.Context, dir string, plan *recovery.Plan) (series string, err error) {
	records, err := os.Open(filepath.Join(dir, recovery.JournalFile))
	if err != nil {
		return "", err
	}
	d.closers = append(d.closers, records.Close)
	restoring := journal.Restoring{At: plan.At, Records: plan.Records}
	if plan.Rewrite {
		err = d.journal.Clear(ctx, restoring)
	} else {
		err = d.journal.BeginRestore(ctx, restoring)
	}
	if err != nil {
		return "", err
	}
	// Opened afresh, since the old handle refuses to work on a journal with a loss.
	if err := d.openStreams(ctx); err != nil {
		return "", err
	}
	if plan.Rewrite {
		if err := d.journal.Restore(ctx, restoring, recovery.RecordsIn(records)); err != nil {
			return "", err
		}
	}
	if plan.Lost != "" && plan.Records == 0 {
		series = checkpoint.NewSeries(string(d.cfg.NATS.JournalStream), plan.At)
		return series, d.journal.FinishRestore(ctx, series)
	}
	if plan.Lost != "" {
		if series, _, err = d.beginSeries(ctx); err != nil {
			return "", err
		}
	}
	return series, d.journal.FinishRestore(ctx, "")
}
