package watch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
)

// linkGrace is how long a line of successors may have a gap. Relays take the
// anchors of one line in any order.
const linkGrace = 10 * time.Minute

// restFactor keeps the search for rivals to a tenth of the keeper's time, however
// many anchors a signer gives one name. The rest is for observing.
const restFactor = 9

// rivals judges the anchors that it can. A scan goes back in time, so it may
// still bring the link that joins two claims.
func (k *keeper) rivals() (alerts []entry) {
	now := time.Now()
	if now.Before(k.restUntil) {
		return nil
	}
	defer func() { k.restUntil = time.Now().Add(restFactor * time.Since(now)) }()

	anchors := slices.DeleteFunc(k.unjudged, func(a *kept) bool { return !k.memory.mayHaveRival(a, now) })
	slices.SortFunc(anchors, byPlace)
	k.unjudged = nil
	doubted := map[*kept]time.Time{}
	around := k.memory.around(anchors, now)
	lines := linesOf(around)
	// A key whose period has ended cannot be relied on to join two others' anchors.
	sure := linesOf(slices.DeleteFunc(around, func(a *kept) bool { return k.memory.signer(a, now) != judge.Pass }))
	for _, a := range slices.Compact(anchors) {
		rivals := lines.Rivals(a)
		if len(rivals) == 0 && k.memory.signer(a, now) == judge.Pass {
			rivals = sure.Rivals(a)
		}
		// Each pair is reported once, for the later of the two.
		earlier := slices.DeleteFunc(rivals, func(other *kept) bool { return other.offset > a.offset })
		if len(earlier) == 0 {
			continue
		}
		// A rival is certain if no anchor that has yet to come could join the two.
		certain := slices.IndexFunc(earlier, func(other *kept) bool { return len(lines.MissingLinks(a, other)) == 0 })
		since := cmp.Or(k.doubted[a], now)
		if certain < 0 && (k.scanning.Load() > 0 || now.Sub(since) < min(linkGrace, k.Rescan)) {
			doubted[a] = since
			k.unjudged = append(k.unjudged, a)
			continue
		}
		other := earlier[max(0, certain)]
		alert := k.rivalAlert(a, other, certain < 0)
		if lines.Follows(a, other) || lines.Follows(other, a) {
			alert.Detail += " Only an anchor by a key whose period has ended joins the two."
		}
		alerts = append(alerts, entry{Alert: alert})
	}
	k.doubted = doubted
	return alerts
}

func byPlace(a, b *kept) int { return cmp.Compare(a.offset, b.offset) }

func (k *keeper) rivalAlert(a, other *kept, linkMissing bool) *Alert {
	now := time.Now()
	detail := fmt.Sprintf("It has the root %s, and anchor %s gives the same scope or head the root %s.", a.claim.Root(), other.claim.ID, other.claim.Root())
	if a.claim.Root() == other.claim.Root() {
		detail = fmt.Sprintf("Anchor %s gives the same scope or head the same root over another list of steps.", other.claim.ID)
	}
	if linkMissing {
		detail += " One supersedes an anchor that no relay has shown, which could join them."
	}
	if k.memory.signer(a, now) != judge.Pass || k.memory.signer(other, now) != judge.Pass {
		detail += " One is signed by a key whose period has ended, so a check may leave this unknown."
	}
	return &Alert{Kind: Rival, At: k.clock.date(now), Signer: a.signer, EventID: a.id, AnchorID: a.anchorID(), Others: []string{other.id}, Detail: detail}
}

// signer returns the answer to "signer" for an anchor, without evidence of time.
// One that is dated ahead is judged as it will be then, since it is judged once.
func (m *memory) signer(k *kept, now time.Time) judge.Status {
	if k.signed.Date.After(now) {
		now = k.signed.Date
	}
	return m.trust.Standing(k.signed, now).Status()
}

func (m *memory) mayHaveRival(k *kept, now time.Time) bool {
	if k.claim == nil || k.rivalReported || m.signer(k, now) == judge.Fail {
		return false
	}
	return slices.ContainsFunc(k.claim.Names(), func(name rival.Name) bool { return len(m.byName[name]) > 1 })
}

func linesOf(anchors []*kept) *rival.Set[*kept] {
	return rival.NewSet(anchors, func(k *kept) *rival.Claim { return k.claim })
}

// around returns all that share a name with the anchors, and their predecessors.
func (m *memory) around(anchors []*kept, now time.Time) []*kept {
	var members []*kept
	added := map[*kept]bool{}
	add := func(others []*kept) {
		for _, k := range others {
			if !added[k] && m.signer(k, now) != judge.Fail {
				added[k] = true
				members = append(members, k)
			}
		}
	}
	named := map[rival.Name]bool{}
	for _, a := range anchors {
		for _, name := range a.claim.Names() {
			if !named[name] {
				named[name] = true
				add(m.byName[name])
			}
		}
	}
	for i := 0; i < len(members); i++ {
		if id := members[i].claim.Supersedes; id != nil {
			add(m.byAnchor[*id])
		}
	}
	slices.SortFunc(members, byPlace)
	return members
}
