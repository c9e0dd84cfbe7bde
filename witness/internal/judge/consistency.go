package judge

import (
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// consistency answers whether all heads of the series are prefixes of one log.
func (c *check) consistency() Finding {
	s := &c.proofs
	given := c.Manifest != nil || c.Tiles != nil
	switch {
	case len(s.heads) == 0 && given && c.Target.Series != "":
		return finding(Unknown, "No head of the series was settled on that a key you trust signed.")
	case len(s.heads) == 0:
		return finding(Unchecked, "There is no head of a series that a key you trust signed.")
	}
	problem, found := Worst(c.forkProblems())
	// With nothing to go by, a head that replaced another is a question for "history"
	// alone. But lines of a log can only be added, so there it is always a fork.
	isLog := slices.ContainsFunc(s.heads, func(h *head) bool { return h.Claim.Passport.Name() == anchor.LogLines })
	canTell := given || s.tagged || s.hasProofFromTiles()
	switch {
	case found && (canTell || isLog):
		return problem
	case !canTell:
		return finding(Unchecked, "No head has a consistency proof, and no log or tiles were given.").with(problem.Detail)
	case !c.asksForSeries():
		return finding(Unknown, "No fork was seen, but you did not ask about the series, so its heads were not searched for.")
	default:
		return c.joinHeads()
	}
}

// joinHeads passes only if every head is joined to the longest, and there are no others.
func (c *check) joinHeads() Finding {
	longest := c.heads[len(c.heads)-1]
	length := Count(longest.Claim.Passport.LeafCount, "step")
	if apart := c.unjoinedHeads(); len(apart) > 0 {
		const format = "Nothing shows that the longest head, at %s, extends the one at %s, anchor %s. Not joined to it: %d of the %d heads."
		f := finding(Unknown, format, length, Count(apart[0].Claim.Passport.LeafCount, "step"), apart[0].AnchorID, len(apart), len(c.heads))
		if c.Tiles != nil && c.Tiles.Gap != nil {
			return f.and("The tiles gave no proof (%v).", c.Tiles.Gap)
		}
		return f
	}
	f := finding(Pass, "All %d heads that were found are prefixes of one log, the longest at %s.", len(c.heads), length)
	if len(c.heads) == 1 {
		f = finding(Pass, "Only one head was found, at %s, so none can differ from it.", length)
	}
	if doubt := c.whyHeadsMayBeMissing(); doubt != "" {
		return finding(Unknown, "%s These may not be all the heads, because %s.", f.Detail, doubt)
	}
	if !c.trusted(c.subject) {
		return finding(Unknown, "%s %s", f.Detail, c.whyNotCertain(c.subject))
	}
	return f.with(c.describeAbsentHead())
}

// A treeHead is what a proof leads from or to.
type treeHead struct {
	rules tree.Rules
	size  uint64
	root  digest.Digest
}

func (h *head) tree() treeHead {
	return treeHead{h.Claim.Passport.Rules, h.Claim.Passport.LeafCount, h.Claim.Root}
}

func (p prefix) tree() treeHead { return treeHead{p.head.Claim.Passport.Rules, p.size, p.root} }

// unjoinedHeads returns the heads that were not shown to be prefixes of the longest,
// longest first. It goes down from there: that two heads extend one does not join them.
func (c *check) unjoinedHeads() (apart []*head) {
	s := &c.proofs
	shownBy := map[*head][]treeHead{}
	for _, p := range s.prefixes {
		if !p.stated && c.trusted(p.event) {
			shownBy[p.head] = append(shownBy[p.head], p.tree())
		}
	}
	joined := map[treeHead]bool{c.heads[len(c.heads)-1].tree(): true}
	logIsJoined := false
	for _, h := range slices.Backward(c.heads) {
		joinedByLog := logIsJoined && s.fitsLog[h]
		if !joined[h.tree()] && !joinedByLog {
			apart = append(apart, h)
			continue
		}
		logIsJoined = logIsJoined || s.fitsLog[h]
		for _, earlier := range shownBy[h] {
			joined[earlier] = true
		}
	}
	return apart
}

// describeAbsentHead says if a proof starts at a size that no head has.
func (c *check) describeAbsentHead() string {
	signed := map[uint64]bool{}
	for _, h := range c.heads {
		signed[h.Claim.Passport.LeafCount] = true
	}
	for _, p := range c.proofs.prefixes {
		if !signed[p.size] && p.fromTiles == nil {
			return fmt.Sprintf("A proof starts from a head at %s, which these relays do not have.", Count(p.size, "step"))
		}
	}
	return ""
}

// tileProofOfFork returns the proof that a bundle must keep for a fork to show again.
func (c *check) tileProofOfFork() *evidence.Proof {
	for _, pair := range c.contradictions() {
		if proof := pair.later.fromTiles; proof != nil && c.isCertainFork(pair.first.event, pair.later.event) {
			return proof
		}
	}
	return nil
}
