package witness

import (
	"cmp"
	"slices"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// takeFile checks the event of a target that is a file, and pools the
// well-signed events that the file has beside it.
func (in *inquiry) takeFile() {
	if ev := in.Target.event; ev != nil {
		m := newMatch(ev)
		m.inHand, m.forged = true, relay.Verify(ev)
		in.matches = []*match{m}
	}
	for _, ev := range in.Target.related {
		if relay.Verify(ev) == nil {
			in.survey.pool.add(ev)
			in.survey.pool.byID[ev.ID].inHand = true
		}
	}
}

// settle chooses the subject, unless that would be a guess at the auditor's meaning.
func (in *inquiry) settle() {
	if in.Target.event == nil {
		in.matches = in.shortlist()
	}
	if in.Target.series != "" {
		in.settleSeries()
	}
	// A bad event in a file fails whoever signed it.
	if len(in.matches) == 1 && (len(in.trust.Signers) > 0 || in.matches[0].inHand && in.matches[0].fault() != nil) {
		in.subject = in.matches[0]
	}
}

func (in *inquiry) trusts(m *match) bool {
	return slices.ContainsFunc(in.trust.Signers, func(s policy.Signer) bool { return s.Key.String() == m.event.PubKey })
}

// trustsThen also holds the event's date to its key's period.
func (in *inquiry) trustsThen(m *match) bool {
	return slices.ContainsFunc(in.trust.Signers, func(s policy.Signer) bool {
		return s.Key.String() == m.event.PubKey && s.Covers(m.event.CreatedAt.Time())
	})
}

// shortlist returns one event for each claim that the auditor may have meant.
func (in *inquiry) shortlist() (matches []*match) {
	t, s := in.Target, in.survey
	for _, tag := range t.tags() {
		for _, m := range s.pool.tagged(anchor.Kind, tag) {
			if (in.trusts(m) || len(in.trust.Signers) == 0) && (m.fitsSource(in.Source) || t.isID(m)) {
				matches = append(matches, m)
			}
		}
	}
	if t.eventID != nil && s.pool.byID[t.eventID.String()] != nil {
		matches = append(matches, s.pool.byID[t.eventID.String()])
	}
	matches = prefer(matches, in.trusts)
	// What we cannot read may give this name another root, in a newer schema.
	if t.scope == "" && t.series == "" {
		matches = prefer(matches, func(m *match) bool { return m.claim != nil || t.isID(m) })
	}
	// An id can itself be anchored as a root. It must still name its own anchor.
	matches = prefer(matches, func(m *match) bool { return t.isID(m) && m.fitsSource(in.Source) })
	slices.SortFunc(matches, func(a, b *match) int {
		return cmp.Or(cmp.Compare(len(s.servers(b.event)), len(s.servers(a.event))), byAge(a, b))
	})

	// A claim may have been signed more than once. The best served event stands
	// for it, but with no signer named, each signer's is a candidate.
	type key struct {
		content, signer string
		readable        bool
	}
	seen := map[key]bool{}
	return slices.DeleteFunc(matches, func(m *match) bool {
		k := key{content: m.event.Content, readable: m.claim != nil}
		if len(in.trust.Signers) == 0 {
			k.signer = m.event.PubKey
		}
		defer func() { seen[k] = true }()
		return seen[k]
	})
}

// isID reports whether the target is the anchor id or event id of m.
func (t Target) isID(m *match) bool {
	return t.eventID != nil && t.eventID.String() == m.event.ID || t.anchorID != nil && m.id != nil && anchor.ID(*t.anchorID) == *m.id
}

// prefer returns the good matches, or all of them if none is good.
func prefer(matches []*match, good func(*match) bool) []*match {
	if !slices.ContainsFunc(matches, good) {
		return matches
	}
	return slices.DeleteFunc(matches, func(m *match) bool { return !good(m) })
}
