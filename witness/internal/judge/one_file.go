package judge

import "github.com/nostranchor/nostr-anchor/witness/anchor"

// A file is judged as a list of one step, which is its SHA-256. Its owner knows of no
// list, so what is here puts the answers in terms of the file. It changes no status.

// isOfOneFile reports whether the auditor gave one file that is not a step of an anchored
// list, or gave nothing for an anchor that can be of one file.
func (c *check) isOfOneFile() bool {
	switch {
	case c.Proof != nil || c.Receipts != nil || c.Content != nil || c.Target.Series != "" || len(c.heads) > 0:
		return false
	case c.FileSum != nil:
		return c.isSingleDigest() || c.steps.covered == nil
	default:
		return c.Manifest == nil && c.isSingleDigest()
	}
}

func (c *check) isSingleDigest() bool {
	return c.signed() && c.subject.Claim != nil && c.subject.Claim.Passport.Name() == anchor.SingleDigest
}

// wordForOneFile replaces the details that speak of steps.
func (c *check) wordForOneFile(findings map[Question]Finding) {
	say := func(q Question, when Status, format string, args ...any) {
		if findings[q].Status == when {
			findings[q] = finding(when, format, args...)
		}
	}
	switch count := c.steps.passport.LeafCount; {
	case c.FileSum == nil:
		for _, q := range []Question{Manifest, Construction, Root} {
			say(q, Unchecked, "No file was given.")
		}
	case !c.signed():
		for _, q := range []Question{Manifest, Construction, Root} {
			say(q, Unknown, "There is no signed anchor to compare the file with.")
		}
	case c.isSingleDigest():
		say(Manifest, Pass, "The anchor is of one item, and you gave one file.")
		say(Construction, Pass, "The signer declared that the root is one fingerprint, with no further rules.")
	case count > 1:
		say(Manifest, Fail, "The anchor is of a list of %d items, and you gave one file.", count)
	}
}
