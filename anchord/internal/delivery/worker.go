package delivery

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/metrics"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const (
	// maxQueued bounds the memory that a slow relay can hold, at some 4 KB for each
	// anchor. What does not fit is found by a sweep, in its source's turn.
	maxQueued = 1 << 14
	// maxRunning bounds the attempts that are sending, reading back or being recorded.
	maxRunning = 300
)

// A relayWorker delivers to one relay.
type relayWorker struct {
	Config
	recorder *recorder
	relay    config.Relay
	url      string
	client   *relay.Client
	meter    *metrics.Relay

	queue    *fairQueue
	sweeper  *sweeper
	readBack *readBack
	// wake tells dispatch that the queue has grown, or that there may be room.
	wake *pause.Signal

	start sync.Once
	// running ends with stop, which a reload calls if it leaves the relay out.
	running context.Context
	stop    func()

	mu sync.Mutex
	// session ends when the relay or the journal can no longer be reached. It is
	// nil before the first.
	session context.Context
	// attempts holds the one attempt, queued or started, that an anchor may have.
	attempts map[anchor.ID]*attempt

	// These count attempts: those that have started and not finished, those of them
	// that hold a place in the relay's window, and those that wait for the relay.
	unfinished, sending, awaitingRelay atomic.Int64
	// steps moves whenever an attempt has heard from the relay or has finished.
	steps atomic.Uint64

	condition condition
	// warnings keeps a troubled relay to one warning a minute.
	warnings rate.Sometimes
}

// newRelayWorker starts connecting to the relay.
func newRelayWorker(cfg Config, rec *recorder, r config.Relay) *relayWorker {
	w := &relayWorker{
		Config:    cfg,
		recorder:  rec,
		relay:     r,
		url:       r.URL.String(),
		client:    relay.NewClient(r.URL.URL, relay.Options{Signer: cfg.Key, Gap: r.Rate.Gap, Logger: cfg.Log}),
		meter:     cfg.Metrics.Relay(r.URL.String()),
		queue:     newFairQueue(),
		wake:      pause.NewSignal(),
		attempts:  map[anchor.ID]*attempt{},
		condition: condition{latest: overview.Idle, connectedUntil: cfg.Journal.Now()},
		warnings:  rate.Sometimes{Interval: time.Minute},
	}
	w.sweeper = newSweeper(w)
	w.readBack = &readBack{client: w.client}
	w.running, w.stop = context.WithCancel(context.Background())
	return w
}

// run holds one session after another, until the daemon or the worker is stopped.
func (w *relayWorker) run(stop, work context.Context) {
	defer context.AfterFunc(stop, w.stop)()
	var rereading sync.WaitGroup
	defer rereading.Wait()
	rereading.Go(func() { w.reread(w.running, work) })

	for w.running.Err() == nil {
		relayLost, err := w.client.Connected(w.running)
		if err != nil {
			return
		}
		// A daemon that cannot read the journal would not hear of a cancellation.
		journalLost, err := w.Journal.InContact(w.running)
		if err != nil {
			return
		}
		w.runSession(work, relayLost, journalLost)
	}
}

// runSession delivers until the relay or the journal is lost. It then forgets
// what is queued, since the sweep that begins the next session finds it again.
func (w *relayWorker) runSession(work context.Context, relayLost, journalLost <-chan struct{}) {
	session, end := context.WithCancel(w.running)
	w.setSession(session)
	var running sync.WaitGroup
	running.Go(func() { w.dispatch(session, work) })
	running.Go(func() { w.sweeper.run(session) })

	select {
	case <-relayLost:
		w.condition.disconnected(w.Journal.Now())
	case <-journalLost:
		if w.running.Err() == nil {
			w.Log.Warn("the journal cannot be read, so nothing is sent until it can", "relay", w.url)
		}
	case <-session.Done():
	}
	end()
	running.Wait()
	for a := w.queue.pop(); a != nil; a = w.queue.pop() {
		w.finish(a)
	}
}

func (w *relayWorker) setSession(session context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.session = session
}

// inSession needs w.mu.
func (w *relayWorker) inSession() bool { return w.session != nil && w.session.Err() == nil }

// dispatch starts the next attempt whenever there is room for it. It returns once
// the session has ended, and so has every attempt that it started.
func (w *relayWorker) dispatch(session, work context.Context) {
	var started sync.WaitGroup
	defer started.Wait()
	for session.Err() == nil {
		var a *attempt
		if w.hasRoom() {
			a = w.queue.pop()
		}
		if a == nil {
			w.wake.Wait(session, time.Second)
			continue
		}
		w.sweeper.noteTaken(a.lane)
		w.unfinished.Add(1)
		a.enterWindow()
		started.Go(func() {
			a.run(work)
			a.leaveWindow()
			w.finish(a)
			w.unfinished.Add(-1)
			w.wake.Notify()
		})
	}
}

// hasRoom holds attempts back in the queue, where sources take turns, until the
// relay is ready for them.
func (w *relayWorker) hasRoom() bool {
	return w.sending.Load() < int64(w.client.Window()) && w.unfinished.Load() < maxRunning
}

// prepare returns an attempt for an anchor that was offered, or nil if there is
// to be none now.
func (w *relayWorker) prepare(e journal.Entry) *attempt {
	known, ok := w.statusIn(e.Record)
	if !ok || !lifecycle.Owed(e.Record, known) {
		return nil
	}
	if w.queue.len() >= maxQueued {
		w.sweeper.request(e.Source)
		return nil
	}
	a, isNew := w.claim(journal.KeyOf(e.Record))
	if a != nil && !isNew && e.Revision > 1 {
		// That attempt may have read the anchor before it changed.
		a.repeat.Store(true)
		if w.attemptAt(e.AnchorID) != a {
			w.sweeper.request(e.Source) // it finished just then
		}
	}
	if !isNew {
		return nil
	}
	return a
}

// claim returns the anchor's attempt, and makes one if it has none. Between
// sessions it returns nil.
func (w *relayWorker) claim(key journal.Key) (a *attempt, isNew bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.inSession() {
		return nil, false
	}
	if existing := w.attempts[key.ID]; existing != nil {
		return existing, false
	}
	a = newAttempt(w.session, w, key)
	w.attempts[key.ID] = a
	return a, true
}

func (w *relayWorker) attemptAt(id anchor.ID) *attempt {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.attempts[id]
}

func (w *relayWorker) enqueue(a *attempt, kind laneKind) {
	a.lane = lane{a.key.Source, kind}
	w.queue.push(a.lane, a)
	w.wake.Notify()
}

// resend queues an attempt that will read its record from the journal, unless the
// anchor has an attempt already.
func (w *relayWorker) resend(key journal.Key) {
	if a, isNew := w.claim(key); isNew {
		w.enqueue(a, resends)
	}
}

// finish ends an attempt, and queues the next one at that anchor if it is due now.
func (w *relayWorker) finish(a *attempt) {
	w.mu.Lock()
	delete(w.attempts, a.key.ID)
	w.mu.Unlock()
	a.close()
	w.steps.Add(1)

	// One that was queued as its session ended has hidden its anchor from the next sweep.
	if a.repeat.Load() || a.session.Err() != nil {
		w.resend(a.key)
	}
}

// keepsUpWith reports whether the relay should answer about as soon as the relay
// that has the shortest queue.
func (w *relayWorker) keepsUpWith(shortestQueue int) bool {
	return w.client.Gap() == 0 && w.queue.len() <= shortestQueue+maxRunning
}

// progress tells the watchdog whether there is work that only this daemon holds
// up. To wait for a relay is not to be stuck, since a restart would not help.
func (w *relayWorker) progress(context.Context) (steps uint64, waiting bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.steps.Load(), w.inSession() && len(w.attempts) > 0 && w.awaitingRelay.Load() == 0, nil
}

// statusIn returns what the record says of this worker's relay.
func (w *relayWorker) statusIn(r record.Record) (record.Relay, bool) {
	for _, known := range r.Relays {
		if known.URL == w.url {
			return known, true
		}
	}
	return record.Relay{}, false
}
