package anchord

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/broker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

var (
	errNoJournal = errors.New("there is no journal")
	errRunning   = errors.New("a daemon is running")
)

// A scan reads the journal once, whether or not a daemon is running. It writes
// nothing in data_dir, which may belong to another user.
type scan struct {
	cfg   *config.Config
	log   *slog.Logger
	visit func(record.Record)
}

// run visits each record in order. It wraps errNoJournal if none has been made.
func (s scan) run(ctx context.Context) error {
	if !s.cfg.NATS.Embedded() {
		return s.fromServer(ctx)
	}
	err := s.fromStore(ctx)
	// Whoever may not look into data_dir may still reach a running daemon.
	if errors.Is(err, errRunning) || errors.Is(err, fs.ErrPermission) {
		if serverErr := s.fromServer(ctx); serverErr != nil {
			return fmt.Errorf("%w; %w", err, serverErr)
		}
		return nil
	}
	return err
}

func (s scan) fromServer(ctx context.Context) error {
	if _, port := s.cfg.NATS.Listen.Split(); s.cfg.NATS.Embedded() && port == 0 {
		return errors.New("nats.listen leaves the port to chance")
	}
	nc, err := broker.Connect(s.cfg.NATS, s.log, nats.Name("anchord client"))
	if err != nil {
		return err
	}
	defer nc.Close()
	err = s.read(ctx, nc, s.cfg.NATS.Domain)
	if errors.Is(err, jetstream.ErrStreamNotFound) && !s.cfg.NATS.Embedded() {
		return fmt.Errorf("%w at %s", errNoJournal, s.cfg.NATS.URL)
	}
	return err
}

// fromStore reads a temporary copy of a stopped daemon's journal.
func (s scan) fromStore(ctx context.Context) error {
	_, err := os.Stat(broker.JournalDir(s.cfg.NATS, s.cfg.DataDir))
	if s.cfg.DataDir == "" || errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w in %s", errNoJournal, s.cfg.DataDir)
	}
	if err != nil {
		return err
	}
	unlock, err := s.keepDaemonOut()
	if err != nil {
		return err
	}
	defer unlock()

	dir, err := os.MkdirTemp("", "anchord-journal-")
	if err != nil {
		return err
	}
	defer s.remove(dir)
	if err := broker.CopyJournal(ctx, s.cfg.NATS, s.cfg.DataDir, dir); err != nil {
		return err
	}
	unlock() // a daemon may start while the copy is read

	server, err := broker.EmbedPrivately(ctx, dir, s.log)
	if err != nil {
		return err
	}
	defer server.Close()
	nc, err := nats.Connect("", nats.InProcessServer(server))
	if err != nil {
		return err
	}
	defer nc.Close()
	return s.read(ctx, nc, "")
}

// keepDaemonOut shares the lock that a daemon holds alone. It does not create the
// lock's file: if that is missing, no daemon has run here.
func (s scan) keepDaemonOut() (unlock func(), err error) {
	lock := flock.New(filepath.Join(s.cfg.DataDir, lockFile), flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryRLock()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return func() {}, nil
	case err != nil:
		return nil, fmt.Errorf("lock data_dir: %w", err)
	case !locked:
		return nil, errRunning
	}
	return func() { _ = lock.Unlock() }, nil
}

func (s scan) remove(dir string) {
	if err := os.RemoveAll(dir); err != nil {
		s.log.Warn("a temporary copy of the journal is left; remove it", "dir", dir, "err", err)
	}
}

// read does not use the client's Export, which keeps every batch's event in memory.
func (s scan) read(ctx context.Context, nc *nats.Conn, domain names.Name) error {
	js, err := names.JetStream(nc, domain)
	if err != nil {
		return err
	}
	stream, err := js.Stream(ctx, string(s.cfg.NATS.JournalStream))
	if err != nil {
		return fmt.Errorf("read stream %s: %w", s.cfg.NATS.JournalStream, err)
	}
	return integrity.ReadAll(ctx, stream, func(msg integrity.Message) error {
		r, err := wire.Record(s.cfg.NATS.Prefix, msg.Subject, msg.Data)
		if errors.Is(err, record.ErrNewer) {
			return err
		}
		if err == nil { // as everywhere, a message that is no record is passed over
			s.visit(r.Record)
		}
		return nil
	})
}
