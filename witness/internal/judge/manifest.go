package judge

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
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
		f = finding(Pass, "The steps have the signed digest.").with(c.describeUncovered())
	case p.LeafCount != 0:
		f = finding(Pass, "The number of steps is the signed %d.", p.LeafCount).with(c.describeUncovered()).with(c.describeUnboundMembers())
	case h.list.RepeatedTail(p) > 0:
		return finding(Fail, "The list ends in %s, and gives the same root without. %s", describeTail(h.list.RepeatedTail(p), p), lengthNotBound)
	default:
		f = finding(Unchecked, lengthNotBound)
	}
	return c.mismatchOr(f)
}

func describeTail(steps uint64, p anchor.Passport) string {
	if p.OddNode == tree.Duplicate {
		return Count(steps, "repeated step")
	}
	return Count(steps, "step") + " of zeros, which could be the tree's padding"
}

// mismatchOr fails if a good receipt is not the one that its step names.
func (c *check) mismatchOr(f Finding) Finding {
	if mismatch := c.firstStep(func(s Step) string { return s.Mismatch }); mismatch != "" {
		return finding(Fail, "A receipt does not belong to its step (%s).", mismatch)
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

// wholeStepsAreBound reports whether all of each step is covered by the root, or
// by a digest that was checked.
func (c *check) wholeStepsAreBound() bool {
	h := c.steps
	if h.passport.LeafRule == anchor.Raw {
		return !c.mayBeInnerNodes() && !c.mayBePadding()
	}
	return c.lengthIsBound() && h.passport.ManifestDigest != nil && !hasHugeNumber(h.list)
}

// hasHugeNumber reports whether a step has a number that RFC 8785 rounds, so that
// a digest does not cover its last digits.
func hasHugeNumber(m *manifest.Manifest) bool {
	for step := range m.Steps() {
		tokens := jsontext.NewDecoder(bytes.NewBuffer(step))
		for token, err := tokens.ReadToken(); err == nil; token, err = tokens.ReadToken() {
			if token.Kind() != '0' {
				continue
			}
			if n, _ := strconv.ParseFloat(token.String(), 64); math.Abs(n) >= 1<<53 { // past its range, it gives infinity
				return true
			}
		}
	}
	return false
}

func (c *check) describeUnboundMembers() string {
	switch p := c.steps.passport; {
	case p.LeafRule == anchor.Raw:
		return ""
	case p.OddNode == anchor.Chain:
		return "No digest was signed, so members that the chain does not hash could have been changed."
	default:
		covered := strings.ReplaceAll(string(p.LeafRule), ":", " and ")
		return fmt.Sprintf("No digest was signed, and the root covers only each step's %s, so its other members could have been changed.", covered)
	}
}
