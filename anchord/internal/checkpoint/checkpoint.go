// Package checkpoint anchors the journal itself, so that a record that is later
// rewritten or removed shows against the relays.
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/intake"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Checkpoints makes the anchors of the source "_journal". Two daemons need not
// agree on when: every head of the one journal fits the same series.
type Checkpoints struct {
	Intake *intake.Intake
	// Journal is the stream's name, which the series of a journal that was never
	// restored has. It is not taken from the records, so that replacing them all cannot
	// change it.
	Journal string
	// FirstSeries, if set, takes its place after the loss of every record was accepted.
	FirstSeries string
}

// Run makes a checkpoint each interval in which there is news, until ctx ends.
// The interval is counted from the journal's last one, so restarts do not put it
// off.
func (c *Checkpoints) Run(ctx context.Context, interval time.Duration) {
	for interval > 0 && pause.For(ctx, min(interval, time.Minute)) {
		if err := c.makeIfDue(ctx, interval); err != nil && ctx.Err() == nil {
			c.Intake.Log.Warn("the journal was not checkpointed; will retry", "err", err)
		}
	}
}

func (c *Checkpoints) makeIfDue(ctx context.Context, interval time.Duration) error {
	t, err := c.tree(ctx)
	// Abs, so that a clock that went back does not suspend checkpoints.
	if err != nil || t.News <= t.Covered || c.Intake.Journal.Now().Sub(t.Since).Abs() < interval {
		return err
	}
	return c.anchor(ctx, t, cmp.Or(t.Series, c.FirstSeries, c.Journal))
}

// BeginSeries checkpoints a restored journal under a new name, which later
// checkpoints keep. The old series may have heads that this journal cannot reach.
func (c *Checkpoints) BeginSeries(ctx context.Context) (series string, records uint64, err error) {
	t, err := c.tree(ctx)
	if err != nil {
		return "", 0, err
	} else if t.Size == 0 {
		return "", 0, errors.New("the journal holds no record")
	}
	series = NewSeries(c.Journal, c.Intake.Journal.Now())
	return series, t.Size, c.anchor(ctx, t, series)
}

// NewSeries names the series that a restore begins.
func NewSeries(journal string, at time.Time) string {
	return journal + record.RestoredMark + at.UTC().Format("2006-01-02T15:04:05.000Z")
}

func (c *Checkpoints) tree(ctx context.Context) (index.Tree, error) {
	if err := c.Intake.Index.Sync(ctx); err != nil {
		return index.Tree{}, err
	}
	return c.Intake.Index.Tree()
}

func (c *Checkpoints) anchor(ctx context.Context, t index.Tree, series string) error {
	root, err := t.Root()
	if err != nil {
		return err
	}
	passport, err := record.DigestsPassport(t.Size)
	if err != nil {
		return err
	}
	claim := anchor.Claim{Source: record.JournalSource, Root: root, Passport: passport, Series: series}
	return c.Intake.Anchor(ctx, claim, record.Evidence{Role: record.Authorization, Ref: fmt.Sprint("journal:", t.Size), Digest: root})
}
