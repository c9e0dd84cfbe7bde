package delivery

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

// couriers returns those that are employed now.
func (d *Delivery) couriers() []*courier { return *d.staff.Load() }

// Employ makes these the relays. One that is as it was keeps its courier and its
// connection. It must not be called concurrently.
func (d *Delivery) Employ(relays []config.Relay) {
	was, staff := d.couriers(), make([]*courier, len(relays))
	for i, r := range relays {
		if kept := slices.IndexFunc(was, func(c *courier) bool { return reflect.DeepEqual(c.relay, r) }); kept >= 0 {
			staff[i] = was[kept]
		} else {
			staff[i] = newCourier(d, r)
		}
	}
	d.staff.Store(&staff)
	for _, c := range was {
		if !slices.Contains(staff, c) {
			// What it had in hand is still owed, and any successor sweeps for that.
			c.dismiss()
			c.client.Close()
		}
		if !d.employs(c.url) {
			c.meter.Forget()
		}
	}
	select {
	case d.staffed <- struct{}{}:
	default:
	}
}

func (d *Delivery) employs(url string) bool {
	return slices.ContainsFunc(d.couriers(), func(c *courier) bool { return c.url == url })
}

// Run delivers until stop ends. Deliveries under way may take until work ends.
func (d *Delivery) Run(stop, work context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for {
		select {
		case <-d.staffed:
		case <-stop.Done():
			return
		}
		for _, c := range d.couriers() {
			c.started.Do(func() {
				wg.Go(func() {
					defer context.AfterFunc(stop, c.dismiss)()
					c.run(c.employed, work)
				})
			})
		}
		wg.Go(func() { d.warnOfRemovedRelays(stop) })
	}
}

func (d *Delivery) warnOfRemovedRelays(ctx context.Context) {
	if d.index.Sync(ctx) != nil {
		return
	}
	for _, url := range d.index.Creditors() {
		if !d.employs(url) {
			d.log.Warn("anchors are owed to a relay that is not configured; they wait until it is, or until `anchord retry`", "relay", url)
		}
	}
}

// Close drops the connections.
func (d *Delivery) Close() {
	for _, c := range d.couriers() {
		c.client.Close()
	}
}

// Health returns how each relay is doing, in the configuration's order.
func (d *Delivery) Health() (relays []overview.Relay) {
	for _, c := range d.couriers() {
		connected, err := c.client.State()
		r := overview.Relay{URL: c.url, Connected: connected, Throttled: c.client.Gap() > c.relay.Rate.Gap, Backlog: d.index.Backlog(c.url)}
		if trouble := c.trouble.Load(); err != nil {
			r.Trouble = err.Error()
		} else if trouble != nil {
			r.Trouble = *trouble
		}
		relays = append(relays, r)
	}
	return relays
}
