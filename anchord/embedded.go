package anchord

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/nostranchor/nostr-anchor/anchord/internal/broker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/checksum"
	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
)

// alwaysCheckedBytes is how much of the journal's end is checked at every start. That
// reads about a gigabyte a second.
const alwaysCheckedBytes = 512 << 20

func (d *daemon) startEmbeddedServer(ctx context.Context) error {
	if err := broker.Mend(ctx, d.cfg.NATS, d.cfg.DataDir, d.journalBytesToCheck(), d.log); err != nil {
		return err
	}
	server, err := broker.Embed(ctx, d.cfg.NATS, d.cfg.DataDir, d.log)
	if err != nil {
		return err
	}
	d.embedded = &server
	d.closers = append(d.closers, func() error {
		server.Close()
		broker.ChecksumConsumers(d.cfg.DataDir)
		if d.journal != nil && d.journal.Loss().Err() == nil {
			_ = checksum.Write(d.serverSummary()) // without it, the next start checks every block
		}
		return nil
	})
	return nil
}

// serverSummary is the file that spares the server the reading of every block.
func (d *daemon) serverSummary() string {
	return filepath.Join(broker.JournalDir(d.cfg.NATS, d.cfg.DataDir), "msgs", "index.db")
}

// journalBytesToCheck passes over the older blocks only if the server will not read them
// either, as after a clean stop. They are then checked while the daemon works.
func (d *daemon) journalBytesToCheck() int64 {
	// This also removes the checksum, so that a crash of this run leaves none.
	cleanStop, _ := checksum.Verify(d.serverSummary())
	if !cleanStop || d.restoring {
		return broker.WholeJournal
	}
	return cmp.Or(d.opts.checkedBytes, alwaysCheckedBytes)
}

// checkJournalFiles finds nothing on an external server, whose files are out of reach.
func (d *daemon) checkJournalFiles(ctx context.Context) (integrity.Files, error) {
	if d.embedded == nil {
		return integrity.Files{}, nil
	}
	return broker.CheckJournal(ctx, d.cfg.NATS, d.cfg.DataDir)
}
