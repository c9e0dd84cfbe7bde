package witness

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

const (
	// Version 2 keeps every head of a series. A reader of version 1 would pass over
	// them, and so pass a log that was rewritten.
	bundleVersion = 2
	// Version 3 is written only with Members, which a reader of version 2 would pass over.
	membersVersion = 3
	// A manifest may grow when it is indented, or its lines are quoted.
	maxBundleBytes = 4 * manifest.MaxBytes
	maxRelated     = 200_000
)

// A Bundle is the stored evidence of one check, specified in docs/evidence.md.
// Its events are signed, and its steps can be recomputed. The rest is the word
// of whoever wrote it.
type Bundle struct {
	Version int          `json:"bundle_version"`
	Event   *nostr.Event `json:"event"`
	// Member is the claim that the bundle is about, if Event is a batch.
	Member *Member `json:"member,omitzero"`
	// Related are the other signed events that the findings rested on.
	Related []*nostr.Event `json:"related,omitempty"`
	// Members are the other members of batches that the findings rested on. Their
	// batches are among the events.
	Members []Member `json:"members,omitempty"`
	Statements
	// Asked is what was asked of whom, and whether each answer was complete.
	Asked    jsontext.Value     `json:"asked,omitzero"`
	Manifest *manifest.Manifest `json:"manifest,omitzero"`
	Proof    *manifest.Proof    `json:"proof,omitzero"`
}

// Bundle returns the report's evidence, with the manifest if withManifest is
// set. A proof is always kept, since it was made to be handed on.
func (r *Report) Bundle(withManifest bool) (b *Bundle, err error) {
	if r.Event == nil {
		return nil, errors.New("there is no one event to put in a bundle")
	}
	basis := r.basis()
	b = &Bundle{
		Version: bundleVersion, Event: r.Event, Member: r.member(), Members: basis.Members(), Proof: basis.Proof,
		Statements: Statements{At: r.CheckedAt, Relays: r.Relays, Evidence: r.Evidence, Findings: r.Findings},
	}
	if len(b.Members) > 0 {
		b.Version = membersVersion
	}
	if withManifest {
		if basis.Manifest == nil {
			return nil, errors.New("there is no manifest to put in the bundle")
		}
		b.Manifest = basis.Manifest
	}
	for _, m := range r.Timeline {
		if m.Source == SaidByOperator {
			b.Acknowledgements = append(b.Acknowledgements, Acknowledgement{URL: m.Relay, At: m.At})
		}
	}

	events, asked := basis.Stored()
	for _, e := range events {
		if e.ID != r.Event.ID || e.Sig != r.Event.Sig {
			b.Related = append(b.Related, e.Event)
		}
	}
	// To leave some out would be to lose what a finding rested on.
	if len(b.Related) > maxRelated {
		return nil, fmt.Errorf("the check rests on %d events, and a bundle holds at most %d", len(b.Related), maxRelated)
	}
	if len(b.Members) > maxRelated {
		return nil, fmt.Errorf("the check rests on %d members of batches, and a bundle holds at most %d", len(b.Members), maxRelated)
	}
	b.Asked, err = json.Marshal(asked)
	return b, err
}

// member returns what a bundle or a decision must keep beside the event.
func (r *Report) member() *Member {
	if r.Batch == nil {
		return nil
	}
	return &Member{Claim: *r.Claim, Batch: *r.Batch}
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
	err := strictjson.Unmarshal(data, "bundle", "bundle_version", membersVersion, &file)
	if err != nil {
		return Target{}, err
	}
	b := &file.Bundle
	if b.Event, err = relay.DecodeEvent(file.Event); err != nil {
		return Target{}, strictjson.In("event", err)
	}
	if max(len(file.Related), len(b.Members)) > maxRelated || b.Manifest != nil && b.Proof != nil {
		return Target{}, fmt.Errorf("a bundle has at most %d related events and as many members, and not both a manifest and a proof", maxRelated)
	}
	b.Related = make([]*nostr.Event, len(file.Related))
	for i, raw := range file.Related {
		if b.Related[i], err = relay.DecodeEvent(raw); err != nil {
			return Target{}, strictjson.In(fmt.Sprintf("related[%d]", i), err)
		}
	}

	t := Target{event: b.Event, bundle: b, related: b.Related, acknowledgements: b.Acknowledgements}
	t.name.Member = b.Member
	if b.Asked != nil {
		if err := strictjson.Decode(b.Asked, &t.asked); err != nil {
			return Target{}, fmt.Errorf("not a good bundle: asked.%w", err)
		}
	}
	for _, named := range b.Relays {
		t.hints = append(t.hints, named.URL)
	}
	return t, nil
}
