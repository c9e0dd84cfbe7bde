package witness

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/observation"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A match is an event, and what can be read of it.
type match struct {
	event *nostr.Event
	// inHand is set if it came from a file, and forged then says what is wrong
	// with its id or signature.
	inHand bool
	forged error
	// claim and id are set unless malformed says why it is no anchor.
	claim     *anchor.Claim
	id        *anchor.ID
	malformed error
	// observed reads an observation once, since it may cover many subjects.
	observed func() ([]observation.Observed, error)
}

func newMatch(ev *nostr.Event) *match {
	m := &match{event: ev}
	if ev.Kind == observation.Kind {
		m.observed = sync.OnceValues(func() ([]observation.Observed, error) { return observation.Read(ev) })
	}
	claim, err := anchor.ReadEvent(ev)
	if m.malformed = err; err == nil {
		m.claim, m.id = &claim, new(anchor.IDOf(ev))
	}
	return m
}

// foreign reports whether the event is another tool's, and so claims to be no anchor.
func (m *match) foreign() bool { return m.event.Kind != anchor.Kind }

func (m *match) fault() error {
	if m.forged != nil || m.foreign() {
		return m.forged
	}
	return m.malformed
}

// fitsSource is needed because sources that differ only in case share a tag.
func (m *match) fitsSource(source anchor.Source) bool {
	return source == "" || m.claim == nil || m.claim.Source == source
}

// A pool holds well-signed events, by id and by the tags that relays index.
// While relays are adding to it, a reader must hold mu.
type pool struct {
	mu    sync.Mutex
	byID  map[string]*match
	byTag map[[2]string][]*match
	// vanishings are the requests to erase all of a key's events.
	vanishings []*match
	// deletions counts each key's requests of either kind.
	deletions map[string]int
	// batchers are the keys that are known to have signed a batch.
	batchers map[string]bool
}

func newPool() *pool {
	return &pool{byID: map[string]*match{}, byTag: map[[2]string][]*match{}, deletions: map[string]int{}, batchers: map[string]bool{}}
}

func (p *pool) noteBatcher(signer string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.batchers[signer] = true
}

func (p *pool) add(ev *nostr.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byID[ev.ID] != nil {
		return
	}
	m := newMatch(ev)
	if p.byID[ev.ID] = m; ev.Kind == anchor.KindVanish {
		p.vanishings = append(p.vanishings, m)
	}
	if ev.Kind == anchor.KindVanish || ev.Kind == nostr.KindDeletion {
		p.deletions[ev.PubKey]++
	}
	for _, tag := range ev.Tags {
		if len(tag) < 2 || len(tag[0]) != 1 {
			continue
		}
		if key := [2]string(tag); len(p.byTag[key]) == 0 || p.byTag[key][len(p.byTag[key])-1] != m {
			p.byTag[key] = append(p.byTag[key], m)
		}
	}
}

// addFrom adds the events of an archive that fit any of the filters.
func (p *pool) addFrom(archive iter.Seq2[*nostr.Event, error], filters nostr.Filters) error {
	if archive == nil || len(filters) == 0 {
		return nil
	}
	for ev, err := range archive {
		if err != nil {
			return err
		}
		if !filters.Match(ev) {
			continue
		}
		// A watcher keeps only good events, so this one was changed since.
		if err := relay.Verify(ev); err != nil {
			return fmt.Errorf("the archive's event %s is damaged: %w", text.Clip(ev.ID, 64), err)
		}
		p.add(ev)
	}
	return nil
}

// tagged returns the events of a kind that have the tag, oldest first.
func (p *pool) tagged(kind int, tag nostr.Tag) (matches []*match) {
	for _, m := range p.byTag[[2]string(tag)] {
		if m.event.Kind == kind {
			matches = append(matches, m)
		}
	}
	slices.SortFunc(matches, byAge)
	return matches
}

func byAge(a, b *match) int {
	return cmp.Or(cmp.Compare(a.event.CreatedAt, b.event.CreatedAt), cmp.Compare(a.event.ID, b.event.ID))
}
