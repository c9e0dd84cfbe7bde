package anchord

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/broker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/bunker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/health"
	"github.com/nostranchor/nostr-anchor/anchord/internal/httpapi"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/anchord/internal/recovery"
	"github.com/nostranchor/nostr-anchor/relay"
)

// A daemon is everything that one run holds open.
type daemon struct {
	cfg  *config.Config
	log  *slog.Logger
	opts Options
	// restoring is set if it is opened for a restore or a recovery, and will not run.
	restoring bool
	systemd   *health.Systemd // nil unless it runs as a service

	key relay.Signer
	// remote is the same as key if that is held by a remote signer, and otherwise nil.
	remote *bunker.Signer
	relays []config.Relay // those of the start
	// present holds the terms in force, which a reload replaces.
	present  atomic.Pointer[lifecycle.Terms]
	http     net.Listener
	httpAPI  *httpapi.Server // nil if it is off
	embedded *broker.Server  // nil if NATS is external
	natsURL  string
	nc       *nats.Conn
	journal  *journal.Journal
	requests jetstream.Consumer
	inputs   []jetstream.Consumer // in the configuration's order
	index    *index.Index

	lastReload atomic.Pointer[overview.Reload]

	// firstSeries, if set, names the checkpoints of a journal that has none yet.
	firstSeries string
	// localRelayIsEmpty is set if its store was found damaged or gone.
	localRelayIsEmpty bool

	closers []func() error
}

func (d *daemon) open(ctx context.Context) error {
	return inOrder(ctx,
		d.lockDataDir, d.openSigner, d.listen, d.listenForCalls, d.chooseRelays, d.connect, d.openStreams,
		d.heedNote, d.makeFirstKey, d.openInputs, d.openIndex, d.refillLocalRelay,
	)
}

// inOrder stops at the first step that fails.
func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// close releases whatever open acquired, last first.
func (d *daemon) close() (err error) {
	for _, release := range slices.Backward(d.closers) {
		err = errors.Join(err, release())
	}
	return err
}

func (d *daemon) path(name string) string { return filepath.Join(d.cfg.DataDir, name) }

// lockFile, in data_dir, is locked for as long as a daemon runs there.
const lockFile = "lock"

func (d *daemon) lockDataDir(context.Context) error {
	if d.cfg.DataDir == "" {
		return fmt.Errorf("%w: data_dir is not set, and there is no home directory to keep the data in", ErrConfig)
	}
	if err := os.MkdirAll(d.cfg.DataDir, 0o700); err != nil {
		return fmt.Errorf("create data_dir: %w", err)
	}
	lock := flock.New(d.path(lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return fmt.Errorf("lock data_dir: %w", err)
	} else if !locked {
		return fmt.Errorf("another anchord is using %s; stop it first", d.cfg.DataDir)
	}
	d.closers = append(d.closers, lock.Unlock)
	return nil
}

func (d *daemon) listen(ctx context.Context) (err error) {
	if d.http, err = new(net.ListenConfig).Listen(ctx, "tcp", string(d.cfg.HTTP.Listen)); err != nil {
		return fmt.Errorf("http.listen: %w", err)
	}
	d.closers = append(d.closers, func() error { _ = d.http.Close(); return nil }) // serving closes it too
	return nil
}

func (d *daemon) chooseRelays(ctx context.Context) error {
	terms := lifecycle.Terms{Timestamp: d.cfg.TSA.URL.Secret() != "", OTS: len(d.cfg.OTS.Calendars) > 0}
	if d.relays = d.cfg.Relays; len(d.relays) == 0 {
		if err := d.startLocalRelay(ctx); err != nil {
			return err
		}
		terms.LocalRelay = d.relays[0].URL.String()
	}
	terms.Policy = d.cfg.Policy(d.relays)
	d.present.Store(&terms)
	return nil
}

func (d *daemon) terms() lifecycle.Terms { return *d.present.Load() }

func (d *daemon) connect(ctx context.Context) (err error) {
	var opts []nats.Option
	d.natsURL = d.cfg.NATS.URL.String()
	if d.cfg.NATS.Embedded() {
		if err := d.startEmbeddedServer(ctx); err != nil {
			return err
		}
		d.natsURL = d.embedded.URL()
		opts = append(opts, nats.InProcessServer(*d.embedded))
	}
	if d.nc, err = broker.Connect(d.cfg.NATS, d.log, opts...); err != nil {
		return err
	}
	d.closers = append(d.closers, func() error {
		_ = d.nc.FlushTimeout(time.Second) // the last replies and acknowledgements
		d.nc.Close()
		return nil
	})
	return nil
}

// openStreams gives a cluster that is electing a leader a few tries.
func (d *daemon) openStreams(ctx context.Context) (err error) {
	for tries := 5; ; tries-- {
		if d.journal, err = journal.Open(ctx, d.nc, d.cfg.NATS); err == nil {
			d.requests, err = d.journal.Requests(ctx)
		}
		if err == nil && d.opts.now != nil {
			d.journal.Now = d.opts.now
		}
		if tries == 0 || !journal.Unsettled(err) || !pause.For(ctx, time.Second) {
			return err
		}
		d.log.Warn("JetStream is not ready; retrying", "err", err)
	}
}

func (d *daemon) openInputs(ctx context.Context) error {
	for i, input := range d.cfg.Inputs {
		consumer, err := d.journal.Input(ctx, input)
		if err != nil {
			return d.cfg.Blame(fmt.Sprintf("inputs[%d]", i+1), err)
		}
		d.inputs = append(d.inputs, consumer)
	}
	return nil
}

// heedNote keeps the daemon from signing anew what the journal has lost, or has yet to
// be given back.
func (d *daemon) heedNote(ctx context.Context) error {
	note, err := d.journal.Note(ctx)
	if err != nil {
		return err
	}
	_, err = recovery.ReadPlan(d.path(recoveryDir))
	if note.Restoring || !errors.Is(err, fs.ErrNotExist) {
		return integrity.ErrRestoring
	}
	d.journal.AddLoss(note.Lost)
	d.firstSeries = note.Series
	return nil
}

const indexFile = "index.db"

func (d *daemon) openIndexFile(ctx context.Context) (*index.Index, error) {
	return index.Open(ctx, d.path(indexFile), d.journal, d.log)
}

func (d *daemon) openIndex(ctx context.Context) (err error) {
	if d.index, err = d.openIndexFile(ctx); err != nil {
		return err
	}
	d.closers = append(d.closers, d.index.Close)
	d.journal.SetMemory(d.index)
	return nil
}
