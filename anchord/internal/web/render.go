package web

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

var (
	//go:embed assets
	assets embed.FS
	//go:embed templates
	templateFiles embed.FS

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"host":   overview.Host,
		"states": record.States,
		"moment": func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") },
	}).ParseFS(templateFiles, "templates/*.html"))
)

// A frame is what every page has.
type frame struct {
	overview.Figures
	Title, Query string
	// Problem is why the page could not be filled.
	Problem string
}

func render[T any](w http.ResponseWriter, status int, name string, page T) {
	var b bytes.Buffer
	if err := templates.ExecuteTemplate(&b, name, page); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// The templates stop markup. This stops characters that reorder or hide the
	// text around them, on every line, so that no template can forget to.
	var escaped []byte
	for line := range bytes.SplitSeq(b.Bytes(), []byte("\n")) {
		escaped = append(append(escaped, text.Escape(string(line))...), '\n')
	}
	_, _ = w.Write(escaped)
}

func (f frame) fail(w http.ResponseWriter, status int, problem string) {
	f.Problem = problem
	render(w, status, "problem.html", f)
}

func (f frame) unavailable(w http.ResponseWriter, err error) {
	f.fail(w, http.StatusServiceUnavailable, "The daemon cannot read its journal: "+err.Error())
}
