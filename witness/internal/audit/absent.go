package audit

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/expect"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// absentRows returns a row for each item that no line answers. Only a complete search
// makes it missing.
func (a *Audit) absentRows(absent []*expect.Item, lines []judge.Line, entries []*entry, untrusted []*evidence.Event, isComplete bool) (rows []Row) {
	if len(absent) == 0 {
		return nil
	}
	near := newLookalikes(entries, untrusted)
	for _, line := range lines {
		near.noteSource(line.Last)
	}
	for _, item := range absent {
		row := Row{Scope: item.Scope, Source: a.sourceOf(item), Line: item.Line, Due: item.Due}
		row.Outcome = Missing
		row.Detail = "It is on the list, and a complete search found no anchor of it under the keys that you trust."
		if !isComplete {
			row.Outcome = Unsettled
			row.Detail = "It is on the list, and no anchor of it was found. The search was not complete, so it may never have been anchored, or its anchor may have been removed or hidden."
		}
		if item.Due.After(a.Now) {
			row.Detail += " It was not yet due when the evidence was read."
		}
		row.Detail += near.describe(item, row.Source)
		rows = append(rows, row)
	}
	return rows
}

// lookalikes are the anchors that an auditor may have meant by an item that has none.
// A spreadsheet often changes a scope, as by dropping its leading zeros.
type lookalikes struct {
	untrusted map[string]*evidence.Event
	byScope   map[string]*evidence.Event
	byRoot    map[digest.Digest]*evidence.Event
	// sources are those that have an anchor, in lower case.
	sources map[string]bool
}

func newLookalikes(entries []*entry, untrusted []*evidence.Event) lookalikes {
	l := lookalikes{untrusted: map[string]*evidence.Event{}, byScope: map[string]*evidence.Event{}, byRoot: map[digest.Digest]*evidence.Event{}}
	l.sources = map[string]bool{}
	for _, e := range untrusted {
		if e.Claim != nil {
			l.untrusted[e.Claim.Scope] = e
			l.noteSource(e)
		}
	}
	for _, e := range entries {
		if claim := e.Last.Claim; claim != nil && claim.Scope != "" && e.item == nil {
			l.byScope[looseForm(claim.Scope)] = e.Last
			l.byRoot[claim.Root] = e.Last
		}
	}
	return l
}

func (l lookalikes) noteSource(e *evidence.Event) {
	if e.Claim != nil {
		l.sources[strings.ToLower(string(e.Claim.Source))] = true
	}
}

func looseForm(scope string) string {
	return strings.TrimLeft(strings.ToLower(strings.TrimSpace(norm.NFKC.String(scope))), "0")
}

// describe returns a sentence with a space before it, or "".
func (l lookalikes) describe(item *expect.Item, source anchor.Source) string {
	if e := l.untrusted[item.Scope]; e != nil {
		return fmt.Sprintf(" Event %s has this scope, but your policy does not trust its key for its date or source.", e.ID)
	}
	name := func(e *evidence.Event) string {
		return fmt.Sprintf("anchor %s, of the scope %s and the source %q", e.AnchorID, text.Quote(e.Claim.Scope), e.Claim.Source)
	}
	if e := l.byScope[looseForm(item.Scope)]; e != nil {
		return fmt.Sprintf(" Scopes must agree exactly. The nearest is %s.", name(e))
	}
	if item.Root != nil && l.byRoot[*item.Root] != nil {
		return fmt.Sprintf(" Its root is that of %s.", name(l.byRoot[*item.Root]))
	}
	if source != "" && !l.sources[strings.ToLower(string(source))] {
		return fmt.Sprintf(" No anchor at all has the source %q, among those that were found; check its spelling.", source)
	}
	return ""
}
