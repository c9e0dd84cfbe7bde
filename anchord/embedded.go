package anchord

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/nostranchor/nostr-anchor/anchord/internal/broker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/checksum"
	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
)

// alwaysCheckedBytes is the size up to which a journal's blocks are checked at every
// start. That reads about a gigabyte a second.
const alwaysCheckedBytes = 512 << 20

func (d *daemon) startEmbeddedServer(ctx context.Context) error {
	if err := d.preserveDamagedBlocks(); err != nil {
		return fmt.Errorf("check the journal's files: %w", err)
	}
	server, err := broker.Embed(ctx, d.cfg.NATS, d.cfg.DataDir, d.log)
	if err != nil {
		return err
	}
	d.embedded = &server
	d.closers = append(d.closers, func() error {
		server.Close()
		_ = checksum.Write(d.serverSummary()) // without it, the next start checks every block
		return nil
	})
	return nil
}

// serverSummary is the file that spares the server the reading of every block.
func (d *daemon) serverSummary() string {
	return filepath.Join(broker.JournalDir(d.cfg.NATS, d.cfg.DataDir), "msgs", "index.db")
}

// preserveDamagedBlocks passes over a large journal only if the server will not read it
// either, as after a clean stop.
func (d *daemon) preserveDamagedBlocks() error {
	cleanStop, _ := checksum.Verify(d.serverSummary())
	_, size := broker.JournalBlocks(d.cfg.NATS, d.cfg.DataDir)
	if cleanStop && size > alwaysCheckedBytes && !d.restoring {
		return nil
	}
	copies, err := broker.PreserveDamagedBlocks(d.cfg.NATS, d.cfg.DataDir)
	if len(copies) > 0 {
		d.log.Warn("files of the journal are damaged; copies are kept for `anchord recover`", "copies", copies)
	}
	return err
}

// heedPreservedBlocks finds a loss at the journal's end even if the index is gone too.
func (d *daemon) heedPreservedBlocks(ctx context.Context) error {
	if d.embedded == nil || d.journal.Loss().Count() > 0 {
		return nil
	}
	preserved, err := broker.PreservedMessages(d.cfg.NATS, d.cfg.DataDir)
	if err != nil || len(preserved) == 0 {
		return err
	}
	head, err := d.journal.Head(ctx)
	if last := slices.Max(slices.Collect(maps.Keys(preserved))); err == nil && last > head {
		d.journal.AddLoss(integrity.LossOf(head+1, last))
	}
	return err
}
