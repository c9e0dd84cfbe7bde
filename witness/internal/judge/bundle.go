package judge

import (
	"errors"
	"slices"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// A bundle's author chooses what it holds, and can edit all that it states. Each
// function here lets a bundle repeat a failure or a doubt, or looks for one that
// was taken out of it. None of them passes anything.

// bundleStatesFailure reports whether a finding failed for the bundle's author.
func (c *check) bundleStatesFailure(q Question) bool {
	return c.File.Statements != nil && c.File.Statements.Findings[q].Status == Fail
}

// bundleStatesAbsence reports whether, by its bundle, too few of the auditor's
// relays could have served the event. An absence is not signed, so only the
// statement can make it fail again.
func (c *check) bundleStatesAbsence() bool {
	stated := c.File.Statements
	switch {
	case stated == nil || c.File.Event.ID != c.event.ID:
		return false
	case len(c.trust.Relays) == 0 || len(stated.Relays) == 0:
		return c.bundleStatesFailure(Witnessed)
	}
	possible := filter(c.trust.Relays, func(r policy.Relay) bool {
		return !slices.ContainsFunc(stated.Relays, func(said RelayReport) bool {
			return said.URL == r.URL.String() && (said.Status == relay.Absent || said.Status == relay.Invalid)
		})
	})
	return policy.Voices(possible) < c.trust.Quorum
}

// bundleStatesMisfit reports whether the very steps that the auditor has failed
// for the bundle's author. A bundle of version 1 does not keep the head that failed.
func (c *check) bundleStatesMisfit() bool {
	if c.subject.Claim.Series == "" || c.Manifest == nil || !c.bundleStatesFailure(Root) {
		return false
	}
	isOurManifest := func(stated EvidenceDigest) bool { return stated.Ref == "manifest" && slices.Contains(c.given, stated) }
	return slices.ContainsFunc(c.File.Statements.Evidence, isOurManifest)
}

// isBeyondBundle reports whether the steps are a bundle's, and do not reach another
// head of its series. That is no fault: the log may have grown since.
func (c *check) isBeyondBundle(head *evidence.Event) bool {
	if !c.StepsFromFile || claimOf(head) == c.claimInFile() {
		return false
	}
	return c.Proof != nil || head.Claim.Passport.LeafCount > c.Manifest.Len()
}

// claimInFile returns the claim that the file is about.
func (c *check) claimInFile() claimKey {
	if c.Target.Member == nil {
		return claimOf(c.File.Event)
	}
	id, _ := c.Target.Member.Claim.ID() // a claim that has none fails its signature
	return claimKey{id: id}
}

// headsInFile returns the file's heads of the subject's log.
func (c *check) headsInFile() []*evidence.Event {
	series := evidence.Query{Topic: evidence.Anchors, Tag: evidence.Tag(anchor.SeriesTag(c.subject.Claim.Series))}
	return filter(evidence.Sorted(append(c.inFile.Find(series), c.membersInFile(series.Tag)...)), c.isHead)
}

// bundleIsOfSeries reports whether the file comes from a check of every head. If it
// does not say so, it may still hold a head that the check of one would not have met.
func (c *check) bundleIsOfSeries() bool {
	if c.File.Asked.Series != "" {
		return true
	}
	others := filter(c.headsInFile(), func(e *evidence.Event) bool { return *e.AnchorID != *c.subject.AnchorID })
	if len(others) == 0 {
		return false
	}
	met := c.familyOf([]*evidence.Event{c.subject}, nil).byID
	return slices.ContainsFunc(others, func(e *evidence.Event) bool { return met[*e.AnchorID] == nil })
}

// shorterHeads are the heads that came before a bundle's own.
type shorterHeads struct {
	queries []evidence.Query
	heads   []*evidence.Event
	// misfit is the shortest that does not fit the log, or nil.
	misfit *evidence.Event
}

// findShorterHeads looks them up, if a bundle is checked with a log. The head that
// shows a log to be rewritten is the one that its operator would take out, or pass
// off as a mere predecessor. Offline, it only repeats a check that the bundle states.
func (c *check) findShorterHeads() {
	ours := c.subject.Claim
	isBundleOfHead := c.File.Statements != nil && ours != nil && ours.Series != ""
	if !isBundleOfHead || c.Manifest == nil || c.asksForSeries() {
		return
	}
	if len(c.heard.Relays) == 0 && !c.File.Asked.ShorterHeads {
		return
	}
	c.shorter.queries = c.anchorsInPeriod(c.subject.PubKey, anchor.SeriesTag(ours.Series))
	c.shorter.heads = filter(c.find(c.shorter.queries...), func(e *evidence.Event) bool {
		return c.isHead(e) && e.Claim.Passport.LeafCount < ours.Passport.LeafCount && c.trusted(e)
	})
	slices.SortFunc(c.shorter.heads, byLength)
}

func (c *check) compareShorterHeads() {
	if len(c.shorter.heads) == 0 || c.steps.covered == nil {
		return
	}
	claims := make([]anchor.Claim, len(c.shorter.heads))
	for i, e := range c.shorter.heads {
		claims[i] = *e.Claim
	}
	for i, err := range c.Manifest.CheckHeads(claims) {
		if err != nil && !errors.Is(err, manifest.ErrNotRecomputable) {
			c.shorter.misfit = c.shorter.heads[i]
			return
		}
	}
}
