package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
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
	History []record.Record
	Next    uint64
}

func (s *Site) anchor(w http.ResponseWriter, r *http.Request) {
	ctx, query := r.Context(), r.URL.Query()
	figures, _ := s.Daemon.Figures(ctx) // only the queue's can be missing
	f := frame{Figures: figures, Title: "Anchor"}
	id, err := anchor.ParseID(query.Get("id"))
	if err != nil {
		f.fail(w, http.StatusBadRequest, "That is not an anchor id: "+err.Error())
		return
	}
	latest, err := s.Daemon.Latest(ctx, id)
	if err == nil && latest == nil {
		f.fail(w, http.StatusNotFound, "No record has that id. Its request may still be queued.")
		return
	}
	page := anchorPage{frame: f}
	if err == nil {
		from, _ := strconv.ParseUint(query.Get("from"), 10, 64) // anything else is the beginning
		err = page.fill(ctx, s.Daemon, *latest, from)
	}
	if err != nil {
		f.unavailable(w, err)
		return
	}
	render(w, http.StatusOK, "anchor.html", page)
}

func (p *anchorPage) fill(ctx context.Context, d Daemon, latest record.Record, from uint64) (err error) {
	p.Title = fmt.Sprintf("Anchor %.12s", latest.AnchorID)
	p.Latest, p.Carrier = latest, latest
	if latest.Batch != nil {
		batch, err := d.Latest(ctx, latest.Batch.AnchorID)
		if batch == nil || batch.Event == nil {
			return cmp.Or(err, errors.New("the anchor's batch has no record"))
		}
		p.Carrier, latest.Policy, latest.Relays = *batch, batch.Policy, batch.Relays
	}
	p.Row = p.Figures.Row(latest)
	if p.History, p.Next, err = d.History(ctx, latest, from); err != nil || latest.Claim == nil {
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

func (p *anchorPage) line(ctx context.Context, d Daemon, next func(record.Record) *anchor.ID) (rows []overview.Row, err error) {
	for id := next(p.Latest); id != nil && len(rows) < maxLine; {
		r, err := d.Latest(ctx, *id)
		if r == nil || r.Claim == nil {
			return append(rows, overview.Row{AnchorID: *id}), err
		}
		rows, id = append(rows, p.Figures.Row(*r)), next(*r)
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

// Command returns the command with which an auditor checks the anchor.
func (p anchorPage) Command() string {
	lines := []string{"witness check " + p.Latest.AnchorID.String()}
	if p.Latest.Batch != nil { // relays know a batch's member only by its batch
		lines = []string{"anchord status " + p.Latest.AnchorID.String() + " --json | witness check -"}
	}
	lines = append(lines, fmt.Sprintf("--signer %s --quorum %d", shellWord(p.Event().PubKey), p.Carrier.Policy.Quorum))
	for _, r := range p.Carrier.Policy.Relays {
		lines = append(lines, "--relay "+shellWord(r.URL))
	}
	return strings.Join(lines, " \\\n  ")
}

var plainWord = regexp.MustCompile(`^[\w:/.%-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
