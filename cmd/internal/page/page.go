// Package page writes a report as one HTML file that needs no network and runs
// no script.
package page

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

//go:embed report.html
var source string

// maxRows bounds a table. Rows that need attention come past it.
const maxRows = 500

// asText stops text from reordering its neighbours. html/template stops only markup.
func asText(v any) string { return text.Escape(fmt.Sprint(v)) }

var reportPage = template.Must(template.New("report").Funcs(template.FuncMap{
	"text":      asText,
	"moment":    func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"questions": witness.Questions,
	"asks":      view.Asks,
	"summary":   view.Summary,
	"marked":    view.Marked,
	"shown":     view.Shown,
	"stated":    view.Stated,
	"relative":  view.Relative,
	"instant":   view.Instant,
	"speaker":   view.Speaker,
	"said":      view.Said,
	"notes":     view.Notes,
	"troubled":  view.Troubled,
}).Parse(source))

type reportData struct {
	*witness.Report
	Drawing  *drawing
	Chart    *chart
	StepRows table[witness.Step]
	HeadRows table[witness.Head]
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

// Report returns the page. It shows the text of leaves only if reveal is set.
func Report(r *witness.Report, reveal bool) ([]byte, error) {
	var out bytes.Buffer
	err := reportPage.Execute(&out, reportData{
		Report:   r,
		Drawing:  draw(r, reveal),
		Chart:    chartOf(r),
		StepRows: newTable(r.Steps, view.Troubled),
		HeadRows: newTable(r.Heads, view.TroubledHead),
	})
	return out.Bytes(), err
}

// IsEmptyOrReport reports whether a file is empty, or is one that [Report] or [Audit] wrote.
func IsEmptyOrReport(file io.Reader) (bool, error) {
	head, _, _ := strings.Cut(source, "<title>")
	start, err := io.ReadAll(io.LimitReader(file, int64(len(head))))
	return len(start) == 0 || string(start) == head, err
}
