package judge

import (
	"cmp"
	"errors"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// construction answers whether the steps follow the construction that the
// passport names, and whether the policy allows that one.
func (c *check) construction() Finding {
	if c.signed() {
		var signed, name anchor.Construction
		if c.subject.Claim != nil {
			signed = c.subject.Claim.Passport.Construction
			name = c.subject.Claim.Passport.Name()
		}
		if !c.trust.Allows(signed) && !c.trust.Allows(name) {
			return finding(Fail, "Your policy allows only %s, and the event names %s.", c.trust.Constructions, cmp.Or(string(name), "no construction"))
		}
	}
	h, p := c.steps, c.steps.passport
	var f Finding
	switch {
	case h.list == nil:
		return c.noSteps()
	case errors.Is(h.rootErr, manifest.ErrNotRecomputable):
		return finding(Unknown, "The steps cannot be checked: %v.", h.rootErr)
	case h.constructionErr != nil:
		f = finding(Fail, "The steps do not follow the passport's rules: %v.", h.constructionErr)
	case !h.list.ShowsLeafRule(p):
		f = finding(Unknown, "You gave finished leaves, which cannot show that leaf_rule %q made them.", p.LeafRule)
	case c.mayBeInnerNodes():
		f = finding(Unknown, "Under these rules, what you gave as leaves could be inner nodes of a larger tree, and no signed count rules that out.")
	case c.mayBePadding():
		f = finding(Unknown, "Under these rules, the proof's leaf of zeros could be the tree's padding, and no step at all.")
	case c.isUnfinished():
		f = finding(Unknown, "The steps follow the passport's rules as the start of a log, but not as a whole one. You did not ask about a series.")
	case p.Construction.IsOwn():
		f = finding(Unknown, "The steps follow the passport's rules, but only its producer knows what else %q demands.", p.Construction)
	case c.Proof != nil:
		f = finding(Pass, "The proof's one step follows leaf_rule %q.", p.LeafRule)
	case p.OddNode == anchor.Chain:
		f = finding(Pass, "Each step follows from the one before it.")
	default:
		f = finding(Pass, "The steps follow the passport's rules, with leaf_rule %q.", p.LeafRule)
	}
	if key, _ := h.list.ExportKey(p); key != "" {
		return f.and("The export's own signature holds under the key that it carries, %s.", key)
	}
	return f
}

// isUnfinished reports whether the steps pass only because the claim names a
// series, as a timeline that was never closed does.
func (c *check) isUnfinished() bool {
	isHead := c.Manifest != nil && c.subject.Claim.Series != ""
	if !isHead || c.asksForSeries() || c.steps.uncovered > 0 {
		return false
	}
	err := c.Manifest.CheckConstruction(c.steps.passport)
	return err != nil && !errors.Is(err, manifest.ErrOtherVersion)
}
