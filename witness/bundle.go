package witness

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

const (
	bundleVersion = 1
	// A manifest may grow when it is indented, or its lines are quoted.
	maxBundleBytes = 4 * manifest.MaxBytes
	maxRelated     = 10_000
)

// A Bundle is an anchor's evidence in one file, specified in docs/evidence.md.
// Its events are signed, and its steps can be recomputed. The rest is the word
// of whoever wrote it.
type Bundle struct {
	Version int          `json:"bundle_version"`
	Event   *nostr.Event `json:"event"`
	// Member is the claim that the bundle is about, if Event is a batch.
	Member *Member `json:"member,omitzero"`
	// Related are other signed events that bear on it.
	Related []*nostr.Event `json:"related,omitempty"`
	Statements
	Manifest *manifest.Manifest `json:"manifest,omitzero"`
	Proof    *manifest.Proof    `json:"proof,omitzero"`
}

// Statements are what a bundle's author says that they saw. They pass nothing.
type Statements struct {
	At       time.Time            `json:"exported_at"`
	Relays   []RelayReport        `json:"relays"`
	Evidence []EvidenceDigest     `json:"evidence"`
	Findings map[Question]Finding `json:"findings"`
	// Acknowledgements are passed on from the operator's record.
	Acknowledgements []Acknowledgement `json:"acknowledgements,omitempty"`
}

// Bundle returns the report's evidence, with the manifest if withManifest is
// set. A proof is always kept, since it was made to be handed on.
func (r *Report) Bundle(withManifest bool) (*Bundle, error) {
	if r.Event == nil {
		return nil, errors.New("there is no one event to put in a bundle")
	}
	b := &Bundle{
		Version: bundleVersion, Event: r.Event, Member: r.member(), Proof: r.proof,
		Statements: Statements{At: r.CheckedAt, Relays: r.Relays, Evidence: r.Evidence, Findings: r.Findings},
	}
	keep := func(ev *nostr.Event) {
		if ev != nil && len(b.Related) < maxRelated && !slices.Contains(b.Related, ev) {
			b.Related = append(b.Related, ev)
		}
	}
	// Evidence of time is kept if it can be read: a later auditor may trust more.
	for _, m := range r.Timeline {
		if m.Source == SaidByOperator {
			b.Acknowledgements = append(b.Acknowledgements, Acknowledgement{m.Relay, m.At})
		} else if m.carrier != nil && !m.At.IsZero() {
			keep(m.carrier.event)
		}
	}
	for _, other := range r.Related {
		keep(other.Event)
	}
	if withManifest {
		if b.Manifest = r.manifest; r.manifest == nil {
			return nil, errors.New("there is no manifest to put in the bundle")
		}
	}
	return b, nil
}

// Bundle returns the bundle that the target was read from, or nil.
func (t Target) Bundle() *Bundle { return t.bundle }

func bundleTarget(data []byte) (Target, error) {
	// Events are decoded as strictly as those from a relay.
	var file struct {
		Bundle
		Event   jsontext.Value   `json:"event"`
		Related []jsontext.Value `json:"related"`
	}
	err := strictjson.Unmarshal(data, "bundle", "bundle_version", bundleVersion, &file)
	if err != nil {
		return Target{}, err
	}
	b := &file.Bundle
	if b.Event, err = relay.DecodeEvent(file.Event); err != nil {
		return Target{}, strictjson.In("event", err)
	}
	if len(file.Related) > maxRelated || b.Manifest != nil && b.Proof != nil {
		return Target{}, fmt.Errorf("a bundle has at most %d related events, and not both a manifest and a proof", maxRelated)
	}
	b.Related = make([]*nostr.Event, len(file.Related))
	for i, raw := range file.Related {
		if b.Related[i], err = relay.DecodeEvent(raw); err != nil {
			return Target{}, strictjson.In(fmt.Sprintf("related[%d]", i), err)
		}
	}
	t := Target{event: b.Event, bundle: b, member: b.Member, related: b.Related, acknowledgements: b.Acknowledgements}
	for _, named := range b.Relays {
		t.hints = append(t.hints, named.URL)
	}
	return t, nil
}
