package web

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

var (
	// The files assets/idiomorph.* are unchanged from idiomorph 0.8.0, where the script
	// is dist/idiomorph.esm.js.
	//
	//go:embed assets
	assets embed.FS
	//go:embed templates
	templateFiles embed.FS

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"host":   overview.Host,
		"short":  overview.Short,
		"states": record.States,
		"moment": func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") },
	}).ParseFS(templateFiles, "templates/*.html"))
)

// A frame is what every page has. Each says whether all is well, since an operator may
// leave any of them open.
type frame struct {
	overview.Overview
	Urgency overview.Urgency
	Verdict string
	// Title is empty on the front page.
	Title string
	// HasOwnSearch leaves the search out of the header.
	HasOwnSearch bool
	// Failure is why the page could not be filled.
	Failure string

	// unread is why the overview is not whole.
	unread error
}

func (s *Site) frame(r *http.Request, title string) frame {
	f := frame{Title: title}
	if f.Overview, f.unread = s.Daemon.Overview(r.Context()); f.unread != nil {
		f.Problems = slices.Insert(f.Problems, 0, overview.Unreadable(f.unread))
	}
	f.Urgency, f.Verdict = overview.Verdict(f.Problems)
	return f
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

func (f frame) fail(w http.ResponseWriter, status int, failure string) {
	f.Failure = failure
	render(w, status, "failure.html", f)
}

func (f frame) unavailable(w http.ResponseWriter, err error) {
	if f.Urgency != overview.Act {
		f.Urgency, f.Verdict = overview.Verdict([]overview.Problem{overview.Unreadable(err)})
	}
	f.fail(w, http.StatusServiceUnavailable, "The daemon cannot read its journal: "+err.Error())
}
