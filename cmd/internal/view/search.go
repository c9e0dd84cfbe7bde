package view

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// The notes on a search go to standard error, so that the passport can be piped.
var note = cli.Stderr.Line

// FoundPassport says what a search found, and what its sample left open.
func FoundPassport(r manifest.SearchResult) {
	note("The steps give the root under %s.", r.Passport.Summary())
	if r.SameAs != "" {
		note("These are the rules of --construction %s.", r.SameAs)
	}
	for _, u := range r.Undecided {
		note("This sample cannot settle %s: %s would give the same root. To tell them apart, use %s.",
			strings.Join(u.Rules, " with "), alternatives(u), u.Sample)
	}
}

func alternatives(u manifest.Undecided) string {
	words := make([]string, len(u.Others))
	for i, values := range u.Others {
		quoted := make([]string, len(values))
		for j, value := range values {
			quoted[j] = fmt.Sprintf("%q", value)
		}
		words[i] = strings.Join(quoted, " with ")
	}
	return strings.Join(words, " or ")
}

// FailedSearch says how far a search went that found no passport.
func FailedSearch(r manifest.SearchResult) {
	if r.IfReversed != nil {
		note("The steps give the root's bytes in reverse order under %s.", r.IfReversed.Summary())
		return
	}
	note("Passports tried: %s.", humanize.Comma(int64(r.Tried)))
	for _, part := range r.Done {
		note("  finished      %s", part)
	}
	for _, part := range r.Left {
		note("  not finished  %s", part)
	}
	for _, warning := range r.Warnings {
		note("warning: %s", warning)
	}
}
