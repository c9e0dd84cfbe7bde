package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/internal/observation"
)

// A keeper turns sightings into observations and alerts, and stores them.
type keeper struct {
	Options
	archive *archive
	clock   clock
	inbox   chan note
	// outboxes wake each relay's publisher.
	outboxes map[string]chan struct{}
	// scanning counts the scans under way.
	scanning atomic.Int32

	// Only the keeper's own goroutine writes memory, and it reads without the lock.
	mu     sync.RWMutex
	memory *memory

	pending batch
	// unjudged are the anchors that have yet to be checked for a rival.
	unjudged []*kept
	// doubted is since when each of them has waited for a missing link.
	doubted map[*kept]time.Time
	// restUntil is when rivals may next be looked for.
	restUntil time.Time
	// forksJudged counts the memory's forks that need no more alert.
	forksJudged int
}

// A note is a sighting, or an entry to store after the sightings before it.
type note struct {
	relay.Sighting
	relay string
	// live is set if the relay is known to have taken the event in just now.
	live  bool
	entry *entry
}

// A batch is what the next write will hold.
type batch struct {
	events   map[string]bool
	entries  []entry
	observed []observation.Observed
	// after come last, since they may speak of what the observation covers.
	after  []entry
	losses map[relayed]bool
	bytes  int
}

func newBatch() batch { return batch{events: map[string]bool{}, losses: map[relayed]bool{}} }

func (b *batch) firstLoss(a *Alert) bool {
	defer func() { b.losses[relayed{a.Relay, a.EventID}] = true }()
	return !b.losses[relayed{a.Relay, a.EventID}]
}

// An observation must fit the smallest common limit on an event, 64 KiB.
const (
	maxObserved      = 100
	maxObservedBytes = 48 << 10
)

// backdatingSlack is how late an anchor may reach a relay without an alert.
const backdatingSlack = 10 * time.Minute

func newKeeper(opts Options) (*keeper, error) {
	trust, err := witness.Query{Policy: opts.Policy, Signers: opts.Signers, Offline: true}.Trust()
	if err != nil {
		return nil, err
	}
	k := &keeper{
		Options: opts, clock: clock{time.Now()}, inbox: make(chan note, 1024), memory: newMemory(opts.Key.String(), judge.NewTrust(trust)),
		outboxes: map[string]chan struct{}{}, pending: newBatch(), doubted: map[*kept]time.Time{},
	}
	if k.archive, err = openArchive(opts.Dir, opts.Key.String(), k.memory.apply); err != nil {
		return nil, fmt.Errorf("%s: %w", opts.Dir, err)
	}
	if behind := time.Until(k.memory.latest); behind > time.Second {
		return nil, errors.Join(fmt.Errorf("the clock is %s behind this watcher's last observation; set it right, or observations would be dated too early", behind.Round(time.Second)), k.archive.close())
	}
	for _, url := range opts.Relays {
		k.outboxes[url.String()] = make(chan struct{}, 1)
	}
	for _, sharers := range k.memory.byName {
		k.unjudged = append(k.unjudged, sharers[1:]...)
	}
	return k, nil
}

// A clock does not follow the wall clock backwards, which would date a sighting
// before it happened.
type clock struct{ start time.Time }

// date returns a time that is no earlier than t, in whole milliseconds.
func (c clock) date(t time.Time) time.Time {
	wall, steady := t.Round(0), c.start.Round(0).Add(t.Sub(c.start))
	if steady.After(wall) {
		wall = steady
	}
	return wall.Truncate(time.Millisecond).Add(time.Millisecond).UTC()
}

func (k *keeper) run(ctx context.Context) error {
	var due <-chan time.Time
	for {
		select {
		case n := <-k.inbox:
			k.take(n)
			if due == nil {
				due = time.After(k.Window)
			}
			if len(k.pending.observed) < maxObserved && k.pending.bytes < maxObservedBytes && len(k.pending.entries) < 10*maxObserved {
				continue
			}
		case <-due:
		case <-ctx.Done():
			return k.flush()
		}
		if err := k.flush(); err != nil {
			return err
		}
		due = nil
		if len(k.unjudged) > 0 {
			due = time.After(k.Window)
		}
	}
}

func (k *keeper) take(n note) {
	if n.entry != nil {
		// Scans that follow each other within a window may find the same loss.
		if a := n.entry.Alert; a == nil || a.Kind != Vanished || k.pending.firstLoss(a) && !slices.Contains(k.memory.events[a.EventID].gone, a.Relay) {
			k.pending.after = append(k.pending.after, *n.entry)
		}
		return
	}
	ev, b, at := n.Event, &k.pending, k.clock.date(n.At)
	known := k.memory.events[ev.ID]
	if known == nil && !b.events[ev.ID] {
		b.events[ev.ID] = true
		b.entries = append(b.entries, entry{Event: ev})
		k.examine(n, at)
	}
	if known != nil && slices.Contains(known.gone, n.relay) {
		b.after = append(b.after, entry{Returned: &relayed{n.relay, ev.ID}})
	}
	if ev.Kind != anchor.Kind || known != nil && slices.Contains(known.relays, n.relay) {
		return
	}
	i := slices.IndexFunc(b.observed, func(o observation.Observed) bool { return o.ID == ev.ID && o.Sig == ev.Sig })
	if i < 0 {
		i = len(b.observed)
		b.observed = append(b.observed, observation.Observed{ID: ev.ID, Sig: ev.Sig})
		b.bytes += 320
	}
	if o := &b.observed[i]; !slices.ContainsFunc(o.Seen, func(s observation.Seen) bool { return s.Relay == n.relay }) {
		o.Seen = append(o.Seen, observation.Seen{Relay: n.relay, At: at})
		b.bytes += len(n.relay) + 60
	}
}

// examine looks at an event that no relay has shown before.
func (k *keeper) examine(n note, at time.Time) {
	ev := n.Event
	alert := Alert{At: at, Signer: ev.PubKey, EventID: ev.ID, Relay: n.relay}
	// Until a relay has been read to the end, an old event is merely old.
	absent := k.memory.scanned[coverage{n.relay, ev.PubKey}]
	if n.live {
		absent = at
	}
	switch claimed := evidence.DateOf(ev); {
	case ev.Kind == nostr.KindDeletion:
		alert.Others = judge.DeletedIDs(ev)
		alert.Kind = Deletion
		alert.Detail = "The signer asks relays to delete events." + k.doubtAbout(ev)
	case ev.Kind == anchor.KindVanish:
		alert.Kind = Deletion
		alert.Detail = "The signer asks relays to delete everything that it has published." + k.doubtAbout(ev)
	case ev.Kind == anchor.Kind && absent.Sub(claimed) > backdatingSlack:
		alert.Kind = Backdated
		alert.AnchorID = new(anchor.IDOf(ev))
		alert.Detail = fmt.Sprintf("It is dated %s, and the relay did not have it until %s or later. It was backdated, or delivered late.",
			claimed.Format(time.RFC3339), absent.Format(time.RFC3339))
	default:
		return
	}
	k.pending.after = append(k.pending.after, entry{Alert: &alert})
}

// doubtAbout qualifies a request that may not be the operator's.
func (k *keeper) doubtAbout(request *nostr.Event) string {
	signed := judge.Signed{Key: request.PubKey, Date: evidence.DateOf(request)}
	if k.memory.trust.Standing(signed, time.Now()).Status() == judge.Pass {
		return ""
	}
	return " The policy does not trust this key now, and relays obey it all the same."
}

// flush stores the batch. A crash before that loses nothing: the next scan sees
// the same events, and dates them later.
func (k *keeper) flush() error {
	b := k.pending
	k.pending = newBatch()
	if len(b.observed) > 0 {
		signed, err := observation.Sign(k.Key, b.observed)
		if err != nil {
			return err
		}
		b.entries = append(b.entries, entry{Event: signed})
	}
	if err := k.store(append(b.entries, b.after...)); err != nil {
		return err
	}
	for id := range b.events {
		k.unjudged = append(k.unjudged, k.memory.events[id])
	}
	if len(b.observed) > 0 {
		k.Logger.Debug("observed", "events", len(b.observed))
		for _, outbox := range k.outboxes {
			select {
			case outbox <- struct{}{}:
			default:
			}
		}
	}
	return k.store(append(k.rivals(), k.forks()...))
}

// store reports alerts before it writes, so that a crash repeats one and loses none.
func (k *keeper) store(entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	for _, e := range entries {
		if e.Alert != nil && k.Alert != nil {
			k.Alert(*e.Alert)
		}
	}
	spans, err := k.archive.append(entries)
	k.mu.Lock()
	defer k.mu.Unlock()
	for i := 0; i < len(spans) && err == nil; i++ {
		err = k.memory.apply(entries[i], spans[i])
	}
	return err
}
