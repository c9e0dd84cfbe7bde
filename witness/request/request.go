// Package request reads and writes what producers send to the daemon. It is
// specified in docs/nats.md.
package request

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Request asks for a root to be anchored. On the wire it may also carry a
// manifest, which the daemon checks the root against and then forgets.
//
//	{"root": "7c4817ca…", "scope": "workflow/42a3c2cf",
//	 "passport": {"construction": "aer1/receipt-id-v0"}}
type Request struct {
	Root       digest.Digest   `json:"root"`
	Passport   anchor.Passport `json:"passport"`
	Scope      string          `json:"scope,omitzero"`
	Series     string          `json:"series,omitzero"`
	Supersedes *anchor.ID      `json:"supersedes,omitzero"`
	// OnBehalfOf is kept in the record and never sent to a relay.
	OnBehalfOf string `json:"on_behalf_of,omitzero"`
	// Consistency shows that a head extends earlier ones. It is no part of the
	// claim, and goes into the event's tags, so such a request is never batched.
	Consistency []anchor.Consistency `json:"consistency,omitempty"`
}

// Claim returns the claim that the request makes when source sends it.
func (r Request) Claim(source anchor.Source) anchor.Claim {
	return anchor.Claim{Source: source, Root: r.Root, Passport: r.Passport, Scope: r.Scope, Series: r.Series, Supersedes: r.Supersedes}
}

// IsOfEmptyList reports whether the root is the one that its passport gives no steps.
// Such a head has no leaf_count, since that starts at 1.
func (r Request) IsOfEmptyList() bool {
	empty, err := new(manifest.Manifest).Root(r.Passport)
	return err == nil && empty == r.Root
}

const maxOnBehalfOf = 512

var members = []string{"root", "passport", "scope", "series", "supersedes", "on_behalf_of", "manifest", "consistency"}

func parse(source anchor.Source, data []byte) (Request, *record.Error) {
	if err := strictjson.Check(data); err != nil {
		return Request{}, jsonFault(err)
	}
	o, err := strictjson.ReadObject(data)
	if err != nil {
		return Request{}, fault(record.CodeInvalidRequest, strictjson.In("a request", err))
	}
	r, err := readMembers(o)
	if err == nil {
		err = r.Claim(source).Validate()
	}
	if err == nil {
		err = strictjson.In("consistency", r.Claim(source).CheckConsistency(r.Consistency))
	}
	if err != nil {
		return Request{}, fault(record.CodeInvalidRequest, err)
	}
	if o.Has("manifest") {
		if problem := r.checkManifest(o["manifest"]); problem != nil {
			return Request{}, problem
		}
	}
	return r, nil
}

func readMembers(o strictjson.Object) (r Request, err error) {
	if err := o.Only(members...); err != nil {
		return r, err
	}
	texts := map[string]string{}
	for _, name := range []string{"root", "scope", "series", "supersedes", "on_behalf_of"} {
		if texts[name], err = o.Text(name); err != nil {
			return r, err
		}
	}
	r.Scope, r.Series, r.OnBehalfOf = texts["scope"], texts["series"], texts["on_behalf_of"]
	if len(r.OnBehalfOf) > maxOnBehalfOf {
		return r, fmt.Errorf("on_behalf_of: is %d bytes long; the limit is %d", len(r.OnBehalfOf), maxOnBehalfOf)
	}
	if !o.Has("root") {
		return r, errors.New("root: missing")
	}
	if r.Root, err = digest.Parse(texts["root"]); err != nil {
		return r, strictjson.In("root", err)
	}
	if o.Has("supersedes") {
		id, err := anchor.ParseID(texts["supersedes"])
		if err != nil {
			return r, strictjson.In("supersedes", err)
		}
		r.Supersedes = &id
	}
	r.Consistency, err = readConsistency(o)
	if err != nil {
		return r, err
	}
	if !o.Has("passport") {
		return r, errors.New(`passport: missing; a root does not say how it was built, so add one, such as {"construction": "rfc6962"}; witness passport finds that of your own tree`)
	}
	r.Passport, err = anchor.ParsePassport(o["passport"])
	return r, strictjson.In("passport", err)
}

func (r Request) checkManifest(data jsontext.Value) *record.Error {
	if data.Kind() == '{' && len(bytes.TrimSpace(data[1:len(data)-1])) == 0 {
		return nil // an empty optional member is left out
	}
	m, err := manifest.ReadSent(data, r.Passport)
	if err != nil {
		return fault(record.CodeInvalidRequest, strictjson.In("manifest", err))
	}
	if m.IsCheckpoint() {
		return fault(record.CodeInvalidRequest, errors.New(
			"manifest: these are the lines of a log's checkpoint, not its leaves; use anchord submit --checkpoint FILE --log-key VKEY"))
	}
	root, err := m.Root(r.Passport)
	switch _, own := r.Passport.OwnRule(); {
	case own:
		err = nil // anchored as stated
	case errors.Is(err, manifest.ErrNotRecomputable):
		// Signing anyway would let the producer think that it had been checked.
		return fault(record.CodeInvalidRequest, fmt.Errorf("manifest: %w; send the request without it", err))
	case err == nil && root != r.Root:
		err = fmt.Errorf("its steps give the root %s under this passport, not %s", root, r.Root)
	}
	if err = cmp.Or(err, m.CheckConstruction(r.Passport), m.CheckBinding(r.Passport)); err == nil {
		err = r.review(m)
	}
	if err != nil {
		return fault(record.CodeManifestMismatch, strictjson.In("manifest", err))
	}
	return nil
}

// review returns the gravest objection to signing the manifest's root. In a
// migration, the root that it states may be the predecessor's.
func (r Request) review(m *manifest.Manifest) error {
	for _, o := range m.Review(r.Passport) {
		if o.Severity == manifest.NotLeaves || o.Severity >= manifest.Unsignable && r.Supersedes == nil {
			return errors.New(o.Reason)
		}
	}
	return nil
}
