package manifest

import (
	"errors"
	"fmt"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/aer1"
	"github.com/nostranchor/nostr-anchor/witness/internal/fuseone"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// ErrNotRecomputable is wrapped by errors that say nothing against the steps:
// the passport has rules that this package cannot apply.
var ErrNotRecomputable = errors.New("the root cannot be recomputed")

// A StepError is a fault in one step.
type StepError struct {
	// Step is its place in the list, from 1.
	Step uint64
	// Broken is set if a chain breaks there, so that no later step means anything.
	Broken bool
	Err    error
}

func (e *StepError) Error() string { return fmt.Sprintf("step %d: %v", e.Step, e.Err) }

func (e *StepError) Unwrap() error { return e.Err }

// A fold takes steps in order, and gives the root or head of those so far.
type fold struct {
	p     anchor.Passport
	count uint64

	// One of these three is set.
	tree     *tree.Accumulator
	timeline *aer1.Timeline
	ledger   *fuseone.Ledger

	head digest.Digest
}

func newFold(p anchor.Passport) (f *fold, err error) {
	f = &fold{p: p}
	switch rule, own := p.OwnRule(); {
	case own:
		err = fmt.Errorf("%w: %s is the producer's own", ErrNotRecomputable, rule)
	case p.Construction == anchor.AER1Timeline:
		f.timeline = &aer1.Timeline{}
	case p.Construction == anchor.FuseOneLedger:
		f.ledger = &fuseone.Ledger{}
	case p.OddNode == anchor.Chain:
		err = fmt.Errorf("%w: the passport describes a chain, and names none that is built in", ErrNotRecomputable)
	default:
		f.tree, err = tree.NewAccumulator(p.Rules)
	}
	return f, err
}

// add returns what was hashed for the step, and the step's node.
func (f *fold) add(s step) (input []byte, node digest.Digest, err error) {
	switch f.count++; {
	case f.tree != nil:
		if input, err = s.leaf(f.p); err == nil {
			node, err = f.tree.Add(input)
		}
	case f.timeline != nil:
		var entry aer1.Entry
		entry, err = f.timeline.Add(s.value())
		input, node = entry.Input, digest.Sum(entry.Input)
	default:
		var entry fuseone.Step
		entry, err = f.ledger.Add(s.value())
		input, node = entry.Input, digest.Sum(entry.Input)
	}
	if err != nil {
		return nil, node, &StepError{Step: f.count, Broken: f.tree == nil, Err: err}
	}
	f.head = node
	return input, node, nil
}

func (f *fold) visit(s step) error {
	_, _, err := f.add(s)
	return err
}

func (f *fold) root() (digest.Digest, error) {
	switch {
	// Under other rules, libraries disagree on what an empty list's root is.
	case f.count == 0 && (f.tree == nil || f.p.Hash != tree.SHA256 || f.p.LeafHash != tree.HashOnce):
		return digest.Digest{}, errors.New("the manifest has no steps, and these rules give an empty list no root")
	case f.tree != nil:
		return f.tree.Root(), nil
	default:
		return f.head, nil
	}
}

func (m *Manifest) fold(p anchor.Passport) (*fold, error) {
	if m.scanned != nil {
		return nil, errNotKept
	}
	m, err := m.under(p)
	if err != nil {
		return nil, err
	}
	f, err := newFold(p)
	for i := 0; i < len(m.steps) && err == nil; i++ {
		err = f.visit(m.steps[i])
	}
	return f, err
}
