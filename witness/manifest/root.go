package manifest

import (
	"errors"
	"fmt"
	"iter"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// ErrNotRecomputable is wrapped by errors that say nothing against the steps:
// the passport has rules that this package cannot apply.
var ErrNotRecomputable = errors.New("the root cannot be recomputed")

func recomputable(p anchor.Passport) error {
	if rule, ok := p.OwnRule(); ok {
		return fmt.Errorf("%w: %s is the producer's own", ErrNotRecomputable, rule)
	}
	if p.OddNode == anchor.Chain {
		return fmt.Errorf("%w: the passport describes a chain, and only trees are computed", ErrNotRecomputable)
	}
	return nil
}

func atStep(i int, err error) error { return fmt.Errorf("step %d: %w", i+1, err) }

// Leaves yields each step's leaf bytes under the passport. It stops after the
// first error, which names the step.
func (m *Manifest) Leaves(p anchor.Passport) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if err := recomputable(p); err != nil {
			yield(nil, err)
			return
		}
		for i, step := range m.steps {
			var b []byte
			leaf, err := leafText(step, p.LeafRule)
			if err == nil {
				b, err = leafBytes(leaf, p.Encoding)
			}
			if err != nil {
				yield(nil, atStep(i, err))
				return
			}
			if !yield(b, nil) {
				return
			}
		}
	}
}

// Root computes the root of the steps under the passport's rules. It asks
// nothing else of them: see [Manifest.CheckConstruction] and
// [Manifest.CheckBinding].
func (m *Manifest) Root(p anchor.Passport) (digest.Digest, error) {
	if err := recomputable(p); err != nil {
		return digest.Digest{}, err
	}
	t, err := tree.New(p.Rules)
	if err != nil {
		return digest.Digest{}, err
	}
	// Under other rules, libraries disagree on what an empty list's root is.
	if len(m.steps) == 0 && (p.Hash != tree.SHA256 || p.LeafHash != tree.HashOnce) {
		return digest.Digest{}, errors.New("the manifest has no steps, and these rules give an empty list no root")
	}
	i := 0
	for leaf, err := range m.Leaves(p) {
		if err != nil {
			return digest.Digest{}, err
		}
		if _, err := t.Add(leaf); err != nil {
			return digest.Digest{}, atStep(i, err)
		}
		i++
	}
	return t.Root(), nil
}
