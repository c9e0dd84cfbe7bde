package manifest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// A listDigest hashes the RFC 8785 form of a list while it grows.
type listDigest struct {
	sum   hash.Hash
	count int
	err   error
}

func newListDigest() *listDigest {
	d := &listDigest{sum: sha256.New()}
	d.sum.Write([]byte("["))
	return d
}

// of returns the digest of a list that starts with those it was given before.
func (d *listDigest) of(steps []step, value func(step) jsontext.Value) (digest.Digest, error) {
	for ; d.count < len(steps); d.count++ {
		if d.count > 0 {
			d.sum.Write([]byte(","))
		}
		canonical := value(steps[d.count]).Clone()
		d.err = cmp.Or(d.err, canonical.Canonicalize())
		d.sum.Write(canonical)
	}
	cloner, _ := d.sum.(hash.Cloner) // every hash of the standard library is one
	closed, err := cloner.Clone()
	if err != nil {
		return digest.Digest{}, err
	}
	_, _ = closed.Write([]byte("]"))
	return digest.Digest(closed.Sum(nil)), d.err
}

// Digest returns the SHA-256 of the list's RFC 8785 form, for a passport's
// manifest_digest.
func (m *Manifest) Digest() (digest.Digest, error) {
	if m.scanned != nil {
		return digest.Digest{}, errNotKept
	}
	return newListDigest().of(m.steps, step.value)
}

var hashForm = regexp.MustCompile(`^"(?i:sha256:)?[0-9A-Fa-f]+"$`)

// withLowerHashes undoes a tool's upper-casing of a step's hashes.
func (s step) withLowerHashes() jsontext.Value {
	members := s.members()
	for name, value := range members {
		if (strings.HasSuffix(name, "_hash") || slices.Contains([]string{"hash", "prevHash", "prev_digest"}, name)) && hashForm.Match(value) {
			members[name] = bytes.ToLower(value)
		}
	}
	if data, err := json.Marshal(members); err == nil && members != nil {
		return data
	}
	return s.value()
}

// CheckBinding holds the steps to the passport's leaf count and manifest
// digest, where it has them.
func (m *Manifest) CheckBinding(p anchor.Passport) error {
	m, err := m.under(p)
	if err != nil {
		return err
	}
	if err := checkCount(m.Len(), p); err != nil || p.ManifestDigest == nil {
		return err
	}
	if m.scanned != nil {
		return errNotKept
	}
	return checkDigest(m.steps, p, newListDigest(), newListDigest())
}

func checkDigest(steps []step, p anchor.Passport, exact, lower *listDigest) error {
	d, err := exact.of(steps, step.value)
	if err != nil || d == *p.ManifestDigest {
		return err
	}
	if folded, _ := lower.of(steps, step.withLowerHashes); folded == *p.ManifestDigest {
		return nil
	}
	return fmt.Errorf("the steps have the digest %s, but the passport's manifest_digest is %s", d, p.ManifestDigest)
}

func checkCount(count uint64, p anchor.Passport) error {
	if p.LeafCount != 0 && p.LeafCount != count {
		return fmt.Errorf("the manifest has %d steps, but the passport's leaf_count is %d", count, p.LeafCount)
	}
	return nil
}

// RepeatedTail returns how many of the last steps could be dropped without
// changing the root.
func (m *Manifest) RepeatedTail(p anchor.Passport) uint64 {
	if p.OddNode == tree.Promote || p.OddNode == tree.Heap {
		return 0
	}
	t, err := m.Tree(p)
	if err != nil {
		return 0
	}
	return t.RepeatedTail()
}

// MayHoldInnerNodes reports whether a step's leaf would hash just as an inner node does.
func (m *Manifest) MayHoldInnerNodes(p anchor.Passport) bool {
	return p.OddNode != anchor.Chain && slices.ContainsFunc(m.steps, func(s step) bool {
		leaf, err := s.leaf(p)
		return err == nil && p.MayBeInner(leaf)
	})
}

// Fingerprint returns the SHA-256 of the manifest as [Manifest.MarshalJSON]
// writes it, with members sorted. Unlike [Manifest.Digest], it covers the
// members beside the list, and the spelling of numbers.
func (m *Manifest) Fingerprint() (digest.Digest, error) {
	if m.scanned != nil {
		return m.scanned.fingerprint, nil
	}
	data, err := m.MarshalJSON()
	sorted := jsontext.Value(data)
	err = cmp.Or(err, sorted.Format(jsontext.ReorderRawObjects(true)))
	return digest.Sum(sorted), err
}
