package gather

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/observation"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// An archive answers queries from a watcher's events. They may be too many to
// keep, so it reads them again for each batch, and keeps those that are asked for.
type archive struct {
	events Events

	mu   sync.Mutex
	kept result
	// examined is set once the whole has been looked through for missing events.
	examined bool
	err      error
}

func newArchive(events Events) *archive { return &archive{events: events} }

func (a *archive) ask(queries []evidence.Query) (evidence.Answers, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.err == nil && !a.examined {
		a.examined = true
		a.kept.gap, a.err = examine(a.events)
	}
	if a.err == nil {
		a.err = a.load(queries)
	}
	answers := evidence.Answers{}
	for _, q := range queries {
		answers[q] = a.kept.answer(q)
	}
	return answers, a.err
}

// examine looks for an event that was taken out. A watcher stores each anchor
// ahead of the observation that names it, so one that is named must be there.
func examine(events Events) (gap, err error) {
	present := map[string]bool{}
	var named []string
	for ev, err := range events {
		if err != nil {
			return nil, err
		}
		// Otherwise an event could be hidden by changing its tags.
		if len(ev.ID) != 64 || !ev.CheckID() {
			return nil, damaged(ev, relay.Verify(ev))
		}
		present[ev.ID] = true
		if ev.Kind == observation.Kind {
			for tag := range ev.Tags.FindAll("e") {
				named = append(named, tag[1])
			}
		}
	}
	missing := slices.DeleteFunc(named, func(id string) bool { return present[id] })
	if len(missing) > 0 {
		gap = fmt.Errorf("an observation in it names event %s, which it lacks", text.Clip(missing[0], 64))
	}
	return gap, nil
}

func (a *archive) load(queries []evidence.Query) error {
	// Few queries can match an event: those for its id, for one of its tags, or for neither.
	byValue := map[string][]evidence.Query{}
	for _, q := range queries {
		wide, value := q.ForRelay(), valueOf(q)
		if !slices.Contains(byValue[value], wide) {
			byValue[value] = append(byValue[value], wide)
		}
	}
	for ev, err := range a.events {
		if err != nil {
			return err
		}
		if !a.wants(ev, byValue) || a.holds(ev) {
			continue
		}
		if err := relay.Verify(ev); err != nil {
			return damaged(ev, err)
		}
		a.kept.add(evidence.Read(ev), time.Time{})
	}
	return nil
}

func (a *archive) wants(ev *nostr.Event, byValue map[string][]evidence.Query) bool {
	unread := &evidence.Event{Event: ev}
	answers := func(q evidence.Query) bool {
		satisfied := q.OneIsEnough && len(a.kept.index.Find(q)) > 0
		return q.Matches(unread) && !satisfied
	}
	values := []string{"", ev.ID}
	for _, tag := range ev.Tags {
		if len(tag) > 1 {
			values = append(values, tag[1])
		}
	}
	return slices.ContainsFunc(values, func(value string) bool { return slices.ContainsFunc(byValue[value], answers) })
}

func (a *archive) holds(ev *nostr.Event) bool {
	return slices.ContainsFunc(a.kept.index.Find(evidence.Query{ID: ev.ID}), func(e *evidence.Event) bool { return e.Sig == ev.Sig })
}

// Only good events are stored, so a bad one was changed since.
func damaged(ev *nostr.Event, cause error) error {
	return fmt.Errorf("the stored event %s is damaged: %w", text.Clip(ev.ID, 64), cause)
}
