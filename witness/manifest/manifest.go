// Package manifest reads the steps behind a root and recomputes the root from
// them. That the steps give a root shows that these bytes fit it, never that
// they mean what the passport says.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// MaxBytes is the size of the largest manifest that is read.
const MaxBytes = 256 << 20

// A Manifest is a list of steps. A step is an object, from which a leaf rule
// takes members, or a string, which is a leaf's finished text.
//
//	{"workflow_id": "42a3…", "steps": [{"seq": 1, "receipt_id": "e801…"}]}
//	{"leaves": ["first", "second"]}
//	["first", "second"]
type Manifest struct {
	list  jsontext.Value
	steps []jsontext.Value
	scope string
	// merkleVersion is how an AER-1 workflow names its construction, if it does.
	merkleVersion jsontext.Value
}

// Read reads a manifest of at most [MaxBytes].
func Read(r io.Reader) (*Manifest, error) {
	data, err := text.Read(r, MaxBytes)
	if err != nil {
		return nil, err
	}
	if err := strictjson.Check(data); err != nil {
		return nil, err
	}
	m, member := &Manifest{list: data}, "manifest"
	if m.list.Kind() != '[' {
		if member, err = m.readObject(data); err != nil {
			return nil, err
		}
	}
	if m.steps, err = strictjson.Split(m.list); err != nil {
		return nil, strictjson.In(member, err)
	}
	return m, nil
}

// readObject finds the list and the scope, and returns the list's name.
func (m *Manifest) readObject(data []byte) (member string, err error) {
	o, err := strictjson.ReadObject(data)
	switch {
	case err != nil:
		return "", err
	case o.Has("steps") && o.Has("leaves"):
		return "", errors.New(`has both "steps" and "leaves"; keep the one that the root was built from`)
	case o.Has("steps"):
		member = "steps"
	case o.Has("leaves"):
		member = "leaves"
	default:
		return "", errors.New(`has neither "steps" nor "leaves"`)
	}
	m.list = o[member]
	m.scope = cmp.Or(idText(o["workflow_id"]), idText(o["run_id"]), idText(o["run"]))
	if o.Has("merkle_version") {
		m.merkleVersion = o["merkle_version"]
	}
	return member, nil
}

// idText returns a string as it is, a whole number in decimal, and otherwise "".
func idText(v jsontext.Value) string {
	if s, err := strictjson.String(v); err == nil {
		return s
	}
	if n, err := strictjson.Integer(v); err == nil {
		return n.String()
	}
	return ""
}

// Len returns the number of steps.
func (m *Manifest) Len() uint64 { return uint64(len(m.steps)) }

// Scope returns the id of the workflow or run, or "" if the manifest has none.
func (m *Manifest) Scope() string { return m.scope }

// Digest returns the SHA-256 of the list's RFC 8785 form, for a passport's
// manifest_digest.
func (m *Manifest) Digest() (digest.Digest, error) {
	canonical, err := strictjson.Canonical(m.list)
	return digest.Sum(canonical), err
}

// CheckBinding holds the steps to the passport's leaf count and manifest
// digest, where it has them.
func (m *Manifest) CheckBinding(p anchor.Passport) error {
	if p.LeafCount != 0 && p.LeafCount != m.Len() {
		return fmt.Errorf("the manifest has %d steps, but the passport's leaf_count is %d", m.Len(), p.LeafCount)
	}
	if p.ManifestDigest == nil {
		return nil
	}
	d, err := m.Digest()
	if err == nil && d != *p.ManifestDigest {
		return fmt.Errorf("the steps have the digest %s, but the passport's manifest_digest is %s", d, p.ManifestDigest)
	}
	return err
}
