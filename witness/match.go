package witness

import (
	"cmp"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// A match is an event that fits the target.
type match struct {
	event *nostr.Event
	// forged says what is wrong with its id or signature.
	forged error
	// claim and id are set unless malformed says why it is no anchor.
	claim     *anchor.Claim
	id        *anchor.ID
	malformed error
}

func newMatch(ev *nostr.Event, forged error) match {
	m := match{event: ev, forged: forged}
	claim, err := anchor.ReadEvent(ev)
	if m.malformed = err; err == nil {
		m.claim, m.id = &claim, new(anchor.IDOf(ev))
	}
	return m
}

func (m match) fault() error { return cmp.Or(m.forged, m.malformed) }

// filters returns the questions for each relay. They name the signers, so that
// no number of strangers' events can fill an answer.
func (q Query) filters() (filters []nostr.Filter) {
	tagged := func(tag nostr.Tag, source anchor.Source) {
		f := nostr.Filter{Kinds: []int{anchor.Kind}, Tags: nostr.TagMap{tag[0]: tag[1:]}}
		if source != "" {
			tag := anchor.SourceTag(source)
			f.Tags[tag[0]] = tag[1:]
		}
		for _, signer := range q.Signers {
			f.Authors = append(f.Authors, signer.String())
		}
		filters = append(filters, f)
	}
	t := q.Target
	if t.root != nil {
		tagged(anchor.RootTag(*t.root), q.Source)
	}
	if t.scope != "" {
		tagged(anchor.ScopeTag(t.scope), q.Source)
	}
	if t.anchorID != nil {
		tagged(anchor.IDTag(anchor.ID(*t.anchorID)), "")
	}
	if t.eventID != nil {
		filters = append(filters, nostr.Filter{IDs: []string{t.eventID.String()}, Limit: 1})
	}
	return filters
}

func (q Query) trusts(ev *nostr.Event) bool {
	return slices.ContainsFunc(q.Signers, func(k relay.PublicKey) bool { return k.String() == ev.PubKey })
}

// fitsSource is needed because sources that differ only in case share a tag.
func (q Query) fitsSource(m match) bool {
	return q.Source == "" || m.claim == nil || m.claim.Source == q.Source
}

// shortlist returns one event for each claim that the auditor may have meant.
func (q Query) shortlist(s *survey) []match {
	var matches []match
	for _, ev := range s.events() {
		m := newMatch(ev, nil)
		if q.fitsSource(m) || q.Target.isID(m) {
			matches = append(matches, m)
		}
	}
	matches = prefer(matches, func(m match) bool { return q.trusts(m.event) })
	// What we cannot read may give this scope another root, in a newer schema.
	if q.Target.scope == "" {
		matches = prefer(matches, func(m match) bool { return m.claim != nil })
	}
	// An id can itself be anchored as a root. It must still name its own anchor.
	matches = prefer(matches, func(m match) bool { return q.Target.isID(m) && q.fitsSource(m) })
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(
			cmp.Compare(s.servers(b.event), s.servers(a.event)),
			cmp.Compare(a.event.CreatedAt, b.event.CreatedAt),
			cmp.Compare(a.event.ID, b.event.ID),
		)
	})

	// A claim may have been signed more than once. The best served event stands
	// for it, but with no signer named, each signer's is a candidate.
	type key struct {
		content, signer string
		readable        bool
	}
	seen := map[key]bool{}
	return slices.DeleteFunc(matches, func(m match) bool {
		k := key{content: m.event.Content, readable: m.claim != nil}
		if len(q.Signers) == 0 {
			k.signer = m.event.PubKey
		}
		defer func() { seen[k] = true }()
		return seen[k]
	})
}

// isID reports whether the target is the anchor id or event id of m.
func (t Target) isID(m match) bool {
	return t.eventID != nil && t.eventID.String() == m.event.ID || t.anchorID != nil && m.id != nil && anchor.ID(*t.anchorID) == *m.id
}

// prefer returns the good matches, or all of them if none is good.
func prefer(matches []match, good func(match) bool) []match {
	if !slices.ContainsFunc(matches, good) {
		return matches
	}
	return slices.DeleteFunc(matches, func(m match) bool { return !good(m) })
}
