package judge

import (
	"fmt"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// manifest answers whether the steps have the signed count and digest, and agree
// with their receipts.
func (c *check) manifest() Finding {
	h, p := c.steps, c.steps.passport
	if h.list == nil {
		return c.mismatchOr(c.noSteps())
	}
	const lengthNotBound = "The passport has no leaf_count or manifest_digest, so the list's length is not bound."
	var f Finding
	switch {
	case c.Proof != nil && p.LeafCount != 0 && p.LeafCount != c.Proof.LeafCount:
		return finding(Fail, "The proof is for %s, but the passport's leaf_count is %d.", Count(c.Proof.LeafCount, "step"), p.LeafCount)
	case c.Proof != nil:
		f = finding(Unchecked, "A proof shows one step, and not the list.")
	case h.bindingErr != nil:
		return finding(Fail, "This is not the list that was signed: %v.", h.bindingErr)
	case h.uncovered > 0 && !c.asksForSeries():
		f = finding(Unknown, "%s You did not ask about a series, so nothing accounts for them.", c.describeUncovered())
	case p.ManifestDigest != nil:
		f = finding(Pass, "The steps have the signed digest.").and("%s", c.describeUncovered())
	case p.LeafCount != 0:
		f = finding(Pass, "The number of steps is the signed %d.", p.LeafCount).and("%s", c.describeUncovered()).and("%s", c.describeUnboundMembers())
	case h.list.RepeatedTail(p) > 0:
		return finding(Fail, "The list ends in %s, and gives the same root without. %s", Count(h.list.RepeatedTail(p), "repeated step"), lengthNotBound)
	default:
		f = finding(Unchecked, lengthNotBound)
	}
	return c.mismatchOr(f)
}

// mismatchOr fails if a good receipt is not the one that its step names.
func (c *check) mismatchOr(f Finding) Finding {
	if mismatch := c.firstStep(func(s Step) string { return s.Mismatch }); mismatch != "" {
		return finding(Fail, "A receipt does not belong to its step; %s.", mismatch)
	}
	good := filter(c.steps.listed, func(s Step) bool { return s.Number > 0 && s.File != "" && s.Fault == "" })
	if len(good) > 0 {
		return f.and("The steps agree with %s.", Count(len(good), "good receipt"))
	}
	return f
}

func (c *check) describeUncovered() string {
	h := c.steps
	if h.uncovered == 0 {
		return ""
	}
	return fmt.Sprintf("This is about the first %d of your %d steps: the anchor does not cover the last %s.",
		h.list.Len(), h.list.Len()+h.uncovered, Count(h.uncovered, "step"))
}

// wholeStepsAreBound reports whether every member of each step is covered by the
// root or by a digest that was checked.
func (c *check) wholeStepsAreBound() bool {
	h := c.steps
	return c.lengthIsBound() && h.passport.ManifestDigest != nil || h.covered != nil && h.passport.LeafRule == anchor.Raw
}

func (c *check) describeUnboundMembers() string {
	switch p := c.steps.passport; {
	case p.LeafRule == anchor.Raw:
		return ""
	case p.OddNode == anchor.Chain:
		return "No digest was signed, so members that the chain does not hash could have been changed."
	default:
		return fmt.Sprintf("No digest was signed, and the root covers only each step's %s, so its other members could have been changed.", strings.ReplaceAll(string(p.LeafRule), ":", " and "))
	}
}
