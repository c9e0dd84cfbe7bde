package main

import (
	"fmt"
	"strconv"
	"strings"
)

// report returns the results as Markdown.
func report(rows []row, hardware string, runs int, scale float64) string {
	var table, disk strings.Builder
	for _, r := range rows {
		if r.unit == bytesPerAnchor {
			disk.WriteString(tableLine(r.label, r.unit.format(r.ours)))
		} else {
			table.WriteString(r.line())
		}
	}
	text := tableHead("Case", "Ours", "Measured beside", "Peer", "Ratio", "Target", "Met", "Peak memory") + table.String()
	text += fmt.Sprintf("\nHardware: %s. Runs for each median: %d.\n", hardware, runs)
	if scale != 1 {
		text += fmt.Sprintf("\n**Sizes were scaled by %g, so this does not show whether the targets are met.**\n", scale)
	}
	if disk.Len() > 0 {
		text += "\n" + tableHead("Journal and index", "Disk for each anchor") + disk.String()
	}
	return text
}

func (r row) line() string {
	if r.err != nil {
		return tableLine(r.label, "not measured: "+r.err.Error(), "", "", "", "", "**failed**", "")
	}
	var peer, ratio, peak string
	if r.beside != "" {
		peer, ratio = r.unit.format(r.peer), fmt.Sprintf("%.2f×", r.ratio())
	}
	if r.peakMB > 0 {
		peak = megabytes.format(r.peakMB)
	}
	var met string
	switch {
	case r.target.met == nil:
	case r.target.met(r):
		met = "yes"
	default:
		met = "**no**"
	}
	return tableLine(r.label, r.unit.format(r.ours), r.beside, peer, ratio, r.target.text, met, peak)
}

// figures is the short form of a row, for the log.
func (r row) figures() string {
	if r.beside == "" {
		return r.unit.format(r.ours)
	}
	return r.unit.format(r.ours) + " beside " + r.unit.format(r.peer)
}

func tableHead(names ...string) string {
	return tableLine(names...) + strings.Repeat("|---", len(names)) + "|\n"
}

// cellText keeps an error's words from breaking the table.
var cellText = strings.NewReplacer("|", `\|`, "\n", " ")

func tableLine(cells ...string) string {
	for i, cell := range cells {
		cells[i] = cellText.Replace(cell)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func (u unit) format(figure float64) string {
	whole, fraction, found := strings.Cut(strconv.FormatFloat(figure, 'f', u.decimals, 64), ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	if found {
		whole += "." + fraction
	}
	return whole + u.name
}

// count writes n with commas between its thousands.
func count(n int) string { return unit{}.format(float64(n)) }
