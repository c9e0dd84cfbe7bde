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
	Rows []overview.Row
	// Columns are the configured relays, and then any other that a row names.
	Columns []string
}

func newGrid(f overview.Figures, rows []overview.Row) grid {
	g := grid{Figures: f, Rows: rows}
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

func (s *Site) front(w http.ResponseWriter, r *http.Request) {
	if query := r.URL.Query().Get("q"); strings.TrimSpace(query) != "" {
		s.search(w, r, query)
		return
	}
	o, err := s.Daemon.Overview(r.Context())
	f := frame{Figures: o.Figures, Title: "Status"}
	if err != nil {
		f.unavailable(w, err)
		return
	}
	render(w, http.StatusOK, "front.html", struct {
		frame
		Behind             bool
		Unfinished, Recent grid
	}{f, o.Behind, newGrid(o.Figures, o.Unfinished), newGrid(o.Figures, o.Recent)})
}

func (s *Site) search(w http.ResponseWriter, r *http.Request, query string) {
	figures, _ := s.Daemon.Figures(r.Context()) // only the queue's can be missing
	f := frame{Figures: figures, Title: "Search", Query: query}
	found, more, err := s.Daemon.Search(r.Context(), query)
	if err != nil {
		f.unavailable(w, err)
		return
	}
	render(w, http.StatusOK, "search.html", struct {
		frame
		Found grid
		More  bool
	}{f, newGrid(figures, figures.Rows(found)), more})
}
