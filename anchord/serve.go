package anchord

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/api"
	"github.com/nostranchor/nostr-anchor/anchord/internal/checkpoint"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/control"
	"github.com/nostranchor/nostr-anchor/anchord/internal/delivery"
	"github.com/nostranchor/nostr-anchor/anchord/internal/inputs"
	"github.com/nostranchor/nostr-anchor/anchord/internal/intake"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/members"
	"github.com/nostranchor/nostr-anchor/anchord/internal/metrics"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/anchord/internal/stamper"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// drainTimeout bounds a stop. Whatever it cuts short is done on the next start.
const drainTimeout = 3 * time.Second

// serve runs the pipeline. Its parts take no new work once stop ends, and give
// up what they hold once work ends. If one fails, all stop: starting again is
// the recovery.
func (d *daemon) serve(ctx context.Context) error {
	g, stop := errgroup.WithContext(ctx)
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()

	meters := metrics.New()
	couriers := delivery.New(d.journal, d.index, d.cfg.Reread, d.key, meters, d.log)
	couriers.Employ(d.relays)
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
	acts := &control.Control{Journal: d.journal, Index: d.index, Delivery: couriers, Members: batches, Terms: d.terms, Log: d.log}
	checkpoints := d.checkpoints(in)
	view := d.board(couriers)
	alive := d.aliveness(view.Queues)
	calls := &api.API{Conn: d.nc, Prefix: d.cfg.NATS.Prefix, Intake: in, Control: acts, Board: view, Journal: d.journal, Index: d.index, Log: d.log}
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
	for i, input := range d.cfg.Inputs {
		g.Go(func() error { return in.ConsumeInput(stop, work, d.inputs[i], mapping(input)) })
	}
	g.Go(func() error { couriers.Run(stop, work); return nil })
	g.Go(func() error { acts.FinishCancellations(stop); return nil })
	g.Go(func() error { checkpoints.Run(stop, d.cfg.Checkpoint.Interval.Duration); return nil })
	g.Go(func() error { return d.serveHTTP(stop, view, alive, meters) })
	if d.terms().Timestamp {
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
		d.systemd.Stopping()
		time.AfterFunc(drainTimeout, abandon)
		in.Hurry()
		stopCalls()
		stopFollowing() // only now, since a call may be waiting for the index
		return nil
	})

	d.announce()
	g.Go(func() error { d.reloadOnRequest(stop, couriers); return nil })
	g.Go(func() error { d.systemd.Watchdog(stop, alive); return nil })
	return g.Wait()
}

// announce tells everyone who waits that the daemon takes requests.
func (d *daemon) announce() {
	info, policy := Info{NATSURL: d.natsURL, HTTPURL: d.httpURL(), Signer: d.key.Public()}, d.terms().Policy
	for _, r := range d.relays {
		info.Relays = append(info.Relays, r.URL.URL)
	}
	d.log.Info("ready", "signer", info.Signer, "nats", info.NATSURL, "http", info.HTTPURL,
		"relays", len(d.relays), "quorum", policy.Quorum, "require", policy.Require, "data_dir", d.cfg.DataDir)
	d.systemd.Ready(d.status())
	if d.opts.Ready != nil {
		d.opts.Ready(info)
	}
}

func mapping(in config.Input) inputs.Mapping {
	return inputs.Mapping{Source: in.Source, Passport: in.Passport.Passport, Root: in.Root.Pointer, Size: in.Size.Pointer, Scope: in.Scope.Pointer}
}

func (d *daemon) intake(deliver func(journal.Entry)) *intake.Intake {
	return &intake.Intake{Journal: d.journal, Index: d.index, Key: d.key, Terms: d.terms, Deliver: deliver, Log: d.log, Window: d.cfg.Batch.Window.Duration}
}

func (d *daemon) checkpoints(in *intake.Intake) *checkpoint.Checkpoints {
	return &checkpoint.Checkpoints{Intake: in, FirstSeries: string(d.cfg.NATS.JournalStream)}
}
