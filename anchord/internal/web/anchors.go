package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/board"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A pager has the links from one page of a list to others. Each is empty if it has no use.
type pager struct{ First, Next string }

// newPager keeps the request's other parameters. next is empty on the last page.
func newPager(page string, query url.Values, next string) (p pager) {
	at := func(after string) string {
		changed := maps.Clone(query)
		changed.Set("after", after)
		maps.DeleteFunc(changed, func(name string, _ []string) bool { return changed.Get(name) == "" })
		return page + "?" + changed.Encode()
	}
	if query.Get("after") != "" {
		p.First = at("")
	}
	if next != "" {
		p.Next = at(next)
	}
	return p
}

type anchorsPage struct {
	frame
	Pager pager
	// Query is the filter as it was typed.
	Query url.Values
	Found []overview.Row
	// IsFiltered is false if the list is of all anchors.
	IsFiltered bool
	// IsCutShort means that the search ran out of time before it had filled the page.
	IsCutShort bool
}

// State is the filter's, as the form's choices spell it.
func (p anchorsPage) State() string { return strings.ToLower(strings.TrimSpace(p.Query.Get("state"))) }

// TypeOf returns the type of input for a time. A date's input would drop any other spelling.
func (p anchorsPage) TypeOf(name string) string {
	if _, err := time.Parse(time.DateOnly, p.Query.Get(name)); err != nil && p.Query.Get(name) != "" {
		return "text"
	}
	return "date"
}

// anchors lists those that fit a search and a filter, newest first.
func (s *Site) anchors(w http.ResponseWriter, r *http.Request) {
	page := anchorsPage{frame: s.frame(r, "Anchors"), Query: r.URL.Query()}
	page.HasOwnSearch = true
	filter, after, err := parseFilter(page.Query)
	if err != nil {
		page.Failure = err.Error()
		render(w, http.StatusBadRequest, "anchors.html", page)
		return
	}
	found, next, err := s.Daemon.Anchors(r.Context(), page.Figures, filter, after)
	if err != nil {
		page.unavailable(w, err)
		return
	}
	page.Found = found
	page.Pager = newPager("anchors", page.Query, next.String())
	page.IsFiltered = filter != index.Filter{}
	page.IsCutShort = page.Pager.Next != "" && len(found) < board.PageSize
	render(w, http.StatusOK, "anchors.html", page)
}

func parseFilter(query url.Values) (f index.Filter, after index.Cursor, err error) {
	word := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	f = index.Filter{
		Search: index.ParseSearch(query.Get("q")),
		Source: anchor.Source(word("source")),
		State:  record.State(strings.ToLower(word("state"))),
		Scope:  query.Get("scope"),
		Series: query.Get("series"),
	}
	if err := f.Source.Validate(); f.Source != "" && err != nil {
		return f, after, err
	}
	if f.State != "" && !slices.Contains(record.States(), f.State) {
		return f, after, fmt.Errorf("state: there is no %s; %s", text.Quote(word("state")), text.Suggest(word("state"), record.States()))
	}
	if f.Since, err = optionalTime(word("since"), policy.ParseTime); err != nil {
		return f, after, fmt.Errorf("since: %w", err)
	}
	if f.Until, err = optionalTime(word("until"), policy.ParseEnd); err != nil {
		return f, after, fmt.Errorf("until: %w", err)
	}
	if !f.Until.IsZero() && f.Until.Before(f.Since) {
		return f, after, errors.New("the period ends before it begins")
	}
	if after, err = index.ParseCursor(word("after")); err != nil {
		return f, after, errBadPage
	}
	return f, after, nil
}

var errBadPage = errors.New("the link to this page of the list is damaged")

func optionalTime(written string, parse func(string) (time.Time, error)) (time.Time, error) {
	if written == "" {
		return time.Time{}, nil
	}
	return parse(written)
}
