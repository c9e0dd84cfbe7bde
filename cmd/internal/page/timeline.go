package page

import (
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
)

// A chart places the statements about time on one axis, a source to a row.
type chart struct {
	Width, Height int
	Rows          []chartRow
	// Bound is the x of "existed no later than", or zero.
	Bound       int
	Left, Right int
	Start, End  string
}

type chartRow struct {
	Y     int
	Label string
	Dots  []dot
}

type dot struct {
	X    int
	Mark mark
	Tip  string
}

// chartOf returns nil if there is at most one time to show.
func chartOf(r *witness.Report) *chart {
	dated := slices.DeleteFunc(slices.Clone(r.Timeline), func(m witness.Moment) bool { return m.At.IsZero() })
	if len(dated) < 2 {
		return nil
	}
	// Anyone can state any time, so what was refused does not get to set the scale.
	scale := slices.DeleteFunc(slices.Clone(dated), func(m witness.Moment) bool { return m.Refused != "" })
	if len(scale) == 0 {
		return nil
	}
	start, end := scale[0].At, scale[len(scale)-1].At
	c := &chart{Width: 940, Left: labelWidth, Right: 920, Start: view.Instant(start), End: view.Instant(end)}
	x := func(t time.Time) int {
		share := t.Sub(start).Seconds() / max(end.Sub(start).Seconds(), 1e-3)
		return c.Left + int(min(max(share, 0), 1)*float64(c.Right-c.Left))
	}
	for _, m := range dated {
		label := view.Speaker(m)
		i := slices.IndexFunc(c.Rows, func(row chartRow) bool { return row.Label == label })
		if i < 0 {
			i, c.Rows = len(c.Rows), append(c.Rows, chartRow{Y: 34 + len(c.Rows)*24, Label: label})
		}
		d := dot{X: x(m.At), Mark: faint, Tip: view.Instant(m.At) + " " + view.Said(m)}
		if m.Trusted {
			d.Mark = proved
		}
		c.Rows[i].Dots = append(c.Rows[i].Dots, d)
	}
	if c.Height = 34 + len(c.Rows)*24 + 14; !r.ExistedBy.IsZero() {
		c.Bound = x(r.ExistedBy)
	}
	return c
}
