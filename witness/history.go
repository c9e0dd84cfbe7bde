package witness

import (
	"fmt"
	"math"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// A Relative is an event that bears on the history of the one that was checked.
type Relative struct {
	Relation Relation `json:"relation"`
	// Event is nil for a predecessor that is named but was not found.
	Candidate
}

// A Relation is how a [Relative] bears on an anchor.
type Relation string

// The relations.
const (
	Predecessor Relation = "predecessor" // the anchor supersedes it, directly or through others
	Successor   Relation = "successor"   // it supersedes the anchor, likewise
	Rival       Relation = "rival"       // it gives the same thing another root
	Deletion    Relation = "deletion"    // the signer asked relays to delete the anchor
)

// claims returns the anchors with a tag that could be of m's lineage: those of
// its source, by its signer or, since keys are rotated, by another that was trusted then.
func (in *inquiry) claims(m *match, tag nostr.Tag) []*match {
	return slices.DeleteFunc(in.survey.pool.tagged(anchor.Kind, tag), func(other *match) bool {
		return other.claim == nil || other.claim.Source != m.claim.Source || other.event.PubKey != m.event.PubKey && !in.trustsThen(other)
	})
}

// predecessors returns m's, nearest first, and the id at which the line is lost.
// An id is a hash over the one that it supersedes, so no line can loop.
func (in *inquiry) predecessors(m *match) (found []*match, lost *anchor.ID) {
	for at := m; at.claim.Supersedes != nil; found = append(found, at) {
		earlier := in.claims(m, anchor.IDTag(*at.claim.Supersedes))
		if len(earlier) == 0 {
			return found, at.claim.Supersedes
		}
		at = earlier[0]
	}
	return found, nil
}

// successors returns m's, nearest first. A line may fork.
func (in *inquiry) successors(m *match) []*match {
	line := []*match{m}
	for i := 0; i < len(line); i++ {
		line = append(line, distinct(in.claims(m, anchor.SupersedesTag(*line[i].id)))...)
	}
	return line[1:]
}

// distinct keeps one event for each claim.
func distinct(matches []*match) []*match {
	seen := map[anchor.ID]bool{}
	return slices.DeleteFunc(matches, func(m *match) bool {
		defer func() { seen[*m.id] = true }()
		return seen[*m.id]
	})
}

// leads returns the tags under which the subject's relatives are, as far as
// the pool shows its lineage so far.
func (in *inquiry) leads() []nostr.Tag {
	m := in.claimant()
	if m == nil || m.forged != nil || m.claim == nil {
		return nil
	}
	tags := m.claim.NameTags()
	if _, lost := in.predecessors(m); lost != nil {
		tags = append(tags, anchor.IDTag(*lost))
	}
	for _, later := range append(in.successors(m), m) {
		tags = append(tags, anchor.SupersedesTag(*later.id))
	}
	return tags
}

// rivals returns those of the others that give m's scope or head another root.
func (in *inquiry) rivals(m *match, others []*match) []*match {
	supersedes := func(later, earlier *match) bool {
		line, lost := in.predecessors(later)
		return lost != nil && *lost == *earlier.id || slices.ContainsFunc(line, func(p *match) bool { return *p.id == *earlier.id })
	}
	return slices.DeleteFunc(slices.Clone(others), func(other *match) bool {
		return other.claim == nil || other.event.PubKey != m.event.PubKey || !m.claim.Contests(*other.claim) || supersedes(m, other) || supersedes(other, m)
	})
}

// deletions returns the requests by an author that cover an event.
func (in *inquiry) deletions(author, id string, at nostr.Timestamp) []*match {
	return slices.DeleteFunc(slices.Concat(in.survey.pool.tagged(nostr.KindDeletion, nostr.Tag{"e", id}), in.survey.pool.vanishings), func(request *match) bool {
		return request.event.PubKey != author || request.event.Kind == anchor.KindVanish && request.event.CreatedAt < at
	})
}

func (r *Report) relate(relation Relation, matches ...*match) {
	for _, m := range matches {
		if !slices.ContainsFunc(r.Related, func(known Relative) bool { return known.Event == m.event }) {
			r.Related = append(r.Related, Relative{relation, m.candidate()})
		}
	}
}

// findRelatives fills in the report's relatives, and returns how many events
// that could be rivals cannot be read.
func (in *inquiry) findRelatives(r *Report) (unreadable int) {
	m := in.claimant()
	r.relate(Deletion, in.deletions(m.event.PubKey, m.event.ID, m.event.CreatedAt)...)
	if m.claim == nil {
		return 0
	}
	earlier, lost := in.predecessors(m)
	if r.relate(Predecessor, earlier...); lost != nil {
		r.Related = append(r.Related, Relative{Predecessor, Candidate{AnchorID: lost}})
	}
	r.relate(Successor, in.successors(m)...)
	for _, tag := range m.claim.NameTags() {
		sameName := in.survey.pool.tagged(anchor.Kind, tag)
		r.relate(Rival, distinct(in.rivals(m, sameName))...)
		for _, other := range sameName {
			if other.claim == nil && other.event.PubKey == m.event.PubKey {
				unreadable++
			}
		}
	}
	for sameCount := range in.headsByCount() {
		for _, head := range sameCount {
			r.relate(Rival, in.rivals(head, sameCount)...)
			r.relate(Deletion, in.deletions(head.event.PubKey, head.event.ID, head.event.CreatedAt)...)
		}
	}
	return unreadable
}

func (in *inquiry) findHistory(r *Report) {
	unreadable := 0
	switch m := in.subject; {
	case m != nil && m.forged == nil && (r.Batch == nil || r.Findings[Signature].Status == Pass):
		unreadable = in.findRelatives(r)
	case len(in.matches) == 0 && in.Target.eventID != nil:
		// A relay that obeyed a deletion request still shows the request.
		for _, s := range in.trust.Signers {
			r.relate(Deletion, in.deletions(s.Key.String(), in.Target.eventID.String(), math.MaxInt64)...)
		}
		if len(r.Related) > 0 {
			break
		}
		fallthrough
	default:
		r.set(finding(Unchecked, "there is no one event whose history to search"), History)
		return
	}

	var f Finding
	gaps := in.survey.gaps()
	switch rivals, deletions := r.relatives(Rival), r.relatives(Deletion); {
	case len(rivals) > 0:
		f = finding(Fail, "the signer gave the same scope or head another root: %s, in anchor %s", rivals[0].Claim.Root, rivals[0].AnchorID)
	case len(deletions) > 0:
		f = finding(Fail, "the signer asked relays to delete it, in event %s", deletions[0].Event.ID)
	case len(in.survey.relays) == 0:
		f = finding(Unchecked, "no relay was searched for rivals or deletion requests")
	case r.Claim != nil && (r.Batch != nil || in.batches(r.Event.PubKey, r.Claim.Source)):
		f = finding(Unknown, "no rival or deletion request was found, but this signer batches, and %s", unsearchable)
	case len(gaps) > 0:
		f = finding(Unknown, "no rival or deletion request was found, but %s could not be searched to the end: %v", gaps[0].URL, gaps[0].gap)
	case unreadable > 0:
		f = finding(Unknown, "the signer has %s of this scope or series that cannot be read", count(unreadable, "event"))
	case r.Claim == nil:
		f = finding(Unchecked, "no deletion request was found on these relays; only an anchor can have a rival")
	default:
		f = finding(Pass, "no rival and no deletion request: none found on these relays%s", in.otherDeletions())
	}
	if successors := r.relatives(Successor); len(successors) > 0 {
		f.Detail += fmt.Sprintf("; it is superseded by anchor %s", successors[0].AnchorID)
	}
	r.set(f, History)
}

// otherDeletions warns that a rival may be gone: a request names only an id.
func (in *inquiry) otherDeletions() string {
	if n := in.survey.pool.deletions[in.subject.event.PubKey]; n > 0 {
		return fmt.Sprintf("; the signer has made %s for other events, which may have been rivals", count(n, "deletion request"))
	}
	return ""
}

func (r *Report) relatives(relation Relation) []Relative {
	return slices.DeleteFunc(slices.Clone(r.Related), func(other Relative) bool { return other.Relation != relation })
}
