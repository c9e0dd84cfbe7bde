package relaytest

import (
	"maps"
	"slices"
	"sync"

	"github.com/nbd-wtf/go-nostr"
)

// memory is what a scripted relay holds, and what it has been sent and has said.
type memory struct {
	mu       sync.Mutex
	received []*nostr.Event
	stored   []*nostr.Event
	byID     map[string]*nostr.Event
	acked    map[string]bool
	served   map[string]bool
	offline  bool
	conns    map[*Conn]bool
}

// Received returns every event sent to the relay, repeats included.
func (r *Relay) Received() []*nostr.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.received)
}

func (r *Relay) receive(ev *nostr.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.received = append(r.received, ev)
}

// Said reports whether the relay has ever answered OK true for the event id, and
// whether it has ever served that event.
func (r *Relay) Said(id string) (acked, served bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.acked[id], r.served[id]
}

// remember notes what a message to a client says.
func (r *Relay) remember(elements []any) {
	if len(elements) < 3 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if id, ok := elements[1].(string); ok && elements[0] == "OK" && elements[2] == true {
		r.acked[id] = true
	}
	if ev, ok := elements[2].(*nostr.Event); ok && elements[0] == "EVENT" {
		r.served[ev.ID] = true
	}
}

// Store makes the relay hold the events, without checking them.
func (r *Relay) Store(events ...*nostr.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, ev := range events {
		if r.byID[ev.ID] == nil {
			r.stored, r.byID[ev.ID] = append(r.stored, ev), ev
		}
	}
}

// Holds returns how many events the relay holds.
func (r *Relay) Holds() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.stored)
}

// Forget makes the relay drop every event that it holds.
func (r *Relay) Forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stored = nil
	clear(r.byID)
}

// candidates returns what may fit the filter, last stored first. A large store
// looks ids up instead.
func (r *Relay) candidates(filter nostr.Filter) (events []*nostr.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(filter.IDs) == 0 || len(r.stored) < 1000 {
		events = slices.Clone(r.stored)
		slices.Reverse(events)
		return events
	}
	for _, id := range filter.IDs {
		if ev := r.byID[id]; ev != nil {
			events = append(events, ev)
		}
	}
	return events
}

// SetOnline ends or begins an outage, in which the relay drops its connections
// and takes no new one.
func (r *Relay) SetOnline(online bool) {
	r.mu.Lock()
	r.offline = !online
	conns := slices.Collect(maps.Keys(r.conns))
	r.mu.Unlock()
	for _, c := range conns {
		if !online {
			c.Drop()
		}
	}
}

// admit tracks a connection, and reports whether the relay is online.
func (r *Relay) admit(c *Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns[c] = true
	return !r.offline
}
