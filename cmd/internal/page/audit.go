package page

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
)

//go:embed audit.html
var auditSource string

var auditPage = template.Must(template.New("audit").Funcs(template.FuncMap{
	"text":      asText,
	"outcomes":  witness.Outcomes,
	"meaning":   view.Meaning,
	"letter":    letterOf,
	"period":    view.Period,
	"scope":     view.Scope,
	"whoseWord": view.WhoseWord,
	"name":      view.RowName,
	"facts":     view.RowFacts,
}).Parse(auditSource))

type auditData struct {
	*witness.AuditReport
	Program        string
	Word, Sentence string
	Picture        *picture
	Exceptions     table[witness.AuditRow]
	Met            table[witness.AuditRow]
}

// Audit writes an audit's report. program names what made it, with its version.
func Audit(w io.Writer, r *witness.AuditReport, program string) error {
	data := auditData{AuditReport: r, Program: program, Picture: pictureOf(r)}
	data.Word, data.Sentence = view.Opinion(r)
	// Each outcome has its own limit, so that thousands of one kind hide no other.
	shown := map[witness.Outcome]int{}
	add := func(t *table[witness.AuditRow], row witness.AuditRow) {
		shown[row.Outcome]++
		if shown[row.Outcome] > maxRows {
			t.More++
		} else {
			t.Rows = append(t.Rows, row)
		}
	}
	for _, row := range view.ExceptionRows(r) {
		add(&data.Exceptions, row)
	}
	for _, row := range r.Rows {
		if row.Outcome == witness.RowMet {
			add(&data.Met, row)
		}
	}
	return auditPage.Execute(w, data)
}
