package manifest

import (
	"cmp"
	"encoding/hex"
	"errors"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// Root computes the root of the steps under the passport's rules, or for a
// chain, its head. It asks nothing else of them: see
// [Manifest.CheckConstruction] and [Manifest.CheckBinding].
func (m *Manifest) Root(p anchor.Passport) (digest.Digest, error) {
	if m.scanned != nil {
		return m.scanned.root(p)
	}
	f, err := m.fold(p)
	if err != nil {
		return digest.Digest{}, err
	}
	return f.root()
}

// A Result is a root, and the fault if its steps break the construction's
// other demands or the passport's count or digest.
type Result struct {
	Root  digest.Digest
	Fault error
}

// Result applies every check that needs only the steps and the passport.
func (m *Manifest) Result(p anchor.Passport) (Result, error) {
	root, err := m.Root(p)
	if err != nil {
		return Result{}, err
	}
	return Result{Root: root, Fault: cmp.Or(m.CheckConstruction(p), m.CheckBinding(p))}, nil
}

// Workings are each stage on the way to a root. For a chain, the leaves are
// what is hashed for each step, and there are no levels.
type Workings struct {
	LeafBytes  []HexBytes        `json:"leaf_bytes,omitempty"`
	LeafHashes []digest.Digest   `json:"leaf_hashes,omitempty"`
	Levels     [][]digest.Digest `json:"levels,omitempty"`
	Root       digest.Digest     `json:"root"`
}

// HexBytes are written as lower-case hex.
type HexBytes []byte

// MarshalText returns the bytes as hex.
func (b HexBytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, b), nil }

// UnmarshalText reads hex in either case.
func (b *HexBytes) UnmarshalText(data []byte) (err error) {
	*b, err = hex.AppendDecode(nil, data)
	return err
}

// Explain computes the root and keeps the workings. With an error, they cover
// the steps ahead of the fault.
func (m *Manifest) Explain(p anchor.Passport) (w Workings, err error) {
	if m.scanned != nil {
		return w, errNotKept
	}
	m, err = m.under(p)
	if err != nil {
		return w, err
	}
	f, err := newFold(p)
	if err != nil {
		return w, err
	}
	for _, s := range m.steps {
		input, node, err := f.add(s)
		if err != nil {
			return w, err
		}
		w.LeafBytes, w.LeafHashes = append(w.LeafBytes, input), append(w.LeafHashes, node)
	}
	if t, err := m.Tree(p); err == nil {
		w.Levels = t.Levels()
	}
	w.Root, err = f.root()
	return w, err
}

// Tree builds the steps' whole tree.
func (m *Manifest) Tree(p anchor.Passport) (*tree.Tree, error) {
	if m.scanned != nil {
		return nil, errNotKept
	}
	if p.OddNode == anchor.Chain {
		return nil, errors.New("the passport describes a chain, which is no tree")
	}
	m, err := m.under(p)
	if err != nil {
		return nil, err
	}
	_, err = newFold(p)
	if err != nil {
		return nil, err
	}
	t, err := tree.New(p.Rules)
	for i := 0; i < len(m.steps) && err == nil; i++ {
		var leaf []byte
		if leaf, err = m.steps[i].leaf(p); err == nil {
			_, err = t.Add(leaf)
		}
		if err != nil {
			return nil, &StepError{Step: uint64(i + 1), Err: err}
		}
	}
	return t, err
}
