package judge

import (
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
)

// A Line is an anchor that nothing supersedes, with those that it supersedes. An event
// that cannot be read is a line of its own.
type Line struct {
	Last *evidence.Event
	// Earlier are the anchors that Last supersedes, nearest first.
	Earlier []*evidence.Event
	// Contested are those of Earlier that have a rival, or that a deletion request names.
	Contested []*evidence.Event
	// Signings are all the events that sign any of these, and those of Last come first.
	Signings []*evidence.Event
}

// LinesOf arranges the anchors of a history, and the known members of its batches, in
// lines, oldest first. It keeps to the sources in any letter case, unless there are
// none. It also returns the anchors that count for nothing, since their signer fails.
func LinesOf(sources []anchor.Source, e evidence.Evidence, t *Trust, now time.Time) (lines []Line, untrusted []*evidence.Event) {
	type claimBy struct {
		operator string
		id       anchor.ID
	}
	keyOf := func(a *evidence.Event) claimBy { return claimBy{t.Operator(a.PubKey), *a.AnchorID} }
	signings := map[claimBy][]*evidence.Event{}
	var claims []*evidence.Event
	for _, a := range anchorsIn(e, sources, t) {
		// No bound is looked up, since none can make a signer fail.
		signed := Signed{Key: a.PubKey, Date: a.Date(), Source: SourceToTrust(a.Claim)}
		switch {
		case t.Standing(signed, now).Status() == Fail:
			untrusted = append(untrusted, a)
		case a.Claim == nil:
			lines = append(lines, Line{Last: a, Signings: []*evidence.Event{a}})
		default:
			key := keyOf(a)
			if signings[key] == nil {
				claims = append(claims, a)
			}
			signings[key] = append(signings[key], a)
		}
	}

	s := newSearch(File{}, e, t, now)
	set := s.linesOf(slices.DeleteFunc(slices.Clone(claims), isAlone(claims)))
	requests := s.deletionRequests(t.keys)
	superseded := map[claimBy]bool{}
	for _, a := range claims {
		if earlier, found := predecessorIn(set, a); found {
			superseded[keyOf(earlier)] = true
		}
	}
	for _, last := range claims {
		if superseded[keyOf(last)] {
			continue
		}
		line := Line{Last: last, Signings: slices.Clip(signings[keyOf(last)])}
		for at, found := predecessorIn(set, last); found; at, found = set.Predecessor(at) {
			line.Earlier = append(line.Earlier, at)
			line.Signings = append(line.Signings, signings[keyOf(at)]...)
			if len(set.Rivals(at)) > 0 || isNamedByAny(requests, signings[keyOf(at)]) {
				line.Contested = append(line.Contested, at)
			}
		}
		lines = append(lines, line)
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return evidence.Compare(a.Last, b.Last) })
	return lines, untrusted
}

// anchorsIn returns the signers' anchors, oldest first. What cannot be read may be of any source.
func anchorsIn(e evidence.Evidence, sources []anchor.Source, t *Trust) (anchors []*evidence.Event) {
	isWanted := func(a *evidence.Event) bool {
		isSource := func(source anchor.Source) bool { return strings.EqualFold(string(source), string(a.Claim.Source)) }
		return a.Claim == nil || len(sources) == 0 || slices.ContainsFunc(sources, isSource)
	}
	for _, event := range e.History.Events() {
		if event.Kind != anchor.Kind || !t.HasKey(event.PubKey) {
			continue
		}
		if isWanted(event) {
			anchors = append(anchors, event)
		}
		if event.AnchorID == nil {
			continue
		}
		for _, m := range e.Lists.Members(*event.AnchorID, "") {
			if member := m.Under(event); isWanted(member) {
				anchors = append(anchors, member)
			}
		}
	}
	return anchors
}

// isAlone returns a test for the claims that can have no bearing on a superseded one.
// In most histories that is nearly all of them, and leaving them out saves much memory.
func isAlone(claims []*evidence.Event) func(*evidence.Event) bool {
	superseded := map[anchor.ID]bool{}
	for _, e := range claims {
		if id := e.Claim.Supersedes; id != nil {
			superseded[*id] = true
		}
	}
	scopes, series := map[string]bool{}, map[string]bool{}
	for _, e := range claims {
		if superseded[*e.AnchorID] {
			scopes[e.Claim.Scope] = e.Claim.Scope != ""
			series[e.Claim.Series] = e.Claim.Series != ""
		}
	}
	return func(e *evidence.Event) bool {
		isLinked := e.Claim.Supersedes != nil || superseded[*e.AnchorID]
		return !isLinked && !scopes[e.Claim.Scope] && !series[e.Claim.Series]
	}
}

// predecessorIn is the set's Predecessor, for a claim that the set may lack.
func predecessorIn(set *rival.Set[*evidence.Event], e *evidence.Event) (earlier *evidence.Event, found bool) {
	if e.Claim.Supersedes == nil {
		return nil, false
	}
	return set.Predecessor(e)
}

func isNamedByAny(requests, events []*evidence.Event) bool {
	named := newDeletable(events)
	return slices.ContainsFunc(requests, func(request *evidence.Event) bool { return named.coveredBy(request) != nil })
}
