package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/board"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

type anchorPage struct {
	frame
	Latest record.Record
	Row    overview.Row
	// Carrier is the record that holds the event: the anchor's own, or its batch's.
	Carrier record.Record
	// Lineage runs from predecessors to successors. It is empty if there are none.
	Lineage []overview.Row
	Rivals  []overview.Row
	History []record.Record
	Next    uint64
}

// lookUp returns the latest record of the anchor whose whole id the request has.
// Otherwise it answers the request itself, and returns nil.
func (s *Site) lookUp(w http.ResponseWriter, r *http.Request) *journal.Entry {
	prefix, err := digest.ParsePrefix(r.URL.Query().Get("id"))
	if err != nil {
		s.frame(r, "Not found").fail(w, http.StatusBadRequest, "That is not an anchor id: "+err.Error())
		return nil
	}
	var latest *journal.Entry
	if id, whole := prefix.Whole(); whole {
		latest, err = s.Daemon.Latest(r.Context(), anchor.ID(id))
	}
	if err == nil && latest == nil {
		err = s.redirectToMatches(w, r, prefix)
	}
	if err != nil {
		s.frame(r, "Anchor").unavailable(w, err)
	}
	return latest
}

// redirectToMatches is for a shortened id, or a root. Unless it fails, it answers the request.
func (s *Site) redirectToMatches(w http.ResponseWriter, r *http.Request, prefix digest.Prefix) error {
	if err := s.Daemon.Index.SyncForLookUp(r.Context()); err != nil {
		return err
	}
	found, err := s.Daemon.Index.ByPrefix(r.Context(), prefix, "", 2)
	// The locations are relative, since a proxy may serve the pages under a path.
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		s.frame(r, "Not found").fail(w, http.StatusNotFound, "No record has that id. Its request may still be queued.")
		return nil
	case len(found) == 1:
		w.Header().Set("Location", "."+r.URL.Path+"?id="+found[0].AnchorID.String())
	default:
		w.Header().Set("Location", "./anchors?q="+string(prefix))
	}
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

func (s *Site) anchor(w http.ResponseWriter, r *http.Request) {
	latest := s.lookUp(w, r)
	if latest == nil {
		return
	}
	page := anchorPage{frame: s.frame(r, "Anchor "+overview.Short(latest.AnchorID))}
	from, _ := strconv.ParseUint(r.URL.Query().Get("from"), 10, 64) // anything else is the beginning
	if err := page.fill(r.Context(), s.Daemon, latest.Record, from); err != nil {
		page.unavailable(w, err)
		return
	}
	render(w, http.StatusOK, "anchor.html", page)
}

func (p *anchorPage) fill(ctx context.Context, d *board.Board, latest record.Record, from uint64) (err error) {
	p.Latest, p.Carrier = latest, latest
	if latest.Batch != nil {
		batch, err := d.Latest(ctx, latest.Batch.AnchorID)
		if batch == nil || batch.Event == nil {
			return cmp.Or(err, errors.New("the anchor's batch has no record"))
		}
		p.Carrier, latest.Policy, latest.Relays = batch.Record, batch.Policy, batch.Relays
	}
	p.Row = p.Figures.Row(latest)
	if p.History, p.Next, err = d.History(ctx, latest, from); err != nil || latest.Claim == nil {
		return err
	}
	if p.Rivals, err = d.Rivals(ctx, p.Figures, latest); err != nil {
		return err
	}
	before, err := p.line(ctx, d, func(r record.Record) *anchor.ID { return r.Claim.Supersedes })
	if err != nil {
		return err
	}
	after, err := p.line(ctx, d, func(r record.Record) *anchor.ID { return r.Successor })
	if slices.Reverse(before); len(before)+len(after) > 0 {
		p.Lineage = slices.Concat(before, []overview.Row{p.Row}, after)
	}
	return err
}

// maxLine bounds a page's reads. The last anchor's own page goes further.
const maxLine = 10

func (p *anchorPage) line(ctx context.Context, d *board.Board, next func(record.Record) *anchor.ID) (rows []overview.Row, err error) {
	for id := next(p.Latest); id != nil && len(rows) < maxLine; {
		r, err := d.Latest(ctx, *id)
		if r == nil || r.Claim == nil {
			return append(rows, overview.Row{AnchorID: *id}), err
		}
		rows, id = append(rows, p.Figures.Row(r.Record)), next(r.Record)
	}
	return rows, nil
}

// Event returns the event that carries the claim, if there is one.
func (p anchorPage) Event() *nostr.Event { return p.Carrier.Event }

// Passport returns the passport as it was signed, indented.
func (p anchorPage) Passport() (string, error) {
	data, err := json.Marshal(p.Latest.Claim.Passport, jsontext.WithIndent("  "))
	return string(data), err
}

// OperatorOf returns who runs one of the anchor's relays, if that was stated.
func (p anchorPage) OperatorOf(url string) string { return board.OperatorOf(*p.Carrier.Policy, url) }
