package relay

import (
	"crypto/sha256"
	"runtime"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"
)

// A Verifier remembers the events that it found good, so that each is checked
// once however many relays serve it. The zero value is ready.
type Verifier struct {
	// Known, if set, takes the place of that memory. It reports whether this
	// very event has been found good before.
	Known func(*nostr.Event) bool

	mu   sync.Mutex
	seen map[string]func() (*nostr.Event, error)
	// spelled finds a good event by the hash of its JSON, which saves decoding it.
	spelled sync.Map
}

// A decoded is an event of an answer, or why it is bad.
type decoded struct {
	event *nostr.Event
	err   error
}

// decodeAll shares an answer's events among the cores. Relays give much the same
// answers, so their readers would otherwise all wait for one signature at a time.
func (v *Verifier) decodeAll(served []jsontext.Value, filter nostr.Filter) []decoded {
	all := make([]decoded, len(served))
	workers := min(runtime.GOMAXPROCS(0), len(served))
	if v.Known != nil { // it need not be safe for concurrent use
		workers = min(workers, 1)
	}
	var wg sync.WaitGroup
	for first := range workers {
		wg.Go(func() {
			for i := first; i < len(served); i += workers {
				all[i].event, all[i].err = v.decode(served[i], filter)
			}
		})
	}
	wg.Wait()
	return all
}

// decode returns a good event that fits the filter: the first copy that it met.
func (v *Verifier) decode(data jsontext.Value, filter nostr.Filter) (*nostr.Event, error) {
	sum := sha256.Sum256(data)
	known, _ := v.spelled.Load(sum)
	if ev, ok := known.(*nostr.Event); ok && filter.Matches(ev) {
		return ev, nil
	}
	ev, err := v.verify(data, filter)
	if err == nil && v.Known == nil {
		v.spelled.Store(sum, ev)
	}
	return ev, err
}

func (v *Verifier) verify(data jsontext.Value, filter nostr.Filter) (*nostr.Event, error) {
	ev, err := decodeServed(data)
	switch {
	case err != nil:
		return nil, err
	case !filter.Matches(ev), v.Known != nil && !v.Known(ev):
		return ev, checkFit(ev, filter)
	case v.Known != nil:
		return ev, nil
	}
	v.mu.Lock()
	check, ok := v.seen[ev.ID]
	if !ok {
		check = sync.OnceValues(func() (*nostr.Event, error) { return ev, Verify(ev) })
		if v.seen == nil {
			v.seen = map[string]func() (*nostr.Event, error){}
		}
		v.seen[ev.ID] = check
	}
	v.mu.Unlock()
	if first, err := check(); sameEvent(first, ev) {
		return first, err
	}
	return ev, Verify(ev)
}
