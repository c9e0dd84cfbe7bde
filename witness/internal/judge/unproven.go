package judge

import (
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/content"
)

// neverShown ends every list.
const neverShown = "that the leaves are true, or that anything happened in the world"

// unproven lists what the report did not show. A line is left out only if all
// that it says was shown, which can take more than one finding's pass.
func (c *check) unproven(r *Report) (lines []string) {
	passed := func(q Question) bool { return r.Findings[q].Status == Pass }
	unless := func(shown bool, format string, args ...any) {
		if !shown {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	everyHead := func(shown func(Head) bool) bool {
		return !slices.ContainsFunc(r.Heads, func(h Head) bool { return !shown(h) })
	}
	claim := r.Claim

	unless(passed(Signature) && claim != nil, "that there is a well-formed, signed anchor")
	unless(passed(Signer), "that a key you trust signed it")
	unless(passed(Witnessed) && len(r.Relays) > 0, "that enough relays hold it now")
	unless(everyHead(func(h Head) bool { return h.Witnessed.Status == Pass }), "that enough relays served each head of the series")
	unless(passed(Time), "that it existed at any earlier time")
	unless(everyHead(func(h Head) bool { return h.Time.Status == Pass }), "that each head of the series existed when it claims to")

	unless(passed(History), "that its signer published no rival and asked for no deletion")
	if passed(History) {
		unless(len(claim.NameTags()) > 0, "that it has no rival: it has no scope or series, so no rival could be searched for")
		lines = append(lines, "that nothing was removed from these relays earlier: some obey a deletion request and do not keep it")
	}
	superseded := slices.ContainsFunc(r.Related, func(other Relative) bool { return other.Relation == Successor })
	unless(!superseded, "that its signer still stands by it: it has a successor")
	if claim != nil {
		unless(claim.Supersedes == nil, "that its steps are those that were first anchored: it supersedes another anchor")
		unless(claim.Series == "" || passed(Consistency), "that every head of its series fits one log")
	}

	if c.isOfOneFile() {
		unless(passed(Root), "that your copy is the file that was anchored")
		return append(lines, neverShown)
	}

	unless(passed(Receipts) && !c.isPartial(), "that the steps' content matches their commitments")
	erased := c.stepsIn(content.Erased)
	unless(erased == 0, "that the erased content of %s ever matched its commitment", Count(erased, "step"))
	unless(!c.someOutputIsUnbound(), "that these receipts are the ones that were anchored: the anchor binds no hash of them")

	h := c.steps
	whole := h.covered != nil && c.Proof == nil
	unless(whole && c.lengthIsBound(), "that the list has all the steps that were anchored, and no others")
	unless(h.uncovered == 0, "that the last %s of your list were ever anchored", Count(h.uncovered, "step"))
	unless(whole && c.wholeStepsAreBound(), "that each step is as it was anchored, in all that it holds")
	if whole && sorts(h.passport) {
		unless(c.lengthIsBound() && h.passport.ManifestDigest != nil, "that the steps are in the order in which they were anchored")
	}
	unless(passed(Construction) && !c.isPartial(), "that the steps follow the passport's rules")
	unless(passed(Root), "that any particular steps give this root")
	return append(lines, neverShown)
}
