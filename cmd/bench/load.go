package main

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
)

// maxUnacknowledged keeps requests from overrunning the server's buffer, which
// would drop them. They are acknowledged when queued, so the daemon never starves.
const maxUnacknowledged = 512

// A timing is how long a load took: in all, and for each of its anchors.
type timing struct {
	took   time.Duration
	delays []time.Duration
}

// anchor asks for n new anchors, and waits until each is complete. It sends a
// message every interval, or as fast as it can if that is zero.
func (d *daemon) anchor(ctx context.Context, n int, interval time.Duration) (timing, error) {
	// Made ahead, so that making them takes no CPU from the daemon.
	var messages []message
	for end := d.anchors + n; d.anchors < end; {
		m := messageFor(claim(d.anchors), min(d.perMessage, end-d.anchors))
		messages, d.anchors = append(messages, m), d.anchors+len(m.ids)
	}
	w, err := watch(ctx, d.natsURL, n)
	if err != nil {
		return timing{}, err
	}
	defer w.close()

	began := time.Now()
	if err := send(w, messages, interval); err != nil {
		w.fail(fmt.Errorf("send a request: %w", err))
	}
	if err := w.wait(); err != nil {
		return timing{}, fmt.Errorf("%w; the daemon last logged: %s", err, d.lastLogLine())
	}
	return timing{w.lastComplete.Sub(began), w.delays}, nil
}

func send(w *watcher, messages []message, interval time.Duration) error {
	// The library has a limit of its own, but its wait ignores a lost connection.
	unacknowledged := semaphore.NewWeighted(maxUnacknowledged)
	js, err := jetstream.New(w.conn,
		jetstream.WithPublishAsyncTimeout(patience),
		jetstream.WithPublishAsyncAckHandler(func(jetstream.JetStream, *nats.Msg, *jetstream.PubAck) { unacknowledged.Release(1) }),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) {
			w.fail(fmt.Errorf("queue a request: %w", err))
		}))
	if err != nil {
		return err
	}
	return pace(w.ctx, len(messages), interval, func(i int) error {
		if err := unacknowledged.Acquire(w.ctx, 1); err != nil {
			return err
		}
		w.expect(messages[i].ids)
		_, err := js.PublishAsync("anchord.roots."+source, messages[i].body)
		return err
	})
}

// awaitQuiet waits for half a second in which the daemon stores no record.
func (d *daemon) awaitQuiet(ctx context.Context) error {
	w, err := watch(ctx, d.natsURL, 0)
	if err != nil {
		return err
	}
	defer w.close()
	before := int64(-1)
	err = poll(w.ctx, 500*time.Millisecond, func() (quiet bool, _ error) {
		now := w.records.Load()
		quiet, before = now == before, now
		return quiet, nil
	})
	if err != nil {
		return fmt.Errorf("wait for the last records: %w", err)
	}
	return nil
}

// An outcome is what a load cost a daemon.
type outcome struct {
	timing
	peakMB, diskPerAnchor float64
	// daemonCPU and relaysCPU are what those had used when the last anchor completed.
	daemonCPU, relaysCPU time.Duration
}

// loadFresh puts a load on a new daemon, which is gone before the peer's turn.
func (b bench) loadFresh(ctx context.Context, m mode, roundTrip time.Duration, load func(*daemon) (timing, error)) (o outcome, err error) {
	d, err := b.startDaemon(ctx, m, roundTrip)
	if err != nil {
		return o, err
	}
	defer d.close()
	if o.timing, err = load(d); err != nil {
		return o, err
	}
	if o.daemonCPU, err = d.cpuTime(); err != nil {
		return o, err
	}
	if o.relaysCPU, err = d.relays.cpuTime(); err != nil {
		return o, err
	}
	if o.peakMB, err = d.finish(ctx); err != nil {
		return o, err
	}
	o.diskPerAnchor, err = d.diskPerAnchor()
	return o, err
}
