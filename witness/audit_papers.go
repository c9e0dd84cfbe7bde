package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/expect"
	"github.com/nostranchor/nostr-anchor/witness/internal/headers"
	"github.com/nostranchor/nostr-anchor/witness/internal/papers"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// WritePapers writes the audit's work papers as a zip. program names what made them,
// with its version. The papers hold the report as JSON, and also any other forms of it,
// by the names of their files. They hold the list's manifests and every claims list.
func (r *AuditReport) WritePapers(w io.Writer, program string, forms map[string]func(io.Writer) error) error {
	if r.Repeated != nil || r.heard.History == nil {
		return errors.New("only an audit that has just read the evidence itself can write work papers")
	}
	c := papers.Contents{
		Index: papers.Index{Program: program, AuditedAt: r.AuditedAt, Source: r.Source, Since: r.Since, Until: r.Until},
		Heard: r.heard, Policy: r.query.Policy, Reports: map[string]func(io.Writer) error{},
	}
	maps.Copy(c.Reports, forms)
	c.Reports[papers.ReportFile] = func(w io.Writer) error {
		return json.MarshalWrite(w, r, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	}
	if l := r.query.Expected; l != nil {
		c.List = l.text
		c.Index.DateOrder = l.dateOrder
		c.Index.Sums = l.sums
		c.Manifests = l.manifests()
		c.OpenManifest = func(path string) (io.ReadCloser, error) { return l.openManifest(path) }
	}
	return papers.Write(w, c)
}

// A Repetition says that an audit was repeated from work papers. What relays held, and
// that it was all they held, is then the word of whoever made those.
type Repetition struct {
	// Program is what the papers say made them.
	Program string `json:"program"`
	// OtherRows counts the rows whose outcome is not that of the papers' own report, or
	// that only one of the two has.
	OtherRows int `json:"other_rows"`
}

// RepeatAudit repeats an audit from its work papers, under the given policy and at the
// time that they record. It asks no relay, and reads nothing else but the policy's source
// of Bitcoin headers. If the policy names no relay, those of the papers are taken. progress may be nil.
func RepeatAudit(ctx context.Context, zip io.ReaderAt, size int64, p *policy.Policy, progress AuditProgress) (*AuditReport, error) {
	stored, err := papers.Open(zip, size)
	if err != nil {
		return nil, err
	}
	q, err := queryIn(stored, p)
	if err != nil {
		return nil, err
	}
	q.Progress = progress
	a, err := q.newAudit(stored.AuditedAt)
	if err != nil {
		return nil, err
	}
	relays := a.Trust.Relays
	if q.Offline {
		relays = nil
	}
	read := progress.of("events read")
	if a.Heard, err = stored.Evidence(relays, func(events int) { read(events, 0) }); err != nil {
		return nil, err
	}
	a.Ask = func(queries []evidence.Query) { noteNotHeld(a.Heard, queries) }
	source, err := headers.Open(a.Trust.Headers, DefaultTimeout)
	if err != nil {
		return nil, err
	}
	addHeaders(ctx, a, source)
	r, err := q.run(ctx, a)
	if err != nil {
		return nil, err
	}

	r.Coverage.Detail = "This is the first auditor's word, and was not checked again. " + r.Coverage.Detail
	const unproven = "that the evidence in the work papers was all there was, that relays served it, or when: that is the first auditor's word, as are the list and its files"
	r.NotEstablished = append([]string{unproven}, r.NotEstablished...)
	r.Repeated = &Repetition{Program: text.Clip(stored.Program, 200)}
	return r, stored.ReadReport(r.compareRows)
}

// queryIn returns what the first auditor asked, under another policy.
func queryIn(stored *papers.Papers, p *policy.Policy) (q AuditQuery, err error) {
	asked, err := stored.AskedRelays()
	if err != nil {
		return q, err
	}
	q = AuditQuery{Policy: p, Source: stored.Source, Since: stored.Since, Until: stored.Until, Offline: len(asked) == 0}
	if p != nil && len(p.Relays) == 0 {
		withRelays := *p
		withRelays.Relays = asked
		q.Policy = &withRelays
	}
	data, err := stored.List()
	if data == nil || err != nil {
		return q, err
	}
	list, err := expect.Parse(data, stored.DateOrder)
	if err != nil {
		return q, fmt.Errorf("it was altered: its list: %w", err)
	}
	for _, item := range list.Items {
		path := cmp.Or(item.Manifest, item.File)
		if _, hashed := stored.Sums[path]; path != "" && !hashed {
			return q, fmt.Errorf("it was altered: it holds nothing of the file on line %d of its list", item.Line)
		}
	}
	q.Expected = &ExpectedList{list: list, sums: stored.Sums, openManifest: stored.OpenManifest}
	return q, nil
}

func noteNotHeld(heard evidence.Evidence, queries []evidence.Query) {
	for _, r := range heard.Relays {
		for _, q := range queries {
			if !r.HasAnswered(q) {
				r.Answers[q] = evidence.Answer{Gap: papers.ErrNotHeld}
			}
		}
	}
}

// compareRows counts the rows that differ from those of a report in JSON.
func (r *AuditReport) compareRows(recorded io.Reader) error {
	type row struct {
		Line     int       `json:"line"`
		AnchorID anchor.ID `json:"anchor_id"`
		Outcome  Outcome   `json:"outcome"`
	}
	var first struct {
		Rows []row `json:"rows"`
	}
	if err := json.UnmarshalRead(recorded, &first); err != nil {
		return err
	}
	unmatched := map[row]int{}
	for _, theirs := range first.Rows {
		unmatched[theirs]++
	}
	onlyOurs := 0
	for _, ours := range r.Rows {
		key := row{Line: ours.Line, Outcome: ours.Outcome}
		if ours.AnchorID != nil {
			key.AnchorID = *ours.AnchorID
		}
		if unmatched[key] > 0 {
			unmatched[key]--
		} else {
			onlyOurs++
		}
	}
	onlyTheirs := len(first.Rows) - (len(r.Rows) - onlyOurs)
	r.Repeated.OtherRows = max(onlyOurs, onlyTheirs)
	return nil
}
