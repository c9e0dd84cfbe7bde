package worlds_test

import (
	"fmt"
	"slices"

	"github.com/nbd-wtf/go-nostr"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// This file has the consistency proofs of a world's heads, what is true of them,
// and the property that holds the finding to that.

// A provingHabit is which proofs the signers of a world put on their heads.
type provingHabit int

const (
	provesNothing provingHabit = iota
	provesFromLast
	provesFromFirst
	provesSometimes
)

func (l list) id(step uint64) string {
	if l.forkedAt != 0 && step >= l.forkedAt {
		return fmt.Sprintf("%s/fork/%d", l.ids, step)
	}
	return fmt.Sprintf("%s/%d", l.ids, step)
}

// extends reports whether the list begins with the other's ids.
func (l list) extends(other list) bool {
	last := other.length - 1
	return other.length <= l.length && l.id(last) == other.id(last)
}

func (l list) proofFrom(length uint64) anchor.Consistency {
	tree := testonly.New(rfc6962.DefaultHasher)
	for step := range l.length {
		tree.AppendData([]byte(l.id(step)))
	}
	proof := anchor.Consistency{LeafCount: length, Root: digest.Digest(tree.HashAt(length))}
	for _, hash := range must(tree.ConsistencyProof(length, l.length)) {
		proof.Path = append(proof.Path, digest.Digest(hash))
	}
	return proof
}

// proofNotes are the truth about an event's tags.
type proofNotes struct {
	// provesFrom are the lengths from which it has a true proof.
	provesFrom    []uint64
	hasFalseProof bool
}

// addProofs gives a head's event the proofs of the world's habit.
func (w *world) addProofs(ev *nostr.Event, c *claim) (notes proofNotes) {
	if c.Series == "" || c.migrated || w.proving == provesNothing {
		return notes
	}
	earlier := slices.DeleteFunc([]uint64{2, 4}, func(length uint64) bool { return length >= c.list.length })
	switch {
	case len(earlier) == 0:
	case w.proving == provesFromLast:
		earlier = earlier[len(earlier)-1:]
	case w.proving == provesFromFirst:
		earlier = earlier[:1]
	default:
		earlier = slices.DeleteFunc(earlier, func(uint64) bool { return w.chance(0.3) })
	}
	for _, length := range earlier {
		proof := c.list.proofFrom(length)
		if !w.honest && w.chance(0.1) {
			proof.Path[w.dice.IntN(len(proof.Path))][0] ^= 1
			notes.hasFalseProof = true
		} else {
			notes.provesFrom = append(notes.provesFrom, length)
		}
		ev.Tags = append(ev.Tags, proof.Tag())
	}
	return notes
}

// forkLate shows someone another log, which has the subject's first steps.
func (w *world) forkLate() {
	if w.subject.Series == "" {
		return
	}
	head := w.subject.with(func(c *claim) {
		c.list.length = oneOf[uint64](w, 3, 4, 5, 7)
		c.list.forkedAt = oneOf(w, 2, c.list.length-1)
	})
	w.anchor(head, w.sometime())
}

// signedHeads returns the operator's events that have a head of the report's log.
func (t truth) signedHeads() (facts []*fact) {
	for _, f := range t.operatorsAnchors() {
		if !t.predatesItsKey(f) && slices.ContainsFunc(f.claims, t.isHead) {
			facts = append(facts, f)
		}
	}
	return facts
}

func (t truth) isHead(c *claim) bool {
	return c.Series != "" && c.Series == t.claim.Series && c.tenant == t.claim.tenant && t.sourceIsTrusted(c)
}

func areOneLog(heads []*claim) bool {
	for _, a := range heads {
		for _, b := range heads {
			if a.list.length >= b.list.length && !a.list.extends(b.list) {
				return false
			}
		}
	}
	return true
}

// isForked reports whether the operator did anything for which the finding may fail.
func (t truth) isForked() bool {
	var heads []*claim
	for _, f := range t.signedHeads() {
		if f.hasFalseProof {
			return true
		}
		heads = append(heads, slices.DeleteFunc(slices.Clone(f.claims), func(c *claim) bool { return !t.isHead(c) })...)
	}
	return !areOneLog(heads)
}

// hasChain reports whether true proofs lead from each head to the longest. The heads must be one log.
func (t truth) hasChain() bool {
	heads := t.covered()
	slices.SortFunc(heads, func(a, b *claim) int { return int(b.list.length) - int(a.list.length) })
	reached := map[uint64]bool{heads[0].list.length: true}
	for _, head := range heads {
		// Two constructions give one root for a single step, but no proof joins them.
		if !reached[head.list.length] || head.migrated != heads[0].migrated {
			return false
		}
		for _, f := range t.signedHeads() {
			if f.has(head.id) {
				for _, length := range f.provesFrom {
					reached[length] = true
				}
			}
		}
	}
	return true
}

func (t truth) whyNotConsistency() string {
	isFalse := func(f *fact) bool { return f.hasFalseProof && len(f.sentTo) > 0 }
	switch {
	case t.series == "":
		return "nobody asked about a series"
	case t.fact.by == competitor:
		return ""
	case !areOneLog(t.covered()):
		return "the operator published heads of two logs"
	case slices.ContainsFunc(t.signedHeads(), isFalse):
		return "the operator published a false proof"
	case t.withoutSteps && !t.hasChain():
		return "no chain of true proofs joins the heads"
	default:
		return t.whyIncomplete()
	}
}

// consistencyIsTrue asks about the subject's series, with the steps and from relays alone.
func (t trial) consistencyIsTrue() string {
	if t.subject.Series == "" {
		return ""
	}
	for _, withoutSteps := range []bool{true, false} {
		q := question{series: t.subject.Series, source: t.subject.Source, steps: t.asking.steps, withLists: t.hasLists, withoutSteps: withoutSteps}
		asked := trial{t.world, t.verify, t.verify(t.world, q)}
		if breach := asked.falseConsistency(q); breach != "" {
			return fmt.Sprintf("without steps: %v, consistency is %v, but %s", withoutSteps, asked.report.Findings[witness.Consistency], breach)
		}
	}
	return ""
}

func (t trial) falseConsistency(q question) string {
	if t.report.Event == nil {
		return ""
	}
	truth := t.truthOf(q, t.report)
	if truth.fact.by != operator {
		return ""
	}
	status := t.report.Findings[witness.Consistency].Status
	if q.withoutSteps {
		t.statusesWithoutSteps = append(t.statusesWithoutSteps, status)
	}
	hasTrueProof := slices.ContainsFunc(truth.signedHeads(), func(f *fact) bool { return len(f.provesFrom) > 0 })
	isSeenToBeFalse := func(f *fact) bool {
		isServing := func(r *relayModel) bool { return r.fault == sound && slices.Contains(r.held, f) }
		return f.hasFalseProof && !t.oldKeyEnded && slices.ContainsFunc(t.relays, isServing)
	}
	again := t.verify(t.world, question{bundle: t.bundle(), offline: true, steps: q.steps, withoutSteps: q.withoutSteps})
	switch {
	case (again.Findings[witness.Consistency].Status == witness.Fail) != (status == witness.Fail):
		return fmt.Sprintf("its bundle gives %v", again.Findings[witness.Consistency])
	case status == witness.Fail && !truth.isForked():
		return "the operator signed one log, and only true proofs"
	case status != witness.Fail && slices.ContainsFunc(truth.signedHeads(), isSeenToBeFalse):
		return "a relay serves the operator's false proof"
	case status == witness.Pass:
		return truth.whyNotConsistency()
	case t.honest && hasTrueProof && truth.whyNotConsistency() == "":
		return "honest proofs join all the heads"
	default:
		return ""
	}
}
