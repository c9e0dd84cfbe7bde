package delivery

import (
	"context"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/metrics"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/relay"
)

const (
	// window is how many events are in flight to one relay. nostr-rs-relay
	// drops its OKs past 128.
	window = 100
	// maxSettling is how many more may have their OK, and await their record.
	maxSettling = 2 * window
	// queueSize bounds the memory that a slow relay can hold, at some 4 KB for
	// each anchor. What does not fit is read back from the journal in its turn.
	queueSize = 1 << 14
	// maxRetryLevel makes 2^9 seconds the longest wait between two attempts.
	maxRetryLevel = 9
	// busyRetryLevel spaces the attempts while new anchors wait. The index then
	// lags, and most of what it says is owed has just been delivered.
	busyRetryLevel = 3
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
	relay  config.Relay
	meter  *metrics.Relay
	// trouble is the latest setback since the relay last served an event.
	trouble atomic.Pointer[string]

	started sync.Once
	// employed ends with a stop, or with a reload that leaves the relay out.
	employed context.Context
	dismiss  func()

	queue    chan queued   // new anchors, which need no read of the journal
	slots    chan struct{} // the window
	settling chan struct{}
	// resends weighs each resend in flight by its share of resendLead.
	resends *semaphore.Weighted
	// complaints keeps a troubled relay to one warning a minute.
	complaints rate.Sometimes
	errands    errands
	// behind asks for a sweep of everything that is owed.
	behind    atomic.Bool
	connected atomic.Bool
	inFlight  sync.WaitGroup
}

// newCourier starts connecting to the relay.
func newCourier(d *Delivery, r config.Relay) *courier {
	url, client := r.URL.String(), relay.NewClient(r.URL.URL, relay.Options{Key: d.key, Gap: r.Rate.Gap, Logger: d.log})
	employed, dismiss := context.WithCancel(context.Background())
	return &courier{
		Delivery: d, url: url, client: client, reader: newReader(client), relay: r, meter: d.metrics.Relay(url), employed: employed, dismiss: dismiss,
		queue: make(chan queued, queueSize), slots: make(chan struct{}, window), settling: make(chan struct{}, maxSettling),
		resends: semaphore.NewWeighted(int64(resendLead)), complaints: rate.Sometimes{Interval: time.Minute},
	}
}

type queued struct {
	*errand
	parcel *parcel
}

// takesOffers is false while the relay is away: the sweep that begins each
// connection finds what it missed, so nothing need be held for it.
func (c *courier) takesOffers() bool {
	if !c.connected.Load() {
		c.behind.Store(true)
		return false
	}
	return true
}

func (c *courier) offer(p *parcel) {
	e := c.errands.claim(p.key.ID)
	if e == nil {
		// The errand in hand may have begun before this anchor was reopened.
		c.behind.CompareAndSwap(false, p.began.Revision > 1)
		p.answered(c.url)
		return
	}
	select {
	case c.queue <- queued{e, p}:
	default:
		c.errands.release(e)
		c.behind.Store(true)
		p.answered(c.url)
	}
}

func (c *courier) run(stop, work context.Context) {
	var reads sync.WaitGroup
	reads.Go(func() { c.reader.run(work) })
	reads.Go(func() { c.reread(stop, work) })

	for stop.Err() == nil {
		lost, err := c.client.Connected(stop)
		if err != nil {
			break
		}
		connected, disconnect := context.WithCancel(stop)
		c.connected.Store(true)
		var loops sync.WaitGroup
		loops.Go(func() { c.sendNew(connected, work) })
		loops.Go(func() { c.resend(connected, work) })
		select {
		case <-lost:
		case <-stop.Done():
		}
		c.connected.Store(false)
		disconnect()
		loops.Wait()
		for range len(c.queue) {
			c.errands.release((<-c.queue).errand)
		}
		// The next connection's sweep would skip what these still claim.
		c.inFlight.Wait()
	}
	c.reader.close()
	reads.Wait()
}

func (c *courier) sendNew(connected, work context.Context) {
	for connected.Err() == nil {
		select {
		case q := <-c.queue:
			c.launch(connected, q.errand, func() { c.deliver(work, q.errand, q.parcel) })
		case <-connected.Done():
		}
	}
}

// launch runs the delivery of a claimed anchor once the window has room. It
// reports false if the connection ended first.
func (c *courier) launch(connected context.Context, e *errand, deliver func()) bool {
	select {
	case c.slots <- struct{}{}:
		e.seat = c.slots
		e.begun.Store(true)
		c.inFlight.Go(func() {
			deliver()
			c.errands.release(e)
			<-e.seat
		})
		return true
	case <-connected.Done():
		c.errands.release(e)
		return false
	}
}

// leaveWindow lets another event be sent while this one is read back and recorded.
func (c *courier) leaveWindow(e *errand) {
	select {
	case c.settling <- struct{}{}:
		<-e.seat
		e.seat = c.settling
	default:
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
		} else if len(c.queue) == 0 || level >= busyRetryLevel {
			now := c.journal.Now()
			c.sweep(connected, work, now.Add(-time.Second<<(level+2)), now)
		}
		if !pause.For(connected, time.Second) {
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
		e := c.errands.claim(key.ID)
		resend := func() {
			defer c.resends.Release(share)
			c.redeliver(work, e, key)
		}
		if e == nil || !c.launch(connected, e, resend) {
			c.resends.Release(share)
		}
	}
}

// redeliver reads the journal first, since the index may lag behind it.
func (c *courier) redeliver(work context.Context, e *errand, key journal.Key) {
	latest, err := c.journal.Latest(work, key)
	if err != nil {
		c.log.Warn("cannot read an anchor that is owed; will retry", "id", key.ID, "err", err)
		return
	}
	c.deliver(work, e, newParcel(latest))
}
