package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

// chooseEvent settles on one event, unless that would be a guess at what the
// auditor means.
func (c *check) chooseEvent() {
	c.shortlisted = c.shortlist()
	c.candidates = c.shortlisted
	c.targetQueries = filter(c.queries, func(q evidence.Query) bool { return q.Topic == evidence.Anchors || q.ID != "" })
	if len(c.candidates) == 0 {
		c.findWhyMissing()
	}
	if len(c.candidates) > 1 {
		c.chooseInLine()
	}
	if len(c.candidates) != 1 {
		return
	}
	// Without a signer there are only candidates, but a bad event in a file fails
	// whoever signed it.
	e := c.candidates[0]
	if len(c.trust.keys) > 0 || c.File.Event != nil && c.faultOf(e) != nil {
		c.event = e
		if e.Member != nil {
			c.event = e.Batch
			c.member = &Member{Claim: *e.Claim, Batch: e.Member.Place()}
		}
		c.subject, c.signatureFault = c.subjectOf(c.event)
	}
}

// findWhyMissing looks up what could explain a target that no relay has: a batch,
// or a request to delete it.
func (c *check) findWhyMissing() {
	if c.Target.Member == nil {
		c.find(c.batchQueries(c.trust.keys, c.Source)...)
	}
	if c.Target.EventID != nil {
		c.find(deletionQueries(c.trust.keys)...)
	}
}

// shortlist returns one event for each claim that the auditor may have meant.
func (c *check) shortlist() []*evidence.Event {
	t := c.Target
	switch head := c.headInFile(); {
	case head != nil:
		c.member = nil // the longest head takes its place
		all := c.find(c.named(anchor.SeriesTag(t.Series))...)
		return c.longestHeads(c.narrow(filter(all, func(e *evidence.Event) bool { return c.sameProducer(e, head) })))
	case c.File.Event != nil:
		return []*evidence.Event{c.File.Event}
	case t.AnchorID != nil || t.EventID != nil:
		return c.byID()
	case t.Series != "":
		return c.longestHeads(c.narrow(c.find(c.named(anchor.SeriesTag(t.Series))...)))
	default:
		// What cannot be read stays a candidate: a newer release may have written it.
		return c.narrow(c.find(c.named(anchor.ScopeTag(t.Scope))...))
	}
}

// headInFile returns the file's anchor, if that is one head and the auditor asked
// about its whole series. The subject is then the longest head.
func (c *check) headInFile() *evidence.Event {
	if c.File.Event == nil || c.Target.Series == "" {
		return nil
	}
	e, _ := c.subjectOf(c.File.Event)
	if e == nil || e.Claim == nil || e.Claim.Series != c.Target.Series || !c.counts(e) {
		return nil
	}
	return e
}

// sameProducer reports whether two anchors have one operator and one source.
func (c *check) sameProducer(a, b *evidence.Event) bool {
	return a.Claim != nil && a.Claim.Source == b.Claim.Source && c.trust.Operator(a.PubKey) == c.trust.Operator(b.PubKey)
}

// named returns the queries for the named signers' anchors that have the tag, or
// for anyone's if no signer is named.
func (c *check) named(tag nostr.Tag) []evidence.Query {
	if len(c.trust.keys) == 0 {
		return anchorsBy([]string{""}, tag)
	}
	if c.Target.signer != "" {
		return anchorsBy(c.trust.keysWith(c.Target.signer), tag)
	}
	return anchorsBy(c.trust.keys, tag)
}

// byID finds what a root, an anchor id or an event id names.
func (c *check) byID() []*evidence.Event {
	t := c.Target
	var events []*evidence.Event
	if t.AnchorID != nil {
		queries := c.named(anchor.IDTag(anchor.ID(*t.AnchorID)))
		events = c.find(queries...)
		// An anchor id wins over any other reading, so those wait for its answer.
		hit := func(e *evidence.Event) bool { return t.names(e) && c.fitsSource(e) && c.counts(e) }
		if slices.ContainsFunc(events, hit) || c.awaits(queries[0]) {
			return c.narrow(filter(events, t.names))
		}
	}
	if t.Root != nil {
		events = append(events, c.find(c.named(anchor.RootTag(*t.Root))...)...)
	}
	if t.EventID != nil {
		events = append(events, c.find(evidence.Query{ID: t.EventID.String()})...)
	}
	events = c.narrow(evidence.Sorted(events))
	events = prefer(events, func(e *evidence.Event) bool { return e.Claim != nil || t.names(e) })
	// An id can itself be anchored as a root. It must still name its own anchor.
	return prefer(events, func(e *evidence.Event) bool { return t.names(e) && c.fitsSource(e) })
}

// awaits reports whether relays are being asked, and none has answered the query yet.
func (c *check) awaits(q evidence.Query) bool {
	hasAnswer := func(r evidence.Relay) bool { return r.HasAnswered(q) }
	return len(c.heard.Relays) > 0 && !slices.ContainsFunc(c.heard.Relays, hasAnswer)
}

// names reports whether the target is the event's id or its anchor id.
func (t Target) names(e *evidence.Event) bool {
	if t.AnchorID != nil && e.AnchorID != nil && anchor.ID(*t.AnchorID) == *e.AnchorID {
		return true
	}
	return t.EventID != nil && t.EventID.String() == e.ID
}

func (c *check) fitsSource(e *evidence.Event) bool {
	return c.Source == "" || e.Claim == nil || e.Claim.Source == c.Source
}

// narrow keeps the best event of each claim, among the claims that stand best.
func (c *check) narrow(events []*evidence.Event) []*evidence.Event {
	events = filter(events, func(e *evidence.Event) bool { return c.fitsSource(e) || c.Target.names(e) })
	events = prefer(events, func(e *evidence.Event) bool { return c.trust.HasKey(e.PubKey) })
	events = prefer(events, c.counts)
	events = prefer(events, c.trusted)

	type claimBy struct {
		operator string
		claim    claimKey
	}
	seen := map[claimBy]bool{}
	var best []*evidence.Event
	for _, e := range c.bestFirst(events) {
		claim := claimBy{c.trust.Operator(e.PubKey), claimOf(e)}
		if !seen[claim] {
			seen[claim] = true
			best = append(best, e)
		}
	}
	return best
}

// A claimKey is the same for two events that sign the same thing.
type claimKey struct {
	id anchor.ID
	// unreadable is the content of an event that is no well-formed anchor.
	unreadable string
}

func claimOf(e *evidence.Event) claimKey {
	if e.AnchorID == nil {
		return claimKey{unreadable: e.Content}
	}
	return claimKey{id: *e.AnchorID}
}

// bestFirst orders sorted events by whether they are trusted, and then by how
// many relays serve them.
func (s *search) bestFirst(events []*evidence.Event) []*evidence.Event {
	if len(events) < 2 {
		return events
	}
	trusted, servers := map[*evidence.Event]bool{}, map[*evidence.Event]int{}
	for _, e := range events {
		trusted[e] = s.trusted(e)
		servers[e] = len(s.servers(e))
	}
	return slices.SortedStableFunc(slices.Values(events), func(a, b *evidence.Event) int {
		return cmp.Or(trueFirst(trusted[a], trusted[b]), cmp.Compare(servers[b], servers[a]))
	})
}

// trueFirst compares for a sort.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// longestHeads keeps the longest head of each log that has the series' name.
func (c *check) longestHeads(events []*evidence.Event) (longest []*evidence.Event) {
	heads := filter(events, func(e *evidence.Event) bool { return e.Claim != nil })
	if len(heads) == 0 {
		return events
	}
	slices.SortFunc(heads, byLength)
	type log struct{ operator, source string }
	seen := map[log]bool{}
	for _, e := range slices.Backward(heads) {
		name := log{c.trust.Operator(e.PubKey), strings.ToLower(string(e.Claim.Source))}
		if !seen[name] {
			seen[name] = true
			longest = append(longest, e)
		}
	}
	return longest
}

// chooseInLine takes the last of the candidates, if they are all one line of
// successors. Where the line was migrated, it takes the one whose construction
// fits the steps.
func (c *check) chooseInLine() {
	first := c.candidates[0]
	elsewhere := func(e *evidence.Event) bool { return first.Claim == nil || !c.sameProducer(e, first) || !c.counts(e) }
	if slices.ContainsFunc(c.candidates, elsewhere) {
		return
	}
	lines := c.familyOf(c.candidates, nil).lines
	last := first
	for _, e := range c.candidates {
		if lines.Follows(e, last) {
			last = e
		}
	}
	if slices.ContainsFunc(c.candidates, func(e *evidence.Event) bool { return !lines.Follows(last, e) }) {
		return
	}
	all := fmt.Sprintf("%d anchors fit the target, and they are one line of successors.", len(c.candidates))
	if earlier := c.migratedFrom(last, lines.Predecessor); earlier != nil {
		c.choice = all + " This one was checked because its construction fits your steps."
		c.candidates = []*evidence.Event{earlier}
		return
	}
	c.choice = all + " The last was checked."
	c.candidates = []*evidence.Event{last}
}

// migratedFrom returns the candidate that the steps fit, if that is not the last.
// It goes back only over migrations: steps that were replaced must fail.
func (c *check) migratedFrom(last *evidence.Event, predecessor func(*evidence.Event) (*evidence.Event, bool)) *evidence.Event {
	if c.Manifest == nil && c.Proof == nil || c.givesRoot(last.Claim) {
		return nil
	}
	at := last
	for range maxLinks {
		earlier, found := predecessor(at)
		if !found || !isMigration(earlier.Claim, at.Claim) {
			break
		}
		if slices.Contains(c.candidates, earlier) && c.givesRoot(earlier.Claim) {
			return earlier
		}
		at = earlier
	}
	return nil
}

// filter returns the items that are wanted, in a new slice.
func filter[T any](items []T, wanted func(T) bool) (kept []T) {
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// prefer returns the good events, or all of them if none is good.
func prefer(events []*evidence.Event, good func(*evidence.Event) bool) []*evidence.Event {
	if kept := filter(events, good); len(kept) > 0 {
		return kept
	}
	return events
}
