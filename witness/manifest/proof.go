package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

const (
	proofVersion  = 1
	maxProofBytes = MaxStepBytes + 1<<20
	// anyPaddedCount stands in for a count that was not signed, and so may need padding.
	anyPaddedCount = 3
)

// A Proof shows that one step is under a root, without the other steps. It is
// specified in docs/evidence.md.
//
//	{"proof_version": 1, "root": "7c48…", "step": {"receipt_id": "a090…"},
//	 "index": 2, "leaf_count": 5, "path": ["91d3…", "05be…", "c7a1…"]}
type Proof struct {
	Version int `json:"proof_version"`
	// Root says which anchor the proof is meant for. Nothing rests on it.
	Root digest.Digest `json:"root"`
	// Step has only the members that the leaf rule names: a tree binds no others.
	Step jsontext.Value `json:"step"`
	tree.Proof
}

// Prove returns the proof for a step, counted from 1.
func (m *Manifest) Prove(p anchor.Passport, number uint64) (*Proof, error) {
	m, err := m.under(p)
	if err != nil {
		return nil, err
	}
	t, err := m.Tree(p)
	if err != nil {
		return nil, err
	}
	if number < 1 || number > m.Len() {
		return nil, fmt.Errorf("there is no step %d; the manifest has steps 1 to %d", number, m.Len())
	}
	proof, s := &Proof{Version: proofVersion, Root: t.Root(), Proof: t.Prove(number - 1)}, m.steps[number-1]
	members := s.members()
	if s.form == element && p.Name() == anchor.LogLines {
		proof.Step = s.value()
		return proof, nil
	}
	if members == nil || p.LeafRule == anchor.Raw {
		proof.Step = step{data: s.data}.value()
		return proof, nil
	}
	maps.DeleteFunc(members, func(name string, _ jsontext.Value) bool { return !namesMember(p.LeafRule, name) })
	proof.Step, err = json.Marshal(members, json.Deterministic(true))
	return proof, err
}

// ReadProof reads a proof's file.
func ReadProof(r io.Reader) (*Proof, error) {
	data, err := text.Read(r, maxProofBytes)
	if err != nil {
		return nil, err
	}
	p := &Proof{}
	return p, p.UnmarshalJSON(data)
}

// A typedDigest takes any spelling, since proofs are also written by hand and by other tools.
type typedDigest digest.Digest

func (d *typedDigest) UnmarshalText(data []byte) error {
	parsed, err := digest.ParseRoot(string(data))
	*d = typedDigest(parsed)
	return err
}

// UnmarshalJSON refuses a proof of a newer version, or one without a step.
func (p *Proof) UnmarshalJSON(data []byte) error {
	type plain Proof
	file := struct {
		*plain
		Root typedDigest   `json:"root"`
		Path []typedDigest `json:"path"`
	}{plain: (*plain)(p)}
	if err := strictjson.Unmarshal(data, "proof", "proof_version", proofVersion, &file); err != nil {
		return err
	}
	p.Root = digest.Digest(file.Root)
	p.Path = make([]digest.Digest, len(file.Path))
	for i, node := range file.Path {
		p.Path[i] = digest.Digest(node)
	}
	if kind := p.Step.Kind(); kind != '"' && kind != '{' || p.LeafCount == 0 {
		return errors.New("not a good proof: it needs a step and a leaf_count")
	}
	return strictjson.In("step", strictjson.Check(p.Step))
}

// Manifest returns the proof's step as a list of one, without any member that
// the passport's leaf rule leaves unbound.
func (p *Proof) Manifest(passport anchor.Passport) *Manifest {
	if leaf, err := strictjson.String(p.Step); err == nil {
		return &Manifest{steps: []step{{data: []byte(leaf)}}, open: true}
	}
	members, _ := strictjson.ReadObject(p.Step)
	bound := passport.LeafRule
	if passport.Name() == anchor.LogLines {
		bound = base64Member
	}
	maps.DeleteFunc(members, func(name string, _ jsontext.Value) bool { return !namesMember(bound, name) })
	data, _ := json.Marshal(members, json.Deterministic(true)) // they were JSON a moment ago
	return &Manifest{steps: []step{{data, element}}, open: true}
}

// ErrMayBeInner says that a proof reaches the root without showing that its
// step is a leaf.
var ErrMayBeInner = errors.New("under these rules the step's bytes could be an inner node, and nothing signed fixes its depth")

// ErrMayBePadding says that a proof reaches the root without showing that its step
// is in the list.
var ErrMayBePadding = errors.New("under these rules a leaf of zeros could be the tree's padding, and nothing signed fixes its place")

// Reach returns the root to which the proof leads under the signed passport,
// whose leaf count overrides the proof's own. It returns a root with
// [ErrMayBeInner] and [ErrMayBePadding].
func (p *Proof) Reach(passport anchor.Passport) (digest.Digest, error) {
	if _, err := p.Manifest(passport).Tree(passport); err != nil {
		if fault, ok := errors.AsType[*StepError](err); ok {
			err = fmt.Errorf("the proof's step: %w", fault.Err)
		}
		return digest.Digest{}, err
	}
	leaf, _ := p.Manifest(passport).steps[0].leaf(passport)
	path, count := p.Proof, passport.LeafCount
	path.LeafCount = cmp.Or(count, p.LeafCount)
	root, err := path.Root(passport.Rules, leaf)
	// Sorted pairs let a prover choose the index, and so the depth if leaves differ in it.
	placeFixed := count != 0 && passport.PairOrder == tree.PairsPositional
	oneDepth := passport.OddNode != tree.Promote && passport.OddNode != tree.Heap || count&(count-1) == 0
	switch {
	case err != nil || placeFixed:
		return root, err
	case passport.MayBePadding(leaf, cmp.Or(count, anyPaddedCount)):
		return root, ErrMayBePadding
	case (count == 0 || !oneDepth) && passport.MayBeInner(leaf):
		return root, ErrMayBeInner
	default:
		return root, nil
	}
}

// CheckConstruction applies to the proof's one step what
// [Manifest.CheckConstruction] demands of each.
func (p *Proof) CheckConstruction(passport anchor.Passport) error {
	if !isAER1Tree(passport) {
		return nil
	}
	_, err := aer1Step(p.Manifest(passport).steps[0], p.Index+1, passport.LeafRule)
	return strictjson.In("the proof's step", err)
}
