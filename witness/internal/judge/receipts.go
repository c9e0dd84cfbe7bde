package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
)

// receipts answers whether each step's bytes match a commitment that the anchor holds.
func (c *check) receipts() Finding {
	if c.Receipts == nil && c.Content == nil {
		return finding(Unchecked, "No receipts or content were given.")
	}
	if fault := c.firstStep(func(s Step) string { return s.Fault }); fault != "" {
		return finding(Fail, "What you gave has a fault (%s). %s", fault, c.tally())
	}
	if other := c.firstStep(boundToOtherBytes); other != "" && c.steps.covered != nil {
		return finding(Fail, "A receipt is not the one that the anchor binds (%s). %s", other, c.tally())
	}
	if doubt := c.doubtAboutContent(); doubt != "" {
		return finding(Unknown, "%s", doubt).with(c.tally())
	}
	f := finding(Pass, "%s", cmp.Or(c.tally(), "No step refers to any content that was stored, so nothing is missing."))
	if c.stepsIn(content.Present) > 0 {
		f = f.and("All that is present matches its commitment.")
	}
	if c.stepsIn(content.Erased) > 0 {
		f = f.and("What was erased cannot be checked, and a tombstone is only its author's word.")
	}
	withCaveat := filter(c.steps.listed, func(s Step) bool { return len(s.Caveats) > 0 })
	switch {
	case c.someOutputIsUnbound():
		return f.and("The anchor binds only the receipts' ids, so any receipts with those ids would do.")
	case len(withCaveat) > 0:
		return f.and("A caveat applies to %s.", Count(len(withCaveat), "step"))
	default:
		return f
	}
}

func boundToOtherBytes(s Step) string {
	if !s.MismatchIsBound {
		return ""
	}
	return s.Mismatch
}

// boundByNothing speaks of a receipt whose id, which a report calls "ref", is as
// unbound as its output.
func boundByNothing(s Step) string {
	if s.Unbound && slices.Contains(s.NotBound, "ref") {
		return "the anchor binds neither the id nor the output of " + s.File
	}
	return ""
}

// wasNotRead reports whether a chain broke before the step, or in it before
// anything was made of it.
func wasNotRead(s Step) bool {
	isBlank := s.Name == "" && s.State == ""
	return s.Fit == Unread || s.Fit == Broken && isBlank
}

// doubtAboutContent says in a sentence why good receipts or content settle nothing.
func (c *check) doubtAboutContent() string {
	ledger := c.steps.passport.Construction == anchor.FuseOneLedger
	unread := filter(c.steps.listed, wasNotRead)
	doubt := c.firstStep(func(s Step) string { return s.Doubt })
	untied := c.firstStep(boundByNothing)
	switch {
	case ledger && c.Receipts != nil:
		return "The receipts were not checked: a ledger's steps refer to content."
	case !ledger && c.Content != nil:
		return "The content was not checked: only an anchored ledger's steps refer to any."
	case doubt != "":
		return "Something that you gave cannot be checked (" + doubt + ")."
	case len(unread) > 0:
		return fmt.Sprintf("The chain breaks, so the content of %s was not looked for.", Count(len(unread), "step"))
	case c.tally() == "" && !ledger:
		return "Nothing was found to check."
	case c.Manifest == nil && c.Proof == nil:
		return "The receipts agree with themselves, but without a manifest nothing ties them to this anchor."
	case c.steps.covered == nil:
		return "The steps were not shown to give the anchored root, so nothing ties their content to this anchor."
	case untied != "":
		return "Nothing ties a receipt to this anchor (" + untied + ")."
	case c.steps.uncovered > 0 && !c.isEndOfSeries():
		return fmt.Sprintf("The anchor does not cover the last %s, so their content was not checked.", Count(c.steps.uncovered, "step"))
	case c.Proof != nil && c.StepsFromFile && c.Receipts != nil && len(c.Receipts.All()) > 1:
		return "The bundle's proof is of one step, so the other receipts that you gave were not checked."
	case c.stepsIn(content.Missing) > 0:
		return "What is missing cannot be checked."
	case c.stepsIn(content.Erased) > 0 && c.trust.ErasedUnknown:
		return "What was erased cannot be checked, and your policy does not take a tombstone in its place."
	default:
		return ""
	}
}

func (c *check) someOutputIsUnbound() bool {
	return slices.ContainsFunc(c.steps.listed, func(s Step) bool { return s.Unbound })
}

func (c *check) stepsIn(state content.State) (n int) {
	for _, s := range c.steps.listed {
		if s.State == state {
			n++
		}
	}
	return n
}

// tally counts the steps' content by its state, in a sentence.
func (c *check) tally() string {
	var counts []string
	for _, state := range []content.State{content.Present, content.Empty, content.Erased, content.Missing} {
		if n := c.stepsIn(state); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", state))
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return "A count of the steps by their content gives " + strings.Join(counts, ", ") + "."
}

// firstStep returns what the first step that has anything to say says, with its number.
func (c *check) firstStep(says func(Step) string) string {
	for _, s := range c.steps.listed {
		switch said := says(s); {
		case said == "":
		case s.Number == 0:
			return said
		default:
			return fmt.Sprintf("step %d: %s", s.Number, said)
		}
	}
	return ""
}

// listSteps returns a row for each step, if there is anything to say of each.
func (c *check) listSteps() (steps []Step) {
	h := c.steps
	given := c.Receipts != nil || c.Content != nil
	switch {
	case h.list != nil && (given || h.passport.OddNode == anchor.Chain):
		if !c.lengthIsBound() {
			h.passport.ManifestDigest = nil // it was not shown to cover these steps
		}
		steps = c.examine(h)
	case h.list == nil && c.Manifest != nil && c.Receipts != nil:
		// With no signed passport, receipts can still be matched to steps by their ids.
		steps = c.examine(comparison{list: c.Manifest, passport: anchor.Passport{LeafRule: "receipt_id"}})
	case c.Receipts != nil:
		for _, item := range c.Receipts.All() {
			steps = append(steps, Step{Fit: Unanchored, Item: item})
		}
	}
	for i := range steps {
		s := &steps[i]
		if s.Tombstone != nil && s.Tombstone.ErasedAt.Sub(c.now) > anchor.ClockTolerance {
			s.Fault = fmt.Sprintf("its tombstone is dated %s, which is in the future", date(s.Tombstone.ErasedAt))
		}
		if !c.Reveal {
			s.Private = nil
		}
	}
	return steps
}

func (c *check) examine(h comparison) (steps []Step) {
	items := content.Examine(h.list, h.passport, c.Receipts, c.Content)
	for number := uint64(1); number <= h.list.Len(); number++ {
		s := Step{Number: number, Fit: Unanchored}
		read := number <= uint64(len(items))
		switch {
		case number == h.firstBroken:
			s.Fit = Broken
		case !read:
			s.Fit = Unread
		case h.covered != nil:
			s.Fit = Anchored
		}
		if read {
			s.Item = items[number-1]
		}
		if c.Proof != nil {
			s.Number = c.Proof.Index + 1
		}
		steps = append(steps, s)
	}
	return steps
}
