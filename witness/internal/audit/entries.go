package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/expect"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// An entry is a line of successors, and the item of the list that it answers. If it is
// selected, it becomes a row.
type entry struct {
	*judge.Line
	// item is nil if the line is not on the list.
	item *expect.Item
	// ambiguity is set if the item may mean the line of another source or operator.
	ambiguity string
	selected  bool

	// series is nil unless the last anchor is a head.
	series *series
	// bound is set for a trusted head, if the policy limits gaps.
	bound time.Time
	gaps  []gap
	// unsettledTime says why its bound may not be known, where one was looked for.
	unsettledTime string

	// These are what judging it showed. event is the signing that was judged.
	event             *evidence.Event
	existedBy         time.Time
	problems          []problem
	signerIsUnsettled bool
	passed            passed
}

// sourceOf returns the source whose anchor an item asks for, or "" for any.
func (a *Audit) sourceOf(item *expect.Item) anchor.Source { return cmp.Or(item.Source, a.Source) }

// sources returns those whose anchors can become rows, or none if any can.
func (a *Audit) sources() []anchor.Source {
	if a.Source == "" {
		return nil
	}
	sources := []anchor.Source{a.Source}
	for _, item := range a.items() {
		if item.Source != "" && !slices.Contains(sources, item.Source) {
			sources = append(sources, item.Source)
		}
	}
	return sources
}

func (a *Audit) items() []*expect.Item {
	if a.List == nil {
		return nil
	}
	return a.List.Items
}

// isOf reports whether a line may be a source's. It takes no account of letter case,
// as the rule on rivals takes none.
func isOf(line *judge.Line, source anchor.Source) bool {
	claim := line.Last.Claim
	return source == "" || claim == nil || strings.EqualFold(string(claim.Source), string(source))
}

// scopeTags returns the tag of each scope that a line has had. An event that cannot be
// read has only the tag to go by.
func scopeTags(line *judge.Line) (tags []string) {
	for _, e := range append([]*evidence.Event{line.Last}, line.Earlier...) {
		tag := e.Tags.Find(anchor.ScopeTag("")[0])
		if e.Claim != nil {
			tag = anchor.ScopeTag(e.Claim.Scope)
		}
		if tag != nil && !slices.Contains(tags, tag[1]) {
			tags = append(tags, tag[1])
		}
	}
	return tags
}

// pair returns an entry for each line and each item that it answers, and the items that
// no line answers.
func (a *Audit) pair(lines []judge.Line) (entries []*entry, absent []*expect.Item) {
	byTag := map[string][]*expect.Item{}
	for _, item := range a.items() {
		tag := anchor.ScopeTag(item.Scope)[1]
		byTag[tag] = append(byTag[tag], item)
	}
	answers := map[*expect.Item][]*entry{}
	for i := range lines {
		line, listed := &lines[i], false
		for _, tag := range scopeTags(line) {
			for _, item := range byTag[tag] {
				if isOf(line, a.sourceOf(item)) {
					e := &entry{Line: line, item: item, selected: true}
					entries = append(entries, e)
					answers[item] = append(answers[item], e)
					listed = true
				}
			}
		}
		if !listed && isOf(line, a.Source) {
			entries = append(entries, &entry{Line: line})
		}
	}
	for _, item := range a.items() {
		if len(answers[item]) == 0 {
			absent = append(absent, item)
		}
		if ambiguity := a.ambiguityOf(answers[item]); ambiguity != "" {
			for _, e := range answers[item] {
				e.ambiguity = ambiguity
			}
		}
	}
	return entries, absent
}

// ambiguityOf says why the list does not settle which of some entries an item means.
func (a *Audit) ambiguityOf(entries []*entry) string {
	var first *evidence.Event
	for _, e := range entries {
		switch last := e.Last; {
		case last.Claim == nil:
		case first == nil:
			first = last
		case !isOf(e.Line, first.Claim.Source):
			return fmt.Sprintf("The sources %q and %q both have this scope, and the list names none.", first.Claim.Source, last.Claim.Source)
		case a.Trust.Operator(last.PubKey) != a.Trust.Operator(first.PubKey):
			one, other := a.Trust.Operator(first.PubKey), a.Trust.Operator(last.PubKey)
			return fmt.Sprintf("The operators %s and %s both have this scope, so audit each under a policy of its own.", text.Quote(one), text.Quote(other))
		}
	}
	return ""
}

func (a *Audit) isInPeriod(t time.Time) bool {
	return (a.Since.IsZero() || !t.Before(a.Since)) && (a.Until.IsZero() || !t.After(a.Until))
}

// date selects an entry if the date or the bound of any of its events lies in the period.
// A signer can write any date, so the date alone would let them move an anchor out.
func (a *Audit) date(x *judge.Examiner, e *entry) {
	isDatedInPeriod := func(signing *evidence.Event) bool { return a.isInPeriod(signing.Date()) }
	e.selected = e.selected || slices.ContainsFunc(e.Signings, isDatedInPeriod)
	needsBound := a.Trust.MaxGap > 0 && e.isHead()
	if e.selected && !needsBound {
		return
	}
	for _, signing := range e.Signings {
		e.unsettledTime = cmp.Or(e.unsettledTime, x.WhyUnsettled(signing))
		bound, trusted := x.Bound(signing)
		if bound.IsZero() {
			continue
		}
		e.selected = e.selected || a.isInPeriod(bound)
		signsLast := needsBound && *signing.AnchorID == *e.Last.AnchorID
		if signsLast && trusted && (e.bound.IsZero() || bound.Before(e.bound)) {
			e.bound = bound
		}
	}
}

func (e *entry) isHead() bool { return e.Last.Claim != nil && e.Last.Claim.Series != "" }
