package page

import (
	"fmt"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
)

// A chart places the statements about time on one axis, a source to a row. Each
// place is a percentage of the axis, so the chart fits any width without shrinking its text.
type chart struct {
	Rows []chartRow
	// Bound is the place of "existed no later than", or empty.
	Bound      string
	Start, End time.Time
}

type chartRow struct {
	Label string
	Dots  []dot
}

type dot struct {
	X    string
	Mark mark
	Tip  string
}

// momentsOf bounds the timeline, to which a bundle's author can add at will.
func momentsOf(r *witness.Report) table[witness.Moment] {
	return newTable(r.Timeline, func(m witness.Moment) bool { return m.Trusted })
}

// chartOf returns nil if there is at most one time to show.
func chartOf(r *witness.Report) *chart {
	dated := slices.DeleteFunc(momentsOf(r).Rows, func(m witness.Moment) bool { return m.At.IsZero() })
	if len(dated) < 2 {
		return nil
	}
	// Anyone can state any time, so what was refused does not get to set the scale.
	scale := slices.DeleteFunc(slices.Clone(dated), func(m witness.Moment) bool { return m.Refused != "" })
	if len(scale) == 0 {
		return nil
	}
	c := &chart{Start: scale[0].At, End: scale[len(scale)-1].At}
	for _, m := range dated {
		label := view.Speaker(m)
		i := slices.IndexFunc(c.Rows, func(row chartRow) bool { return row.Label == label })
		if i < 0 {
			i = len(c.Rows)
			c.Rows = append(c.Rows, chartRow{Label: label})
		}
		d := dot{X: c.place(m.At), Mark: faint, Tip: view.Instant(m.At) + " " + view.Said(m)}
		if m.Trusted {
			d.Mark = proved
		}
		c.Rows[i].Dots = append(c.Rows[i].Dots, d)
	}
	if !r.ExistedBy.IsZero() {
		c.Bound = c.place(r.ExistedBy)
	}
	return c
}

func (c *chart) place(t time.Time) string {
	share := t.Sub(c.Start).Seconds() / max(c.End.Sub(c.Start).Seconds(), 1e-3)
	return fmt.Sprintf("%.1f%%", 100*min(max(share, 0), 1))
}
