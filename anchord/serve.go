package anchord

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/api"
	"github.com/nostranchor/nostr-anchor/anchord/internal/attest"
	"github.com/nostranchor/nostr-anchor/anchord/internal/board"
	"github.com/nostranchor/nostr-anchor/anchord/internal/checkpoint"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/control"
	"github.com/nostranchor/nostr-anchor/anchord/internal/delivery"
	"github.com/nostranchor/nostr-anchor/anchord/internal/inputs"
	"github.com/nostranchor/nostr-anchor/anchord/internal/intake"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/members"
	"github.com/nostranchor/nostr-anchor/anchord/internal/metrics"
	"github.com/nostranchor/nostr-anchor/anchord/internal/replicas"
	"github.com/nostranchor/nostr-anchor/anchord/internal/scopes"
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

	peers := d.peers()
	if err := d.beginBatching(ctx, peers); ctx.Err() != nil {
		return nil // told to stop while starting
	} else if err != nil {
		return err
	}
	meters := metrics.New()
	workers := delivery.New(delivery.Config{Journal: d.journal, Index: d.index, Reread: d.cfg.Reread, Key: d.key, Metrics: meters, Log: d.log})
	workers.SetRelays(d.relays)
	defer workers.Close()
	attesters := d.attesters(workers.Offer)
	batches := members.New(d.journal, d.index, workers.Offer, d.log)
	in := d.intake(func(e journal.Entry) {
		if e.Batch != nil {
			batches.Hold(e)
			return
		}
		workers.Offer(e)
		for _, a := range attesters {
			a.Notify()
		}
	})
	acts := &control.Control{Journal: d.journal, Index: d.index, Delivery: workers, Members: batches, Terms: d.terms, Log: d.log}
	checkpoints := d.checkpoints(in)
	reviewer := scopes.New(d.index, d.journal.Now, d.log)
	view := &board.Board{
		Journal: d.journal, Index: d.index, Delivery: workers, Attesters: attesters, Queues: d.queues(),
		Terms: d.terms, Signer: d.key.Public(), RemoteSigner: d.signerHealth, Intake: in, Peers: peers, Scopes: reviewer,
		Reload: d.lastReload.Load,
	}
	alive := d.aliveness(workers)
	calls := &api.API{Conn: d.nc, Prefix: d.cfg.NATS.Prefix, Intake: in, Control: acts, Board: view, Journal: d.journal, Index: d.index, Log: d.log}
	stopCalls, err := calls.Start(work)
	if err != nil {
		return err
	}

	following, stopFollowing := context.WithCancel(work)
	defer stopFollowing()
	g.Go(func() error { d.journal.Watch(stop, d.checkJournalFiles, d.log); return nil })
	g.Go(func() error {
		return d.index.Follow(following, func(r record.Record) {
			workers.Observe(r)
			batches.Observe(r)
			calls.Observe(r)
		})
	})
	g.Go(func() error { return peers.Run(stop) })
	g.Go(func() error { return d.serveHTTP(stop, view, alive, meters) })
	if d.httpAPI != nil {
		// The extra second is for the replies to calls that were given up.
		g.Go(func() error { return d.httpAPI.Serve(stop, calls, drainTimeout+time.Second, d.log) })
	}

	// These write records, so they end once the journal is known to be damaged.
	writing := d.untilDamaged(stop)
	g.Go(func() error { batches.Run(writing); return nil })
	g.Go(func() error { return in.Consume(writing, work, d.requests, d.cfg.NATS.Prefix) })
	for i, input := range d.cfg.Inputs {
		g.Go(func() error { return in.ConsumeInput(writing, work, d.inputs[i], mapping(input)) })
	}
	g.Go(func() error { workers.Run(writing, work); return nil })
	g.Go(func() error { acts.FinishCancellations(writing); return nil })
	g.Go(func() error { reviewer.Run(writing); return nil })
	g.Go(func() error { checkpoints.Run(writing, d.cfg.Checkpoint.Interval.Duration); return nil })
	for _, a := range attesters {
		g.Go(func() error { a.Run(writing); return nil })
	}
	if d.embedded != nil {
		g.Go(func() error { return d.embedded.Watch(stop) })
	}
	g.Go(func() error {
		<-stop.Done()
		d.log.Info("stopping")
		d.systemd.Stopping()
		time.AfterFunc(drainTimeout, abandon)
		in.Flush()
		stopCalls()
		stopFollowing() // only now, since a call may be waiting for the index
		return nil
	})

	d.awaitFirstScan(stop)
	d.warnOfAnotherKey(stop)
	d.announce()
	g.Go(func() error { d.reloadOnRequest(stop, workers, peers); return nil })
	g.Go(func() error { d.systemd.Watchdog(stop, alive); return nil })
	return g.Wait()
}

// attesters returns one for each kind of evidence of time that is configured.
func (d *daemon) attesters(deliver func(journal.Entry)) (attesters []attest.Attester) {
	cfg := attest.Config{Journal: d.journal, Index: d.index, Key: d.patientKey(), Deliver: deliver, Log: d.log}
	if tsa := d.cfg.TSA; tsa.URL.Secret() != "" {
		attesters = append(attesters, attest.NewRFC3161(cfg, tsa.URL, tsa.Rate.Gap, d.path("unread-tokens")))
	} else {
		d.log.Warn("no time-stamp authority is set (tsa.url), so anchors get no token; that evidence cannot be added afterwards")
	}
	if len(d.cfg.OTS.Allowed()) > 0 {
		attesters = append(attesters, attest.NewOTS(cfg, d.cfg.OTS))
	}
	return attesters
}

func (d *daemon) untilDamaged(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		select {
		case <-d.journal.Damaged():
		case <-ctx.Done():
		}
	}()
	return ctx
}

// firstScanWait is how long a start waits to know that the journal is whole. A large
// one takes longer, and is read through while the daemon works.
const firstScanWait = time.Second

// awaitFirstScan also sees that a loss is noted before an export could follow the start.
func (d *daemon) awaitFirstScan(ctx context.Context) {
	select {
	case <-d.journal.Scanned():
	case <-time.After(firstScanWait):
	case <-ctx.Done():
	}
	if d.journal.Loss().Err() != nil {
		_ = d.journal.NoteLoss(ctx) // Watch tries again, and logs a failure
	}
}

// announce tells everyone who waits that the daemon takes requests.
func (d *daemon) announce() {
	info, policy := Info{NATSURL: d.natsURL, HTTPURL: d.httpURL(), Signer: d.key.Public()}, d.terms().Policy
	for _, r := range d.relays {
		info.Relays = append(info.Relays, r.URL.URL)
	}
	if d.httpAPI != nil {
		info.APIURL = d.httpAPI.URL()
		d.log.Info("serving the HTTP API", "api", info.APIURL, "clients", len(d.cfg.API.Clients))
	}
	d.log.Info("ready", "signer", info.Signer, "nats", info.NATSURL, "http", info.HTTPURL,
		"relays", len(d.relays), "quorum", policy.Quorum, "require", policy.Require, "data_dir", d.cfg.DataDir)
	if err := d.journal.Loss().Err(); err != nil {
		d.log.Error("the daemon is up only to report this", "err", err)
	}
	d.systemd.Ready(d.status())
	if d.opts.Ready != nil {
		d.opts.Ready(info)
	}
}

// peers compares this daemon's settings with those of the others on its journal.
func (d *daemon) peers() *replicas.Peers {
	host, _ := os.Hostname() // the name is only for people
	settings := func() replicas.Settings {
		return replicas.SettingsOf(d.key.Public().String(), d.terms().Policy).WithBatch(d.cfg.Batch)
	}
	return replicas.New(d.nc, d.cfg.NATS.Prefix, host+":"+d.cfg.DataDir, settings, d.log)
}

// beginBatching readies the journal for the batch settings, unless a daemon that is
// running has others.
func (d *daemon) beginBatching(ctx context.Context, peers *replicas.Peers) error {
	if err := peers.Listen(); err != nil {
		return err
	}
	// No other daemon can have reached an embedded server yet.
	if d.embedded == nil {
		if err := peers.RequireAgreement(ctx, d.journal.HasCompactBatches()); err != nil {
			return fmt.Errorf("%w: %w", ErrConfig, err)
		}
	}
	if d.cfg.Batch.Window.Duration == 0 {
		return nil
	}
	if err := d.journal.OpenClaims(ctx); err != nil {
		d.log.Warn("claims lists are not kept, so an export will rebuild them from their members' records", "err", err)
	}
	if d.cfg.Batch.Compact() {
		return d.journal.AllowCompactBatches(ctx)
	}
	return nil
}

func mapping(in config.Input) inputs.Mapping {
	return inputs.Mapping{
		Source: in.Source, Passport: in.Passport.Passport, RootEncoding: in.RootEncoding,
		Root: in.Root.Pointer, Size: in.Size.Pointer, Scope: in.Scope.Pointer,
	}
}

func (d *daemon) intake(deliver func(journal.Entry)) *intake.Intake {
	return &intake.Intake{Journal: d.journal, Index: d.index, Key: d.key, Remote: d.remote, Terms: d.terms, Deliver: deliver, Log: d.log, Batch: d.cfg.Batch}
}

func (d *daemon) checkpoints(in *intake.Intake) *checkpoint.Checkpoints {
	return &checkpoint.Checkpoints{Intake: in, Journal: string(d.cfg.NATS.JournalStream), FirstSeries: d.firstSeries}
}
