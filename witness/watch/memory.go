package watch

import (
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/internal/observation"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
)

// A memory is what the archive amounts to. Only apply changes it, so a restart
// rebuilds exactly what was there.
type memory struct {
	watcher string
	trust   *judge.Trust
	events  map[string]*kept
	// byAnchor finds a predecessor, and byName the anchors that could be rivals.
	byAnchor map[anchor.ID][]*kept
	byName   map[rival.Name][]*kept
	// roots has the first root that was stated for a log at each size, and forks the heads that are at fault.
	roots map[logSize]statedRoot
	forks []fork
	// observations are ours, oldest first.
	observations []*kept
	// scanned is when a relay was last known to hold nothing of a signer's that we lack.
	scanned map[coverage]time.Time
	// latest is the latest time that we have signed.
	latest time.Time
}

type coverage struct{ relay, signer string }

// A kept is what is remembered of an event in the archive.
type kept struct {
	span
	id     string
	sig    digest.Digest
	signer string
	// relays are those observed to serve an anchor, or that have answered for an
	// observation. gone are those of the former from which it has since vanished.
	relays, gone []string

	// The rest are for well-formed anchors.
	claim  *rival.Claim
	signed judge.Signed
	// Each of these is set once such an alert has named it.
	rivalReported, forkReported bool
}

func (k *kept) anchorID() *anchor.ID {
	if k.claim == nil {
		return nil
	}
	return &k.claim.ID
}

func newMemory(watcher string, trust *judge.Trust) *memory {
	return &memory{
		watcher: watcher, trust: trust, events: map[string]*kept{}, byAnchor: map[anchor.ID][]*kept{},
		byName: map[rival.Name][]*kept{}, roots: map[logSize]statedRoot{}, scanned: map[coverage]time.Time{},
	}
}

// intern keeps one copy of the few relays' and signers' names.
func intern(s string) string { return unique.Make(s).Value() }

// known reports whether the archive has this very event, so that it needs no
// second signature check.
func (m *memory) known(ev *nostr.Event) bool {
	k := m.events[ev.ID]
	return k != nil && k.sig == digest.Sum([]byte(ev.Sig)) && ev.CheckID()
}

func (m *memory) apply(e entry, at span) error {
	switch {
	case e.Version != 0 && e.Watcher != m.watcher:
		return fmt.Errorf("it belongs to the watcher %s; give that key, or another folder", e.Watcher)
	case e.Event != nil:
		return m.keep(e.Event, at)
	case e.Scanned != nil:
		for _, signer := range e.Scanned.Signers {
			m.scanned[coverage{e.Scanned.Relay, signer}] = e.Scanned.At
		}
	case e.Published != nil && m.events[e.Published.EventID] != nil:
		k := m.events[e.Published.EventID]
		k.relays = append(k.relays, intern(e.Published.Relay))
	case e.Returned != nil && m.events[e.Returned.EventID] != nil:
		k := m.events[e.Returned.EventID]
		k.gone = slices.DeleteFunc(k.gone, func(url string) bool { return url == e.Returned.Relay })
	case e.Alert != nil && m.events[e.Alert.EventID] != nil:
		k := m.events[e.Alert.EventID]
		k.rivalReported = k.rivalReported || e.Alert.Kind == Rival
		k.forkReported = k.forkReported || e.Alert.Kind == Fork
		if e.Alert.Kind == Vanished {
			k.gone = append(k.gone, intern(e.Alert.Relay))
		}
	}
	return nil
}

func (m *memory) keep(ev *nostr.Event, at span) error {
	k := &kept{span: at, id: ev.ID, sig: digest.Sum([]byte(ev.Sig)), signer: intern(ev.PubKey)}
	m.events[ev.ID] = k
	if ev.Kind == observation.Kind {
		return m.keepObservation(ev, k)
	}
	claim, err := anchor.ReadEvent(ev)
	if err != nil {
		return nil //nolint:nilerr // it is kept all the same, and can have no rival
	}
	k.claim = rival.Of(m.trust.Operator(k.signer), anchor.IDOf(ev), &claim)
	k.signed = judge.Signed{Key: k.signer, Date: evidence.DateOf(ev), Source: judge.SourceToTrust(&claim)}
	m.byAnchor[k.claim.ID] = append(m.byAnchor[k.claim.ID], k)
	for _, name := range k.claim.Names() {
		m.byName[name] = append(m.byName[name], k)
	}
	m.keepHead(ev, &claim, k)
	return nil
}

func (m *memory) keepObservation(ev *nostr.Event, k *kept) error {
	observed, err := observation.Read(ev)
	m.observations = append(m.observations, k)
	for _, o := range observed {
		for _, seen := range o.Seen {
			if anchored := m.events[o.ID]; anchored != nil {
				anchored.relays = append(anchored.relays, intern(seen.Relay))
			}
			if seen.At.After(m.latest) {
				m.latest = seen.At
			}
		}
	}
	return err
}
