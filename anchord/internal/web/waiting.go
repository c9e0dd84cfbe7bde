package web

import (
	"encoding/hex"
	"net/http"

	"github.com/nostranchor/nostr-anchor/anchord/internal/board"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

// listTitles has each list of what waits.
var listTitles = map[overview.List]string{
	overview.UnfinishedAnchors: "Unfinished anchors",
	overview.StuckAnchors:      "Anchors that will not finish without you",
	overview.OwedToRelay:       "Anchors that are owed to a relay",
	overview.AwaitingTimestamp: "Anchors that await a time-stamp",
	overview.AwaitingCalendar:  "Anchors that await a Bitcoin calendar",
	overview.AwaitingBlock:     "Anchors that await a Bitcoin block",
	overview.ContestedScopes:   "Scopes with rivals",
	overview.StrandedScopes:    "Scopes with nothing to act on",
	overview.OpenExecutions:    "Executions that are redeemed and not done",
}

// A waitingPage has one of the three kinds of row.
type waitingPage struct {
	frame
	Pager      pager
	Relay      string
	Anchors    []overview.Row
	Scopes     []overview.Scope
	Executions []overview.Execution
}

// waiting shows one page of the list behind one of the front page's counts.
func (s *Site) waiting(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	list := overview.List(query.Get("list"))
	title, known := listTitles[list]
	if !known {
		s.frame(r, "Not found").fail(w, http.StatusNotFound, "There is no such list.")
		return
	}
	page := waitingPage{frame: s.frame(r, title), Relay: query.Get("relay")}
	after, err := hex.DecodeString(query.Get("after"))
	if err != nil {
		page.fail(w, http.StatusBadRequest, errBadPage.Error())
		return
	}
	if err := s.Daemon.Index.SyncForLookUp(r.Context()); err != nil {
		page.unavailable(w, err)
		return
	}
	var next []byte
	switch list {
	case overview.ContestedScopes, overview.StrandedScopes:
		page.Scopes, next, err = s.Daemon.Index.Scopes(list, after, board.PageSize)
	case overview.OpenExecutions:
		page.Executions, next, err = s.Daemon.Index.Executions(after, board.PageSize)
	default:
		page.Anchors, next, err = s.Daemon.Waiting(r.Context(), page.Figures, list, page.Relay, after)
	}
	if err != nil {
		page.unavailable(w, err)
		return
	}
	page.Pager = newPager("waiting", query, hex.EncodeToString(next))
	render(w, http.StatusOK, "waiting.html", page)
}
