package recovery

import (
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// gaps gathers what the records around a loss say of it, so that an operator knows
// whom to warn.
type gaps struct {
	lastSeq uint64
	lastAt  time.Time
	// from and until are the times of the records before the first gap, and after the last.
	from, until time.Time
	found       bool

	revisions map[anchor.ID]int
	// broken are the first few anchors that have lost a record and kept a later one.
	broken []string
}

const brokenShown = 10

// note takes the records in their order.
func (g *gaps) note(seq uint64, r record.Record) {
	if seq != g.lastSeq+1 {
		if !g.found {
			g.from = g.lastAt
		}
		g.found = true
		g.until = r.At
	}
	g.lastSeq = seq
	g.lastAt = r.At

	if g.revisions == nil {
		g.revisions = map[anchor.ID]int{}
	}
	last := g.revisions[r.AnchorID]
	beginsLater := last == 0 && r.Batch != nil && r.Batch.Compact
	if r.Revision > last+1 && !beginsLater && len(g.broken) < brokenShown {
		g.broken = append(g.broken, r.AnchorID.String())
	}
	g.revisions[r.AnchorID] = max(last, r.Revision)
}

// describe takes the number of the last record that is lost.
func (g *gaps) describe(lastLost uint64) string {
	from, until := g.from, g.until
	if lastLost > g.lastSeq {
		until = time.Time{}
		if !g.found {
			from = g.lastAt
		}
	}
	var text string
	if !from.IsZero() {
		text += "; the loss begins after " + from.Format(time.RFC3339)
	}
	if !until.IsZero() {
		text += "; it ends before " + until.Format(time.RFC3339)
	}
	if len(g.broken) > 0 {
		text += "; anchors that lack a record include " + strings.Join(g.broken, ", ")
	}
	return text
}
