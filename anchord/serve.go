package anchord

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/api"
	"github.com/nostranchor/nostr-anchor/anchord/internal/checkpoint"
	"github.com/nostranchor/nostr-anchor/anchord/internal/control"
	"github.com/nostranchor/nostr-anchor/anchord/internal/delivery"
	"github.com/nostranchor/nostr-anchor/anchord/internal/intake"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/members"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/anchord/internal/stamper"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// drainTimeout bounds a stop. Whatever it cuts short is done on the next start.
const drainTimeout = 3 * time.Second

// serve runs the pipeline. Its parts take no new work once stop ends, and give
// up what they hold once work ends. If one fails, all stop: starting again is
// the recovery.
func (d *daemon) serve(ctx context.Context, ready func(Info)) error {
	g, stop := errgroup.WithContext(ctx)
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()

	couriers := delivery.New(d.journal, d.index, d.relays, d.cfg.Reread, d.key, d.log)
	defer couriers.Close()
	stamps := &stamper.Stamper{
		Journal: d.journal, Index: d.index, Key: d.key, URL: d.cfg.TSA.URL.Secret(), Deliver: couriers.Offer, Log: d.log, Due: pause.NewBell(),
	}
	batches := members.New(d.journal, d.index, d.log)
	in := d.intake(func(e journal.Entry) {
		if e.Batch != nil {
			batches.Hold(e)
			return
		}
		couriers.Offer(e)
		stamps.Due.Ring()
	})
	acts := &control.Control{Journal: d.journal, Index: d.index, Delivery: couriers, Members: batches, Terms: in.Terms, Log: d.log}
	checkpoints := d.checkpoints(in)
	calls := &api.API{Conn: d.nc, Prefix: d.cfg.NATS.Prefix, Intake: in, Control: acts, Journal: d.journal, Index: d.index, Log: d.log}
	stopCalls, err := calls.Start(work)
	if err != nil {
		return err
	}

	following, stopFollowing := context.WithCancel(work)
	defer stopFollowing()
	g.Go(func() error {
		return d.index.Follow(following, func(r record.Record) { couriers.Observe(r); batches.Observe(r) })
	})
	g.Go(func() error { batches.Run(stop); return nil })
	g.Go(func() error { return in.Consume(stop, work, d.requests, d.cfg.NATS.Prefix) })
	g.Go(func() error { couriers.Run(stop, work); return nil })
	g.Go(func() error { acts.FinishCancellations(stop); return nil })
	g.Go(func() error { checkpoints.Run(stop, d.cfg.Checkpoint.Interval.Duration); return nil })
	g.Go(func() error { return d.serveHTTP(stop) })
	if in.Terms.Timestamp {
		g.Go(func() error { stamps.Run(stop); return nil })
	} else {
		d.log.Warn("no time-stamp authority is set (tsa.url), so anchors get no token; that evidence cannot be added afterwards")
	}
	if d.embedded != nil {
		g.Go(func() error { return d.embedded.Watch(stop) })
	}
	g.Go(func() error {
		<-stop.Done()
		d.log.Info("stopping")
		time.AfterFunc(drainTimeout, abandon)
		in.Hurry()
		stopCalls()
		stopFollowing() // only now, since a call may be waiting for the index
		return nil
	})

	info := Info{NATSURL: d.natsURL, HTTPURL: "http://" + d.http.Addr().String(), Signer: d.key.Public()}
	for _, r := range d.relays {
		info.Relays = append(info.Relays, r.URL.URL)
	}
	d.log.Info("ready", "signer", info.Signer, "nats", info.NATSURL, "http", info.HTTPURL,
		"relays", len(d.relays), "quorum", in.Terms.Policy.Quorum, "require", in.Terms.Policy.Require, "data_dir", d.cfg.DataDir)
	if ready != nil {
		ready(info)
	}
	return g.Wait()
}

func (d *daemon) intake(deliver func(journal.Entry)) *intake.Intake {
	terms := lifecycle.Terms{Policy: d.cfg.Policy(d.relays), LocalRelay: d.localRelay, Timestamp: d.cfg.TSA.URL.Secret() != ""}
	return &intake.Intake{Journal: d.journal, Index: d.index, Key: d.key, Terms: terms, Deliver: deliver, Log: d.log, Window: d.cfg.Batch.Window.Duration}
}

func (d *daemon) checkpoints(in *intake.Intake) *checkpoint.Checkpoints {
	return &checkpoint.Checkpoints{Intake: in, FirstSeries: string(d.cfg.NATS.JournalStream)}
}

func (d *daemon) serveHTTP(stop context.Context) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", d.readyz)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, ErrorLog: slog.NewLogLogger(d.log.Handler(), slog.LevelDebug)}
	defer context.AfterFunc(stop, func() { _ = server.Close() })()
	if err := server.Serve(d.http); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}

// readyz asks whether a request could be recorded now. Relays play no part:
// roots are taken while every one of them is down.
func (d *daemon) readyz(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	if _, err := d.journal.Head(ctx); err != nil {
		http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ready")
}
