package anchord

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/board"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/delivery"
	"github.com/nostranchor/nostr-anchor/anchord/internal/health"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/metrics"
	"github.com/nostranchor/nostr-anchor/anchord/internal/web"
)

func (d *daemon) board(couriers *delivery.Delivery) *board.Board {
	b := &board.Board{Journal: d.journal, Index: d.index, Delivery: couriers, Terms: d.terms, Signer: d.key.Public()}
	b.Queues = append(b.Queues, journal.QueueOf(d.requests))
	for _, input := range d.inputs {
		b.Queues = append(b.Queues, journal.QueueOf(input))
	}
	return b
}

// aliveness returns the check behind /healthz and the watchdog. It fails only
// where a restart could help, so not for a relay, nor for a server that is gone.
func (d *daemon) aliveness(queues []journal.Queue) func(context.Context) error {
	check := &health.Check{Patience: time.Minute + 2*d.cfg.Batch.Window.Duration, Stages: []health.Stage{{Name: "the index", Read: d.index.Progress}}}
	for _, q := range queues {
		check.Stages = append(check.Stages, health.Stage{Name: "intake from " + q.Stream, Read: func(ctx context.Context) (uint64, bool, error) {
			b, err := d.journal.Backlog(ctx, q)
			return b.Taken, b.Waiting > 0, err
		}})
	}
	return func(ctx context.Context) error {
		if d.embedded == nil && d.nc.IsReconnecting() {
			return nil
		}
		return check.Alive(ctx)
	}
}

// ready asks whether a request could be recorded now. Relays play no part:
// roots are taken while every one of them is down.
func (d *daemon) ready(ctx context.Context) error {
	_, err := d.journal.Head(ctx)
	return err
}

func (d *daemon) httpURL() string { return "http://" + config.Address(d.http.Addr().String()).Local() }

func (d *daemon) serveHTTP(stop context.Context, b *board.Board, alive func(context.Context) error, m *metrics.Metrics) error {
	site := &web.Site{Daemon: b, Alive: alive, Ready: d.ready, Metrics: m.Handler(b.Figures), Hosts: []string{string(d.cfg.HTTP.Listen)}}
	for _, host := range d.cfg.HTTP.Hosts {
		site.Hosts = append(site.Hosts, string(host))
	}
	server := &http.Server{
		Handler: site.Handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(d.log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(stop, func() { _ = server.Close() })()
	if err := server.Serve(d.http); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}
