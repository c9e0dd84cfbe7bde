package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// CheckHeads holds each claim to the log's first leaf_count steps, in one pass
// over the log for each construction in use. It returns, for each claim, nil if
// those steps give its root and digest, and otherwise the reason.
func (m *Manifest) CheckHeads(heads []anchor.Claim) []error {
	order := make([]int, len(heads))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(heads[a].Passport.LeafCount, heads[b].Passport.LeafCount) })

	results, cursors, exact, lower := make([]error, len(heads)), map[string]*cursor{}, newListDigest(), newListDigest()
	explained := 0
	for _, i := range order {
		p := heads[i].Passport
		if p.LeafCount > m.Len() {
			results[i] = fmt.Errorf("the log has only %d steps, so it was shortened"+orAnotherFile, m.Len())
			continue
		}
		if m.scanned != nil {
			results[i] = m.scanned.checkHead(heads[i])
			continue
		}
		rules := p
		rules.LeafCount = 0
		if rules.Construction.IsOwn() { // such a name changes no root
			rules.Construction = ""
		}
		key := rules.Summary()
		if cursors[key] == nil {
			f, err := newFold(p)
			cursors[key] = &cursor{f, err}
		}
		results[i] = cursors[key].reach(m.steps[:p.LeafCount], heads[i].Root)
		if errors.Is(results[i], errOtherRoot) && explained < maxExplainedHeads {
			explained++
			results[i] = cmp.Or(m.Prefix(p.LeafCount).explainHead(heads[i]), results[i])
		}
		if results[i] != nil || p.ManifestDigest == nil {
			continue
		}
		results[i] = checkDigest(m.steps[:p.LeafCount], p, exact, lower)
	}
	return results
}

// maxExplainedHeads bounds the cost where a rewrite has spoilt many heads.
const maxExplainedHeads = 3

// explainHead returns an error only if it finds a slip that gives the head's root.
func (m *Manifest) explainHead(head anchor.Claim) error {
	if kept := m.cutThatGives(head.Passport, head.Root); kept > 0 {
		return fmt.Errorf("it would fit but for %s; anchord tail takes only whole lines", m.describeCut(kept))
	}
	if m.Len() > maxDiagnosed {
		return nil
	}
	if slip := m.slipThatGives(head.Passport, head.Root); slip != "" {
		return fmt.Errorf("its root would come from %s", slip)
	}
	return nil
}

// A cursor is how far a log has been folded, or why it can go no further.
type cursor struct {
	fold *fold
	err  error
}

func (c *cursor) reach(steps []step, want digest.Digest) error {
	for c.err == nil && c.fold.count < uint64(len(steps)) {
		c.err = c.fold.visit(steps[c.fold.count])
	}
	if c.err != nil {
		return c.err
	}
	root, err := c.fold.root()
	if err == nil && root != want {
		return errRewritten(uint64(len(steps)), root)
	}
	return err
}

// orAnotherFile is the innocent cause, which nothing here can rule out.
const orAnotherFile = " (or this is another file, such as a compressed one, or a later one of a rotated log)"

var errOtherRoot = errors.New("they were rewritten")

func errRewritten(count uint64, root digest.Digest) error {
	return fmt.Errorf("the log's first %d steps now give %s, so %w"+orAnotherFile, count, root, errOtherRoot)
}
