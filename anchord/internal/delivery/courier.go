package delivery

import (
	"context"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

const (
	// window is how many events are in flight to one relay. nostr-rs-relay
	// drops its OKs past 128.
	window = 100
	// queueSize bounds the memory that a slow or dead relay can hold.
	queueSize = 1024
	// maxRetryLevel makes 2^9 seconds the longest wait between two attempts.
	maxRetryLevel = 9
	// resendLead is how much of a paced relay's time resends may book ahead, and
	// so about how long they can delay a new anchor.
	resendLead = time.Second
)

// A courier decides what to send to one relay, and when.
type courier struct {
	*Delivery
	url    string
	client *relay.Client
	reader *reader

	queue chan *parcel  // new anchors, which need no read of the journal
	slots chan struct{} // the window
	// resends weighs each resend in flight by its share of resendLead.
	resends *semaphore.Weighted
	// complaints keeps a troubled relay to one warning a minute.
	complaints rate.Sometimes
	// claimed holds the anchors that are queued or in flight.
	claimed sync.Map
	// behind asks for a sweep of everything that is owed.
	behind   atomic.Bool
	inFlight sync.WaitGroup
}

func newCourier(d *Delivery, url string, client *relay.Client) *courier {
	return &courier{
		Delivery: d, url: url, client: client, reader: newReader(client),
		queue: make(chan *parcel, queueSize), slots: make(chan struct{}, window),
		resends: semaphore.NewWeighted(int64(resendLead)), complaints: rate.Sometimes{Interval: time.Minute},
	}
}

func (c *courier) claim(id anchor.ID) bool {
	_, taken := c.claimed.LoadOrStore(id, nil)
	return !taken
}

func (c *courier) offer(p *parcel) {
	if !c.claim(p.key.ID) {
		return
	}
	select {
	case c.queue <- p:
	default:
		c.claimed.Delete(p.key.ID)
		c.behind.Store(true)
	}
}

func (c *courier) run(stop, work context.Context) {
	var reads sync.WaitGroup
	reads.Go(func() { c.reader.run(work) })

	for stop.Err() == nil {
		lost, err := c.client.Connected(stop)
		if err != nil {
			break
		}
		connected, disconnect := context.WithCancel(stop)
		var loops sync.WaitGroup
		loops.Go(func() { c.sendNew(connected, work) })
		loops.Go(func() { c.resend(connected, work) })
		select {
		case <-lost:
		case <-stop.Done():
		}
		disconnect()
		loops.Wait()
		// The next connection's sweep would skip what these still claim.
		c.inFlight.Wait()
	}
	c.reader.close()
	reads.Wait()
}

func (c *courier) sendNew(connected, work context.Context) {
	for connected.Err() == nil {
		select {
		case p := <-c.queue:
			c.launch(connected, p.key.ID, func() { c.deliver(work, p) })
		case <-connected.Done():
		}
	}
}

// launch runs the delivery of a claimed anchor once the window has room. It
// reports false if the connection ended first.
func (c *courier) launch(connected context.Context, id anchor.ID, deliver func()) bool {
	select {
	case c.slots <- struct{}{}:
		c.inFlight.Go(func() {
			deliver()
			c.claimed.Delete(id)
			<-c.slots
		})
		return true
	case <-connected.Done():
		c.claimed.Delete(id)
		return false
	}
}

// resend sweeps everything that is owed when a connection begins, and from then
// on backs off by age, which needs no state for each anchor: every 2^n seconds
// it retries the anchors that are less than 2^(n+2) seconds old.
func (c *courier) resend(connected, work context.Context) {
	c.behind.Store(true)
	for tick := uint(0); ; tick++ {
		level := bits.TrailingZeros(tick)
		if c.behind.Swap(false) || level >= maxRetryLevel {
			if c.index.Sync(connected) != nil {
				c.behind.Store(true)
			}
			c.sweep(connected, work, time.Time{}, time.Time{})
		} else {
			now := time.Now()
			c.sweep(connected, work, now.Add(-time.Second<<(level+2)), now)
		}
		if !sleep(connected, time.Second) {
			return
		}
	}
}

func (c *courier) sweep(connected, work context.Context, since, until time.Time) {
	for key := range c.index.Owed(c.url, since, until) {
		// Even with no pace to keep, half of the window is left to new anchors.
		share := int64(min(max(c.client.Gap(), resendLead/(window/2)), resendLead))
		if c.resends.Acquire(connected, share) != nil {
			return
		}
		resend := func() {
			defer c.resends.Release(share)
			c.redeliver(work, key)
		}
		if !c.claim(key.ID) || !c.launch(connected, key.ID, resend) {
			c.resends.Release(share)
		}
	}
}

// redeliver reads the journal first, since the index may lag behind it.
func (c *courier) redeliver(work context.Context, key journal.Key) {
	e, err := c.journal.Latest(work, key)
	if err != nil {
		c.log.Warn("cannot read an anchor that is owed; will retry", "id", key.ID, "err", err)
		return
	}
	c.deliver(work, newParcel(e))
}
