package worlds_test

import (
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// This file says what is true of a world, from the notes that were made with it.
// It shares no code with the judge, and reads no event's content.

// A truth is about the anchor that a report settled on.
type truth struct {
	*world
	question
	fact  *fact
	claim *claim
}

func (w *world) truthOf(q question, r *witness.Report) truth {
	t := truth{world: w, question: q}
	for _, f := range w.facts {
		for _, c := range f.claims {
			if f.ID == r.Event.ID && c.id == *r.AnchorID {
				t.fact, t.claim = f, c
			}
		}
	}
	return t
}

// whyNot returns why a finding must not pass, or "" if it may.
func (t truth) whyNot(q witness.Question, r *witness.Report) string {
	if t.claim == nil {
		return "that event does not anchor that claim"
	}
	switch q {
	case witness.Signer:
		return t.whyNotSigner()
	case witness.Witnessed:
		return t.whyNotWitnessed()
	case witness.Time:
		return t.whyNotTime(r.ExistedBy)
	case witness.History:
		return t.whyNotHistory()
	case witness.Manifest:
		return t.whyNotManifest()
	case witness.Root:
		return t.whyNotRoot()
	case witness.Consistency:
		return t.whyNotConsistency()
	case witness.Receipts, witness.Effect:
		return "nothing was given that could show it"
	default:
		return ""
	}
}

func (t truth) whyNotSigner() string {
	switch {
	case t.fact.by == thief || t.fact.by == outsider:
		return "no trusted operator signed it"
	case t.predatesItsKey(t.fact):
		return "it is dated before its key was trusted"
	case t.fact.by == operator && !t.sourceIsTrusted(t.claim):
		return "its key is not trusted for its source"
	case t.scope != "" && t.scope != t.claim.Scope:
		return "it is not of the scope that was asked about"
	default:
		return ""
	}
}

// predatesItsKey reports whether an event was backdated to before the rotation. The
// policy then counts it for nothing, though the operator did sign it.
func (w *world) predatesItsKey(f *fact) bool {
	return w.oldKeyEnded && f.key == newKey && f.CreatedAt.Time().Before(rotation)
}

func (w *world) sourceIsTrusted(c *claim) bool {
	return w.policy.Signers[0].Sources == nil || c.Source == "billing"
}

func independent(relays []*relayModel) int {
	operators := map[int]bool{}
	for _, r := range relays {
		operators[r.runBy] = true
	}
	return len(operators)
}

func (t truth) whyNotWitnessed() string {
	relays := t.fact.sentTo
	if t.offline && len(t.policy.Watchers) == 0 {
		return "no relay was asked, and no watcher is trusted"
	}
	if !t.offline {
		relays = slices.DeleteFunc(slices.Clone(relays), func(r *relayModel) bool { return r.fault == down || !slices.Contains(r.held, t.fact) })
	}
	if independent(relays) < t.policy.Quorum {
		return "too few independent relays have it"
	}
	return ""
}

func (t truth) whyNotTime(bound time.Time) string {
	born := t.fact.born
	for _, f := range t.facts {
		if f.has(t.claim.id) && f.by != outsider && f.born.Before(born) {
			born = f.born
		}
	}
	switch {
	case bound.Before(born):
		return "it did not exist by the bound"
	case !t.before.IsZero() && t.before.Before(born):
		return "it did not exist by the time that was asked about"
	default:
		return ""
	}
}

// published returns the operator's claims for the tenant that some relay took,
// whether or not it still shows them. Nobody can find one whose every relay lies.
func (t truth) published() (claims []*claim) {
	for _, f := range t.facts {
		honestHolder := slices.ContainsFunc(f.sentTo, func(r *relayModel) bool { return r.fault != hidesScopes })
		for _, c := range f.claims {
			if f.by == operator && !t.predatesItsKey(f) && honestHolder && c.tenant == t.claim.tenant && t.sourceIsTrusted(c) {
				claims = append(claims, c)
			}
		}
	}
	return claims
}

// covered returns the claims that the auditor asked about.
func (t truth) covered() []*claim {
	claims := []*claim{t.claim}
	for _, c := range t.published() {
		if t.series != "" && c.Series == t.series {
			claims = append(claims, c)
		}
	}
	return claims
}

func descends(later, earlier *claim) bool {
	for at := later; at != nil; at = at.predecessor {
		if at.id == earlier.id {
			return true
		}
	}
	return false
}

func areRivals(a, b *claim) bool {
	sameName := a.Scope != "" && a.Scope == b.Scope || a.Series != "" && a.Series == b.Series && a.list.length == b.list.length
	return sameName && (a.list != b.list || a.migrated != b.migrated) && !descends(a, b) && !descends(b, a)
}

func (t truth) isForbidden(successor *claim) bool {
	switch {
	case successor.predecessor == nil:
		return false
	case t.policy.Successors == policy.MigrationOnly:
		return successor.migrated == successor.predecessor.migrated
	default:
		return t.policy.Successors == policy.NoSuccessor
	}
}

func (t truth) whyNotHistory() string {
	for _, ours := range t.covered() {
		if t.isForbidden(ours) {
			return "it is a successor that the policy forbids"
		}
		for _, other := range t.published() {
			if areRivals(ours, other) {
				return "the operator published a rival"
			}
			if other.predecessor != nil && other.predecessor.id == ours.id && t.isForbidden(other) {
				return "it has a successor that the policy forbids"
			}
		}
		for _, request := range t.facts {
			if slices.ContainsFunc(request.deletes, func(f *fact) bool { return f.has(ours.id) }) {
				return "relays were asked to delete it"
			}
		}
	}
	return t.whyIncomplete()
}

// whyIncomplete says why no search could show that the operator has no other anchor.
func (t truth) whyIncomplete() string {
	if t.offline {
		return "no relay was searched"
	}
	for _, r := range t.relays {
		if r.fault != sound && r.fault != hidesScopes {
			return "a relay did not answer in full"
		}
	}
	for _, f := range t.facts {
		switch {
		case f.by == operator && t.isBatch(f) && (!t.withLists || !f.listed):
			return "the auditor has no true list of a batch"
		case f.by == thief && f.deletes != nil:
			return "relays obey the thief's deletion request"
		case slices.ContainsFunc(f.deletes, t.isGone):
			return "a deleted anchor could have been anything"
		}
	}
	return ""
}

func (t truth) isGone(f *fact) bool {
	inHand := t.question.event == f.Event || t.bundle != nil && (t.bundle.Event.ID == f.ID || slices.ContainsFunc(t.bundle.Related, f.is))
	return !inHand && !slices.ContainsFunc(t.relays, func(r *relayModel) bool { return slices.Contains(r.held, f) })
}

// startsWith reports whether the auditor's steps begin with a claim's, in their ids.
func (t truth) startsWith(c *claim) bool {
	return t.steps.extends(c.list)
}

func (t truth) whyNotManifest() string {
	switch {
	case !t.startsWith(t.claim) || t.steps.notes != t.claim.list.notes:
		return "these are not the steps that were anchored"
	case t.steps.length != t.claim.list.length && t.series == "":
		return "some steps were never anchored"
	default:
		return ""
	}
}

func (t truth) whyNotRoot() string {
	if t.claim.Series == "" && t.steps.length != t.claim.list.length {
		return "the list has another length"
	}
	if !t.startsWith(t.claim) {
		return "these steps do not give the root"
	}
	if t.series == "" || t.whyNotSigner() != "" {
		return ""
	}
	if slices.ContainsFunc(t.covered(), func(c *claim) bool { return !t.startsWith(c) }) {
		return "the operator published a head of another log"
	}
	return t.whyIncomplete()
}
