package delivery

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/health"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

// workers returns those of the relays that are configured now.
func (d *Delivery) workers() []*relayWorker { return *d.current.Load() }

// SetRelays starts and stops workers to match the list. A relay whose settings are
// unchanged keeps its worker and its connection. It must not be called concurrently.
func (d *Delivery) SetRelays(relays []config.Relay) {
	old := d.workers()
	workers := make([]*relayWorker, len(relays))
	for i, r := range relays {
		unchanged := slices.IndexFunc(old, func(w *relayWorker) bool { return reflect.DeepEqual(w.relay, r) })
		if unchanged >= 0 {
			workers[i] = old[unchanged]
		} else {
			workers[i] = newRelayWorker(d.cfg, d.recorder, r)
		}
	}
	d.current.Store(&workers)

	for _, w := range old {
		if !slices.Contains(workers, w) {
			// What it had queued is still owed, and a new worker sweeps for that.
			w.stop()
			w.client.Close()
		}
		if !d.isConfigured(w.url) {
			w.meter.Forget()
		}
	}
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

func (d *Delivery) isConfigured(url string) bool {
	return slices.ContainsFunc(d.workers(), func(w *relayWorker) bool { return w.url == url })
}

// Run delivers until stop ends. Attempts under way may take until work ends.
func (d *Delivery) Run(stop, work context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for {
		select {
		case <-d.changed:
		case <-stop.Done():
			return
		}
		for _, w := range d.workers() {
			w.start.Do(func() {
				running.Go(func() { w.run(stop, work) })
			})
		}
		running.Go(func() { d.warnOfRemovedRelays(stop) })
	}
}

func (d *Delivery) warnOfRemovedRelays(ctx context.Context) {
	if d.cfg.Index.Sync(ctx) != nil {
		return
	}
	for _, url := range d.cfg.Index.RelaysWithBacklog() {
		if !d.isConfigured(url) {
			d.cfg.Log.Warn("anchors are owed to a relay that is not configured; the complete ones need nothing, "+
				"and `anchord retry --all` puts the others under today's relays", "relay", url)
		}
	}
}

// Close drops the connections.
func (d *Delivery) Close() {
	for _, w := range d.workers() {
		w.client.Close()
	}
}

// Health returns how each relay is doing, in the configuration's order.
func (d *Delivery) Health() (relays []overview.Relay) {
	for _, w := range d.workers() {
		connected, err := w.client.State()
		r := overview.Relay{
			URL:       w.url,
			Connected: connected,
			Throttled: w.client.Gap() > w.relay.Rate.Gap,
			Backlog:   d.cfg.Index.Backlog(w.url),
		}
		w.condition.describe(&r, err)
		relays = append(relays, r)
	}
	return relays
}

// Stages returns the workers, for the watchdog.
func (d *Delivery) Stages() (stages []health.Stage) {
	for _, w := range d.workers() {
		stages = append(stages, health.Stage{Name: "delivery to " + w.url, Read: w.progress})
	}
	return stages
}
