package anchord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/nostranchor/nostr-anchor/anchord/internal/board"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/delivery"
	"github.com/nostranchor/nostr-anchor/anchord/internal/health"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/metrics"
	"github.com/nostranchor/nostr-anchor/anchord/internal/web"
)

// queues returns those that intake takes from.
func (d *daemon) queues() []journal.Queue {
	queues := []journal.Queue{journal.QueueOf(d.requests)}
	for _, input := range d.inputs {
		queues = append(queues, journal.QueueOf(input))
	}
	return queues
}

// aliveness returns the check that feeds the watchdog. It fails only where a restart
// could help. So it passes while a relay or a remote signer is away, while an external
// server is gone or has no quorum, and while the journal is damaged.
func (d *daemon) aliveness(relays *delivery.Delivery) func(context.Context) error {
	queues := d.queues()
	check := &health.Check{
		Patience: cmp.Or(d.opts.patience, time.Minute+2*d.cfg.Batch.Window.Duration),
		Stages:   func() []health.Stage { return append(d.stages(queues), relays.Stages()...) },
	}
	return func(ctx context.Context) error {
		external := d.embedded == nil && !d.nc.IsClosed()
		if external && !d.nc.IsConnected() {
			check.Reset()
			return nil
		}
		err := check.Alive(ctx)
		serverAway := external && errors.Is(err, health.ErrUnreadable)
		if serverAway || d.journal.Loss().Count() > 0 {
			check.Reset()
			return nil
		}
		return err
	}
}

func (d *daemon) stages(queues []journal.Queue) []health.Stage {
	stages := []health.Stage{{Name: "the index", Read: d.index.Progress}}
	if !d.index.IsCaughtUp() {
		return stages // intake may be waiting for it
	}
	for _, q := range queues {
		stages = append(stages, health.Stage{Name: "intake from " + q.Stream, Read: func(ctx context.Context) (uint64, bool, error) {
			b, err := d.journal.Backlog(ctx, q)
			return b.Taken, b.Waiting > 0 && !d.waitsForSigner(), err
		}})
	}
	return stages
}

// ready asks whether a request could be recorded now. Relays play no part:
// roots are taken while every one of them is down.
func (d *daemon) ready(ctx context.Context) error {
	if _, err := d.journal.Head(ctx); err != nil {
		return err
	}
	if err := d.journal.AwaitSafeToWrite(ctx); err != nil {
		return err
	}
	return d.canSign(ctx)
}

func (d *daemon) httpURL() string { return "http://" + config.Address(d.http.Addr().String()).Local() }

// These keep HTTP clients from taking the file descriptors that the journal needs.
const (
	maxHTTPConnections = 256
	httpReadTimeout    = 10 * time.Second
	httpWriteTimeout   = 30 * time.Second
	httpIdleTimeout    = 10 * time.Second
)

func (d *daemon) serveHTTP(stop context.Context, b *board.Board, alive func(context.Context) error, m *metrics.Metrics) error {
	site := &web.Site{
		Daemon:  b,
		Healthy: func(ctx context.Context) error { return cmp.Or(alive(ctx), d.journal.Loss().Err()) },
		Ready:   d.ready,
		Metrics: m.Handler(b.Figures),
		Hosts:   []string{string(d.cfg.HTTP.Listen)},
	}
	for _, host := range d.cfg.HTTP.Hosts {
		site.Hosts = append(site.Hosts, string(host))
	}
	server := &http.Server{
		Handler:        site.Handler(),
		ReadTimeout:    httpReadTimeout,
		WriteTimeout:   httpWriteTimeout,
		IdleTimeout:    httpIdleTimeout,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(d.log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(stop, func() { _ = server.Close() })()
	if err := server.Serve(netutil.LimitListener(d.http, maxHTTPConnections)); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}
