package judge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// root answers whether our own computation reaches the anchored root, and that
// of every head.
func (c *check) root() Finding {
	if c.steps.list == nil && !c.holdsHeadsToLog() {
		return c.noSteps().with(c.describeRootInText())
	}
	f := c.rootOfFiles(c.recompute()).with(c.describeUnfinishedLine())
	switch misfit := c.shorter.misfit; {
	case f.Status != Fail && misfit != nil:
		return finding(Fail, "The head at %s, anchor %s, does not fit this log. A bundle's log must fit every shorter head.",
			Count(misfit.Claim.Passport.LeafCount, "step"), misfit.AnchorID)
	case f.Status == Pass && !c.asksForSeries() && c.bundleStatesMisfit():
		return finding(Unknown, "%s But the bundle says that these steps failed for its author, so check the whole series.", f.Detail)
	default:
		return f
	}
}

func (c *check) describeUnfinishedLine() string {
	if c.Manifest == nil || c.Manifest.Unfinished() == 0 {
		return ""
	}
	return fmt.Sprintf("The log has %s after its last line feed, which no root covers.", Count(uint64(c.Manifest.Unfinished()), "byte"))
}

func (c *check) holdsHeadsToLog() bool { return c.signed() && len(c.heads) > 0 && c.Manifest != nil }

func (c *check) recompute() Finding {
	switch {
	case c.holdsHeadsToLog():
		return c.rootOfHeads()
	case errors.Is(c.steps.rootErr, manifest.ErrNotRecomputable):
		return finding(Unknown, "The root cannot be recomputed: %v.", c.steps.rootErr)
	}
	var f Finding
	if c.Proof != nil {
		f = c.rootOfProof()
	} else {
		f = c.rootOfSteps().with(c.describeUncovered())
	}
	if f.Status == Pass && c.Target.Series != "" {
		return finding(Unknown, "%s But you asked about a series, and its heads were not held to a log.", f.Detail)
	}
	return f
}

func (c *check) rootOfSteps() Finding {
	h, p := c.steps, c.steps.passport
	diagnosis := func() string { return "For the producer: " + h.list.Diagnose(p, c.subject.Claim.Root) + "." }
	switch step, _ := errors.AsType[*manifest.StepError](h.constructionErr); {
	case step != nil && step.Broken:
		return finding(Fail, "The chain breaks at %v. Nothing after it was read.", step)
	case h.rootErr != nil:
		return finding(Fail, "The steps give no root under the signed passport. %s", diagnosis())
	case h.covered == nil && p.OddNode == anchor.Chain:
		return finding(Fail, "The chain agrees with itself, but its head is %s, not the anchored one. %s", h.computed, diagnosis())
	case h.covered == nil:
		return finding(Fail, "Under the signed passport, the steps give %s, not the anchored root. %s", h.computed, diagnosis())
	case c.mayBeInnerNodes():
		return finding(Pass, "These leaves give the anchored root. With no signed count to hold them to, they could also be inner nodes of a larger tree.")
	case !h.list.ShowsLeafRule(p):
		return finding(Pass, "These finished leaves give the anchored root. The leaf_rule %q was not applied.", p.LeafRule)
	default:
		return finding(Pass, "Under the signed passport, the steps give the anchored root.")
	}
}

func (c *check) rootOfProof() Finding {
	h, p := c.steps, c.steps.passport
	switch {
	case h.rootErr != nil && !c.mayBeInnerNodes() && !c.mayBePadding():
		return finding(Fail, "The proof leads to no root: %v.", h.rootErr)
	case h.computed != c.subject.Claim.Root:
		return finding(Fail, "Under the signed passport, the proof leads to %s, not the anchored root.", h.computed)
	case h.rootErr != nil:
		return finding(Unknown, "The proof leads to the anchored root, but %v.", h.rootErr)
	}
	place := fmt.Sprintf("It is step %d of the signed %d.", c.Proof.Index+1, p.LeafCount)
	if p.LeafCount == 0 {
		place = "With no signed leaf_count, its place and the list's length are not bound."
	} else if sorts(p) {
		place = "These rules sort, so its place is not bound."
	}
	return finding(Pass, "The proof leads from its step to the anchored root. %s The other steps were not seen.", place)
}

func sorts(p anchor.Passport) bool {
	return p.LeafOrder == tree.LeavesSorted || p.PairOrder == tree.PairsSorted
}

func (c *check) rootOfHeads() Finding {
	for _, status := range []Status{Fail, Unknown} {
		if i := slices.IndexFunc(c.heads, func(h *head) bool { return h.fit.Status == status }); i >= 0 {
			return c.firstBadHead(i)
		}
	}
	longest := c.heads[len(c.heads)-1].Claim.Passport.LeafCount
	f := finding(Pass, "Every head that was found fits the log: %s, the longest at %s.", Count(len(c.heads), "head"), Count(longest, "step"))
	f = f.with(c.describeUncovered())
	doubt := c.bundleGap()
	if c.asksForSeries() {
		doubt = c.whyHeadsMayBeMissing()
	}
	switch {
	case doubt != "":
		return finding(Unknown, "%s These may not be all the heads, because %s.", f.Detail, doubt)
	case !c.asksForSeries():
		return f.and("These are the bundle's heads, and there may be others.")
	default:
		return f
	}
}

func (c *check) firstBadHead(i int) Finding {
	h := c.heads[i]
	what := "The first head that no longer fits"
	if h.fit.Status == Unknown {
		what = "The first head that is not settled"
	}
	before := "No shorter head vouches for any step."
	if i > 0 && c.heads[i-1].fit.Status == Pass {
		before = fmt.Sprintf("The head at %s still fits.", Count(c.heads[i-1].Claim.Passport.LeafCount, "step"))
	} else if i > 0 {
		before = ""
	}
	f := finding(h.fit.Status, "%s is the one at %s, anchor %s.", what, Count(h.Claim.Passport.LeafCount, "step"), h.AnchorID)
	return f.and("%s %s", h.fit.Detail, before)
}

// describeRootInText looks for the steps' root in another tool's event.
func (c *check) describeRootInText() string {
	if !c.signed() || c.Manifest == nil {
		return ""
	}
	written := strings.ToLower(c.event.Content + fmt.Sprint(c.event.Tags))
	for _, name := range anchor.BuiltIns() {
		p, _ := anchor.BuiltIn(name)
		if root, err := c.Manifest.Root(p); err == nil && strings.Contains(written, root.String()) {
			return fmt.Sprintf("Its text holds %s, which the steps give under %s, but it does not say that it was built so.", root, name)
		}
	}
	return ""
}
