// Package checker turns what a reader gave the browser's page into the query of
// witness check --offline, and its report into what the page shows. It judges nothing.
package checker

import (
	"context"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/cmd/internal/page"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Field is one input of the page. Its value is that element's id.
type Field string

// The fields that hold a path.
const (
	Bundle   Field = "bundle"
	File     Field = "file"
	Proof    Field = "proof"
	Receipts Field = "receipts"
	Policy   Field = "policy"
	Roots    Field = "roots"
	Headers  Field = "headers"
)

// The fields that hold what was typed.
const (
	Signer Field = "signer"
	Scope  Field = "scope"
	Series Field = "series"
)

// A Request is the state of the page's form.
type Request struct {
	Fields map[Field]string `json:"fields"`
	// WithoutRelays stops requiring the findings that were left unchecked for want of a relay.
	WithoutRelays bool `json:"withoutRelays"`
}

// An Answer is what the page shows.
type Answer struct {
	// Trust says whose word counts. It is made before the bundle is opened.
	Trust Trust `json:"trust"`
	// Problems has a sentence for each field that cannot be used.
	Problems map[Field]string `json:"problems"`
	// Missing is a file that the policy names, which the page may be able to supply.
	Missing *MissingFile `json:"missing,omitzero"`
	Report  *Report      `json:"report,omitzero"`
}

// A MissingFile has the path at which it was looked for, and the field that can stand for it.
type MissingFile struct {
	Field Field  `json:"field"`
	Path  string `json:"path"`
}

// A Report is one check in three forms.
type Report struct {
	// Content is HTML to show, Page is what --html writes, and JSON what --json prints.
	Content string `json:"content"`
	Page    string `json:"page"`
	JSON    string `json:"json"`
	// NeedsRelays is set if Request.WithoutRelays makes a difference to what is required.
	NeedsRelays bool `json:"needsRelays"`
}

// Check yields an answer as soon as it knows whom to trust, since the files may take
// a while, and then the whole answer. That has a report if there is a bundle, a
// trusted key and no problem.
func Check(ctx context.Context, request Request) iter.Seq[Answer] {
	return func(yield func(Answer) bool) {
		c := &check{Request: request, query: witness.Query{Offline: true}, answer: Answer{Problems: map[Field]string{}}}
		c.readTrust()
		if !yield(c.answer) || c.answer.Missing != nil {
			return
		}
		c.readEvidence()
		if c.Fields[Bundle] != "" && len(c.answer.Trust.Keys) > 0 && len(c.answer.Problems) == 0 {
			c.judge(ctx)
		}
		yield(c.answer)
	}
}

// A check is the work on one request.
type check struct {
	Request
	query  witness.Query
	answer Answer
}

func (c *check) typed(field Field) string { return strings.TrimSpace(c.Fields[field]) }

func (c *check) name(field Field) string { return filepath.Base(c.Fields[field]) }

func (c *check) judge(ctx context.Context) {
	// The first check finds the signed passport, which says what the reader's file is.
	report, err := witness.Check(ctx, c.query)
	if err != nil {
		c.answer.Problems[Bundle] = text.Escape(fmt.Sprintf("The check could not be made: %v.", err))
		return
	}
	if c.Fields[File] != "" {
		report, err = c.checkWithFile(ctx, report)
		if err != nil {
			c.refuse(File, "cannot be compared with this anchor", err)
			return
		}
	}

	withoutRelays := requiredWithoutRelays(report)
	needsRelays := slices.ContainsFunc(report.Required, func(q witness.Question) bool { return !slices.Contains(withoutRelays, q) })
	if c.WithoutRelays && needsRelays {
		report.Required = withoutRelays
	}
	c.answer.Report, err = show(report, c.query, needsRelays)
	if err != nil {
		c.refuse(Bundle, "gives a report that cannot be shown", err)
	}
}

// requiredWithoutRelays always has the signature and the signer, so that it never requires nothing.
func requiredWithoutRelays(r *witness.Report) []witness.Question {
	return slices.DeleteFunc(witness.Questions(), func(q witness.Question) bool {
		if q == witness.Signature || q == witness.Signer {
			return false
		}
		isForRelays := q == witness.Witnessed || q == witness.History
		return !slices.Contains(r.Required, q) || isForRelays && r.Findings[q].Status == witness.Unchecked
	})
}

func show(r *witness.Report, q witness.Query, needsRelays bool) (*Report, error) {
	content, err := page.ReportContent(r, q)
	if err != nil {
		return nil, err
	}
	whole, err := page.Report(r, q)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(r, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	return &Report{Content: string(content), Page: string(whole), JSON: string(data), NeedsRelays: needsRelays}, err
}
