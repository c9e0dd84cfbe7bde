package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
)

// A picture shows the rows over the period, in a lane for each series and each source.
// Places are percentages of its width, so that it fits any screen and its text keeps its size.
type picture struct {
	Ticks []string
	Lanes []*lane
	// Outcomes are those that have a pin.
	Outcomes []witness.Outcome
	// MoreLanes and Unplaced count the lanes and the rows that are not drawn.
	MoreLanes, Unplaced int

	from, until time.Time
}

type lane struct {
	Name string
	// Quiet describes the longest time in which it has no anchor.
	Quiet string
	Bars  []bar
	Gaps  []stretch
	Pins  []pin
	// Headroom is how many pixels the pins need above the lane.
	Headroom int

	rows       []witness.AuditRow
	exceptions int
}

// A bar is the anchors of one slice of the period. Y and Height are in pixels.
type bar struct {
	X, Y, Height float64
	Count        int
}

type stretch struct{ X, Width float64 }

// A pin marks the exceptions of one outcome, in one slice of the period. Y is in pixels.
type pin struct {
	X       float64
	Y       int
	Outcome witness.Outcome
	Tip     string
}

// The sizes of the picture. audit.html draws each bar 1% wide.
const (
	maxLanes    = 12
	barSlices   = 100
	pinSlices   = 20 // as many pins as fit side by side on a phone
	barBaseline = 56
	barHeight   = 30
	lowestPin   = 12
	pinSpacing  = 19
)

var letters = map[witness.Outcome]string{
	witness.RowRival: "R", witness.RowDeleted: "D", witness.RowMissing: "M", witness.RowFailed: "F",
	witness.RowLate: "L", witness.RowUnsettled: "?", witness.RowUnexpected: "+",
}

func letterOf(outcome witness.Outcome) string { return letters[outcome] }

// timeOf prefers the bound, since the date is only the signer's claim.
func timeOf(row witness.AuditRow) time.Time { return cmp.Or(row.ExistedBy, row.CreatedAt, row.Due) }

// pictureOf returns nil if no row has a time.
func pictureOf(r *witness.AuditReport) *picture {
	p := &picture{}
	byName := map[string]*lane{}
	var times []time.Time
	for _, row := range r.Rows {
		if timeOf(row).IsZero() {
			p.Unplaced++
			continue
		}
		times = append(times, timeOf(row))
		for _, gap := range row.Gaps {
			times = append(times, gap.From, gap.Until)
		}
		name := laneName(row)
		if byName[name] == nil {
			byName[name] = &lane{Name: name}
		}
		byName[name].rows = append(byName[name].rows, row)
		if row.Outcome != witness.RowMet {
			byName[name].exceptions++
		}
	}
	if len(times) == 0 {
		return nil
	}
	p.setAxis(cmp.Or(r.Since, slices.MinFunc(times, time.Time.Compare)), cmp.Or(r.Until, slices.MaxFunc(times, time.Time.Compare)))

	lanes := slices.SortedFunc(maps.Values(byName), func(a, b *lane) int {
		return cmp.Or(b.exceptions-a.exceptions, len(b.rows)-len(a.rows), cmp.Compare(a.Name, b.Name))
	})
	p.Lanes = lanes[:min(len(lanes), maxLanes)]
	p.MoreLanes = len(lanes) - len(p.Lanes)
	for _, l := range p.Lanes {
		p.drawAnchors(l)
		p.drawExceptions(l)
	}
	for _, outcome := range witness.Outcomes() {
		if outcome != witness.RowMet && r.Counts[outcome] > 0 {
			p.Outcomes = append(p.Outcomes, outcome)
		}
	}
	return p
}

func laneName(row witness.AuditRow) string {
	switch {
	case row.Series != "":
		return fmt.Sprintf("Series %s, of the source %s", row.Series, row.Source)
	case row.Source != "":
		return "Source " + string(row.Source)
	default:
		return "No source is known"
	}
}

func (p *picture) setAxis(from, until time.Time) {
	p.from, p.until = from, until
	if until.Sub(from) < time.Second {
		p.until = from.Add(time.Second)
	}
	length := p.until.Sub(p.from)
	layout := "2 Jan 2006"
	if length < 7*24*time.Hour {
		layout = "2 Jan 15:04:05"
	}
	for _, t := range []time.Time{p.from, p.from.Add(length / 2), p.until} {
		p.Ticks = append(p.Ticks, t.UTC().Format(layout))
	}
}

// fraction returns how far into the period a time lies. One outside it is put at its edge.
func (p *picture) fraction(t time.Time) float64 {
	return min(max(t.Sub(p.from).Seconds()/p.until.Sub(p.from).Seconds(), 0), 1)
}

func (p *picture) slice(t time.Time, of int) int { return min(int(p.fraction(t)*float64(of)), of-1) }

func (p *picture) drawAnchors(l *lane) {
	counts := make([]int, barSlices)
	var times []time.Time
	for _, row := range l.rows {
		if row.EventID != "" {
			counts[p.slice(timeOf(row), barSlices)]++
			times = append(times, timeOf(row))
		}
		for _, gap := range row.Gaps {
			from, until := 100*p.fraction(gap.From), 100*p.fraction(gap.Until)
			l.Gaps = append(l.Gaps, stretch{X: from, Width: max(until-from, 0.3)})
		}
	}
	l.Gaps = l.Gaps[:min(len(l.Gaps), maxRows)]
	for i, count := range counts {
		if count > 0 {
			height := max(barHeight*float64(count)/float64(slices.Max(counts)), 4)
			l.Bars = append(l.Bars, bar{X: float64(i), Y: barBaseline - height, Height: height, Count: count})
		}
	}
	l.Quiet = longestQuiet(times)
}

func longestQuiet(times []time.Time) string {
	slices.SortFunc(times, time.Time.Compare)
	var from time.Time
	var longest time.Duration
	for i := 1; i < len(times); i++ {
		if length := times[i].Sub(times[i-1]); length > longest {
			from, longest = times[i-1], length
		}
	}
	if longest < time.Minute {
		return ""
	}
	const layout = "2 Jan 2006 15:04"
	return fmt.Sprintf("Longest time between two anchors: %s to %s.", from.UTC().Format(layout), from.Add(longest).UTC().Format(layout))
}

// drawExceptions gives each outcome a height of its own, so that none hides another.
func (p *picture) drawExceptions(l *lane) {
	y := lowestPin
	for _, outcome := range slices.Backward(witness.Outcomes()) {
		pins := p.pinsOf(l.rows, outcome, y)
		if len(pins) == 0 {
			continue
		}
		// The higher are drawn first, so that their stems pass behind the others.
		l.Pins = append(pins, l.Pins...)
		l.Headroom = lowestPin - y
		y -= pinSpacing
	}
}

func (p *picture) pinsOf(rows []witness.AuditRow, outcome witness.Outcome, y int) (pins []pin) {
	bySlice := make([][]witness.AuditRow, pinSlices)
	for _, row := range rows {
		if row.Outcome == outcome && outcome != witness.RowMet {
			i := p.slice(timeOf(row), pinSlices)
			bySlice[i] = append(bySlice[i], row)
		}
	}
	for _, near := range bySlice {
		if len(near) > 0 {
			tip := fmt.Sprintf("%s: %s. Such rows near here: %d.", outcome, view.RowName(near[0]), len(near))
			pins = append(pins, pin{X: 100 * p.fraction(timeOf(near[0])), Y: y, Outcome: outcome, Tip: tip})
		}
	}
	return pins
}
