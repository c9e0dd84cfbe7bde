package page

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A drawing is a tree or chain, laid out with one step to a row.
type drawing struct {
	Title, Caption string
	// Left is where the longest label starts. Nothing is drawn before it.
	Left, Right, Height int
	Edges               []edge
	Boxes               []box
}

type box struct {
	X, Y int
	// Text is inside the box, Label to its left, and Tip is shown on hovering.
	Text, Label, Tip string
	Mark             mark
}

type edge struct {
	Path string
	Mark mark
}

// A mark is a class of the page's style sheet.
type mark string

const (
	plain  mark = "plain"
	failed mark = "failed" // on the path that does not fit
	proved mark = "proved" // on the path of a proof, or the root that was reached
	faint  mark = "faint"  // folded away, or not read
)

// The layout, in pixels.
const (
	labelGap    = 10
	letterWidth = 8
	boxWidth    = 76
	boxHeight   = 20
	rowHeight   = 28
	columnGap   = 16
	// wholeUpTo is the most steps that are all drawn.
	wholeUpTo = 24
)

func column(i int) int { return i * (boxWidth + columnGap) }

// add places a box, and returns the middle of its right side.
func (d *drawing) add(b box) (x, y int) {
	d.Boxes = append(d.Boxes, b)
	start := b.X - labelGap - letterWidth*utf8.RuneCountInString(asText(b.Label))
	if len(d.Boxes) == 1 || start < d.Left {
		d.Left = start
	}
	d.Right = max(d.Right, b.X+boxWidth+2)
	d.Height = max(d.Height, b.Y+boxHeight+4)
	return b.X + boxWidth, b.Y + boxHeight/2
}

func (d *drawing) Width() int { return d.Right - d.Left }

func (d *drawing) join(x1, y1, x2, y2 int, m mark) {
	d.Edges = append(d.Edges, edge{fmt.Sprintf("M%d %dH%dV%dH%d", x1, y1, x2-columnGap/2, y2, x2), m})
	// Marked edges are drawn last, so that none is covered.
	if last := len(d.Edges) - 1; m != failed && m != proved {
		d.Edges = slices.Insert(d.Edges[:last], 0, d.Edges[last])
	}
}

func hashBox(x, y int, node digest.Digest, m mark) box {
	return box{X: x, Y: y, Text: node.String()[:8], Tip: node.String(), Mark: m}
}

// compare puts the anchored root under the computed one, in the last column.
func (d *drawing) compare(r *witness.Report, x, y int) {
	m, label := faint, "anchored (not settled)"
	switch r.Findings[witness.Root].Status {
	case witness.Pass:
		m, label = proved, "anchored (matches)"
	case witness.Fail:
		m, label = failed, "anchored (failed)"
	}
	b := hashBox(x, y, r.Claim.Root, m)
	b.Label = label
	d.add(b)
}

// draw returns nil if there are no steps, or they give nothing to draw.
func draw(r *witness.Report, reveal bool) *drawing {
	steps, proof := r.Checked()
	switch {
	case r.Claim == nil || r.IsOfOneFile():
		return nil
	case proof != nil:
		return drawProof(r, proof)
	case steps == nil || steps.Len() == 0:
		return nil
	case r.Claim.Passport.OddNode == anchor.Chain:
		return drawChain(r, steps)
	default:
		return drawTree(r, steps, reveal)
	}
}

// failing returns the first steps that a finding faults, counted from 1.
func failing(r *witness.Report) (numbers []uint64) {
	if r.FirstBroken > 0 {
		numbers = append(numbers, r.FirstBroken)
	}
	for _, s := range r.Steps {
		if s.Fault+s.Mismatch != "" && len(numbers) < 8 {
			numbers = append(numbers, s.Number)
		}
	}
	return numbers
}

func drawChain(r *witness.Report, steps *manifest.Manifest) *drawing {
	w, err := steps.Explain(r.Claim.Passport)
	if errors.Is(err, manifest.ErrNotRecomputable) {
		return nil
	}
	d := &drawing{Title: "The chain", Caption: "Each step's hash, recomputed, covers the one above it."}
	if r.FirstBroken > 0 {
		d.Caption += " The filled box is the first step that does not fit; nothing after it was read."
	} else if r.Findings[witness.Root].Status == witness.Fail {
		d.Caption += " The chain agrees with itself and still misses the anchored head, so no one step can be blamed."
	}
	faults, total, y := failing(r), steps.Len(), 2
	wanted := func(n uint64) bool {
		return total <= wholeUpTo || n <= 2 || n+1 >= total || slices.ContainsFunc(faults, func(f uint64) bool { return n+1 >= f && n <= f+1 })
	}
	for n := uint64(1); n <= total; n, y = n+1, y+rowHeight+6 {
		b := box{X: column(0), Y: y, Text: "not read", Mark: faint}
		if n <= uint64(len(w.LeafHashes)) {
			b = hashBox(column(0), y, w.LeafHashes[n-1], plain)
		}
		if b.Label = fmt.Sprint("step ", n); n <= uint64(len(r.Steps)) {
			b.Label = text.Clip(r.Steps[n-1].Name, 14) + "  " + b.Label
		}
		switch first := n; {
		case !wanted(n):
			for !wanted(n + 1) {
				n++
			}
			b = box{X: column(0), Y: y, Text: "…", Label: fmt.Sprintf("steps %d to %d", first, n), Mark: faint}
		case n == r.FirstBroken:
			b.Text, b.Mark = "broken", failed
		case slices.Contains(faults, n), n == total && err == nil && w.Root != r.Claim.Root:
			b.Mark = failed
		}
		if d.add(b); y > 2 {
			d.Edges = append(d.Edges, edge{fmt.Sprintf("M%d %dv%d", b.X+boxWidth/2, y, boxHeight-rowHeight-6), b.Mark})
		}
	}
	d.compare(r, column(0), y+8)
	return d
}

func drawProof(r *witness.Report, proof *manifest.Proof) *drawing {
	reached, err := proof.Reach(r.Claim.Passport)
	if err != nil && !errors.Is(err, manifest.ErrMayBeInner) {
		return nil
	}
	m := proved
	if r.Findings[witness.Root].Status != witness.Pass {
		m = failed
	}
	d := &drawing{Title: "The proof", Caption: "The step is hashed with each sibling in turn. The steps under the siblings were not seen."}
	d.add(box{X: column(1), Y: 2, Text: "leaf", Label: fmt.Sprint("step ", proof.Index+1), Mark: m})
	y := 2
	for i, sibling := range proof.Path {
		y += rowHeight + 6
		b, parent := hashBox(column(0), y, sibling, faint), box{X: column(1), Y: y, Text: "parent", Mark: m}
		if b.Label = fmt.Sprint("sibling ", i+1); i == len(proof.Path)-1 {
			parent = hashBox(column(1), y, reached, m)
		}
		x, middle := d.add(b)
		d.add(parent)
		d.join(x, middle, column(1), middle, plain)
		d.Edges = append(d.Edges, edge{fmt.Sprintf("M%d %dv%d", column(1)+boxWidth/2, y, boxHeight-rowHeight-6), m})
	}
	d.compare(r, column(1), y+rowHeight+14)
	return d
}
