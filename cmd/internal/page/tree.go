package page

import (
	"fmt"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/text"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// A treeLayout draws a small tree whole, and of a large one, the top and the
// paths that fail.
type treeLayout struct {
	*drawing
	levels [][]digest.Digest
	whole  bool
	// labels has each leaf that may be drawn, and marked each node of a failing path.
	labels map[tree.Place]string
	marked map[tree.Place]bool
	// base is the deepest level that is drawn.
	base, rows int
}

func drawTree(r *witness.Report, steps *manifest.Manifest, reveal bool) *drawing {
	p := r.Claim.Passport
	t, err := steps.Tree(p)
	if err != nil {
		return nil
	}
	l := &treeLayout{
		drawing: &drawing{Title: "The tree", Caption: "Recomputed from the steps under the signed passport."},
		levels:  t.Levels(), whole: steps.Len() <= wholeUpTo, labels: map[tree.Place]string{}, marked: map[tree.Place]bool{},
	}
	faults := failing(r)
	if tail := steps.RepeatedTail(p); tail > 0 && len(faults) == 0 && r.Findings[witness.Manifest].Status == witness.Fail {
		faults = append(faults, steps.Len()-tail+1)
	}
	for _, n := range faults {
		for at := t.Place(n - 1); at.Level < len(l.levels); at = (tree.Place{Level: at.Level + 1, Index: at.Index / 2}) {
			l.marked[at] = true
		}
	}
	l.label(t, steps, p, reveal)
	top := tree.Place{Level: len(l.levels) - 1}
	switch {
	case len(faults) > 0:
		l.Caption += " Filled boxes mark the path from each step that fails."
	case t.Root() != r.Claim.Root:
		l.marked[top] = true
		l.Caption += " The root differs from the anchored one. A root alone cannot show which step is at fault."
	}
	if !l.whole && len(faults) == 0 {
		l.base = top.Level - openLevels
	}
	_, y := l.node(top)
	root := &l.Boxes[len(l.Boxes)-1]
	root.Text, root.Tip = t.Root().String()[:8], t.Root().String() // as it is written
	l.compare(r, root.X, max(y+rowHeight, l.Height+8))
	return l.drawing
}

// openLevels is how many levels under the root a large tree shows.
const openLevels = 3

func (l *treeLayout) label(t *tree.Tree, steps *manifest.Manifest, p anchor.Passport, reveal bool) {
	var w manifest.Workings
	if reveal {
		w, _ = steps.Explain(p) // the tree was built, so this cannot fail
	}
	for i := range steps.Len() {
		at := t.Place(i)
		if !l.whole && !l.marked[tree.Place{Level: at.Level + 1, Index: at.Index / 2}] {
			continue
		}
		if l.labels[at] = fmt.Sprint("step ", i+1); reveal && p.Encoding == anchor.UTF8 {
			l.labels[at] += "  " + text.Clip(string(w.LeafBytes[i]), 16)
		}
	}
}

func (l *treeLayout) mark(at tree.Place) mark {
	if l.marked[at] {
		return failed
	}
	return plain
}

// node draws a node after all that is under it, and returns its right side.
func (l *treeLayout) node(at tree.Place) (x, y int) {
	b := hashBox(column(at.Level-l.base), 0, l.levels[at.Level][at.Index], l.mark(at))
	var children []tree.Place
	for i := 2 * at.Index; at.Level > 0 && i < min(2*at.Index+2, uint64(len(l.levels[at.Level-1]))); i++ {
		children = append(children, tree.Place{Level: at.Level - 1, Index: i})
	}
	if folded := !l.whole && !l.marked[at] && at.Level < len(l.levels)-openLevels; folded || len(children) == 0 {
		if b.Y, b.Label = 2+l.rows*rowHeight, l.labels[at]; len(children) > 0 {
			b.Label, b.Mark = "more steps", faint
		}
		l.rows++
		return l.add(b)
	}
	sides := make([][2]int, len(children))
	for i, child := range children {
		sides[i][0], sides[i][1] = l.node(child)
	}
	middle := (sides[0][1] + sides[len(sides)-1][1]) / 2
	for i, child := range children {
		l.join(sides[i][0], sides[i][1], b.X, middle, l.mark(child))
	}
	b.Y = middle - boxHeight/2
	return l.add(b)
}
