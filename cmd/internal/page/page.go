// Package page writes a report as one HTML file that needs no network and runs
// no script.
package page

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

var (
	//go:embed report.html
	source string
	// The checker's site has a copy of this file.
	//go:embed report.css
	style string
)

// maxRows bounds a table. Rows that need attention come past it.
const maxRows = 500

// maxText is far past any honest text. A bundle's unsigned words could otherwise freeze a browser.
const maxText = 10_000

// asText stops text from reordering its neighbours. html/template stops only markup.
func asText(v any) string { return text.Escape(text.Clip(fmt.Sprint(v), maxText)) }

// inWords writes a time as a letter would.
func inWords(t time.Time) string { return t.UTC().Format("2 January 2006, 15:04:05 UTC") }

var reportPage = template.Must(template.New("report").Funcs(template.FuncMap{
	"style":      func() template.CSS { return template.CSS(style) },
	"text":       asText,
	"moment":     inWords,
	"status":     statusBadge,
	"relayBadge": relayBadge,
	"stepBadge":  stepBadge,
	"used":       view.WhatWasUsed,
	"marked":     view.Marked,
	"shown":      view.Shown,
	"stated":     view.Stated,
	"relative":   view.Relative,
	"instant":    view.Instant,
	"speaker":    view.Speaker,
	"said":       view.Said,
	"notes":      view.Notes,
}).Parse(source))

type reportData struct {
	*witness.Report
	Asked        witness.Target
	Trusted      []relay.PublicKey
	Outcome      outcome
	Answers      []answer
	FileSum      *digest.Digest
	Established  []string
	Unproven     []string
	Drawing      *drawing
	Chart        *chart
	MomentRows   table[witness.Moment]
	RelativeRows table[witness.Relative]
	StepRows     table[witness.Step]
	HeadRows     table[witness.Head]
}

// StatedRelays are those of which a bundle's author speaks.
func (d reportData) StatedRelays() table[witness.RelayReport] {
	return newTable(d.Statements.Relays, func(witness.RelayReport) bool { return false })
}

// A table is the rows that are shown, and how many are not.
type table[T any] struct {
	Rows []T
	More int
}

func newTable[T any](items []T, needsAttention func(T) bool) (t table[T]) {
	for i, item := range items {
		if i < maxRows || needsAttention(item) && len(t.Rows) < 2*maxRows {
			t.Rows = append(t.Rows, item)
		}
	}
	t.More = len(items) - len(t.Rows)
	return t
}

// Report returns the page for the report that a query gave.
func Report(r *witness.Report, q witness.Query) ([]byte, error) { return render("report", r, q) }

// ReportContent returns the part of that page which another page can show, under report.css.
func ReportContent(r *witness.Report, q witness.Query) ([]byte, error) {
	return render("content", r, q)
}

func render(name string, r *witness.Report, q witness.Query) ([]byte, error) {
	trusted, _ := q.Named()
	var out bytes.Buffer
	err := reportPage.ExecuteTemplate(&out, name, reportData{
		Report:       r,
		Asked:        q.Target,
		Trusted:      slices.Compact(trusted),
		Outcome:      outcomeOf(r, q),
		Answers:      answersOf(r),
		FileSum:      q.File,
		Established:  established(r, q),
		Unproven:     notEstablished(r),
		Drawing:      draw(r, q.Reveal),
		Chart:        chartOf(r),
		MomentRows:   momentsOf(r),
		RelativeRows: newTable(r.Related, func(witness.Relative) bool { return false }),
		StepRows:     newTable(r.Steps, view.Troubled),
		HeadRows:     newTable(r.Heads, view.TroubledHead),
	})
	return out.Bytes(), err
}

// IsEmptyOrReport reports whether a file is empty, or is one that [Report] or [Audit] wrote.
func IsEmptyOrReport(file io.Reader) (bool, error) {
	head, _, _ := strings.Cut(source, "<title>")
	start, err := io.ReadAll(io.LimitReader(file, int64(len(head))))
	return len(start) == 0 || string(start) == head, err
}
