package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

// A grid is anchors by relays.
type grid struct {
	overview.Figures
	// Name starts the element id of each row, by which a live update knows it.
	Name string
	Rows []overview.Row
	// Columns are the configured relays, and then any other that a row names.
	Columns []string
}

// Grid lays rows out for the template of that name.
func (f frame) Grid(name string, rows []overview.Row) grid {
	g := grid{Figures: f.Figures, Name: name, Rows: rows}
	for _, r := range f.Relays {
		g.Columns = append(g.Columns, r.URL)
	}
	for _, row := range rows {
		for url := range row.Relays {
			if !slices.Contains(g.Columns, url) {
				g.Columns = append(g.Columns, url)
			}
		}
	}
	slices.Sort(g.Columns[len(f.Relays):])
	return g
}

// A table is the rows of another kind, with the figures that date them.
type table[T any] struct {
	overview.Figures
	Rows []T
}

// ScopeTable lays scopes out for the template "scopes".
func (f frame) ScopeTable(rows []overview.Scope) table[overview.Scope] {
	return table[overview.Scope]{f.Figures, rows}
}

// ExecutionTable lays executions out for the template "executions".
func (f frame) ExecutionTable(rows []overview.Execution) table[overview.Execution] {
	return table[overview.Execution]{f.Figures, rows}
}

// HasAnchors is false if the journal cannot be read, so that no count or list would be true.
func (f frame) HasAnchors() bool { return f.unread == nil && f.Journal.Loss == "" }

// HasOperators reports whether it is stated who runs any of the relays.
func (f frame) HasOperators() bool {
	return slices.ContainsFunc(f.Relays, func(r overview.Relay) bool { return r.Operator != "" })
}

func (s *Site) front(w http.ResponseWriter, r *http.Request) {
	if strings.TrimSpace(r.URL.Query().Get("q")) != "" {
		s.anchors(w, r)
		return
	}
	f := s.frame(r, "")
	status := http.StatusOK
	if f.unread != nil {
		status = http.StatusServiceUnavailable
	}
	render(w, status, "front.html", f)
}
