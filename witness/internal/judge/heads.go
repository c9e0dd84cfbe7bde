package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// A head is one claim of the subject's series, under its best event.
type head struct {
	*evidence.Event
	copies []*evidence.Event
	fit    Finding
}

// asksForSeries reports whether the auditor asked about every head. A bundle
// cannot ask that for them.
func (c *check) asksForSeries() bool {
	return c.subject.Claim != nil && c.Target.Series != "" && c.Target.Series == c.subject.Claim.Series
}

// isEndOfSeries reports whether the auditor asked about a series, and the subject is
// its longest head. Any later steps of their log are then yet to be anchored.
func (c *check) isEndOfSeries() bool {
	isLonger := func(h *head) bool { return h.Claim.Passport.LeafCount > c.subject.Claim.Passport.LeafCount }
	return c.asksForSeries() && !slices.ContainsFunc(c.heads, isLonger)
}

// coversEveryHead reports whether a fault in another head fails the check. If a
// bundle's statement is taken away, the same fault still leaves it unknown.
func (c *check) coversEveryHead() bool {
	return c.asksForSeries() || c.File.Asked.Series != ""
}

// findHeads finds every head of the series if the auditor asked for that, and
// otherwise those of a bundle that was made of a series.
func (c *check) findHeads() {
	var events []*evidence.Event
	switch ours := c.subject.Claim; {
	case ours == nil || ours.Series == "":
		return
	case c.asksForSeries():
		c.seriesQueries = c.anchorsInPeriod(c.subject.PubKey, anchor.SeriesTag(ours.Series))
		events = c.find(c.seriesQueries...)
	case c.bundleIsOfSeries():
		events = c.headsInFile()
	default:
		return
	}

	byClaim := map[anchor.ID]*head{*c.subject.AnchorID: {Event: c.subject, copies: c.copies}}
	for _, e := range c.bestFirst(filter(events, c.isHead)) {
		h := byClaim[*e.AnchorID]
		if h == nil {
			h = &head{Event: e}
			byClaim[*e.AnchorID] = h
		}
		if h.Event != c.subject {
			h.copies = append(h.copies, e)
		}
	}
	for _, h := range byClaim {
		c.heads = append(c.heads, h)
	}
	slices.SortFunc(c.heads, func(a, b *head) int { return byLength(a.Event, b.Event) })
}

// whyHeadsMayBeMissing returns a clause, or "" if the search for a series' heads was complete.
func (c *check) whyHeadsMayBeMissing() string {
	if doubt := c.whyAbsenceIsUnproven(c.seriesQueries); doubt != "" {
		return doubt
	}
	unreadable := filter(c.find(c.seriesQueries...), func(e *evidence.Event) bool { return e.Claim == nil })
	if len(unreadable) > 0 {
		return Count(len(unreadable), "event") + " of the series cannot be read"
	}
	return ""
}

// isHead reports whether an event of the series' name is of the subject's own log.
func (c *check) isHead(e *evidence.Event) bool {
	if e.Claim == nil || !sameSource(e, c.subject) {
		return false
	}
	return c.trust.Operator(e.PubKey) == c.trust.Operator(c.subject.PubKey) && c.counts(e)
}

// byLength orders heads shortest first. Of two of one length, a successor is the later.
func byLength(a, b *evidence.Event) int {
	return cmp.Or(
		cmp.Compare(a.Claim.Passport.LeafCount, b.Claim.Passport.LeafCount),
		trueFirst(a.Claim.Supersedes == nil, b.Claim.Supersedes == nil),
		evidence.Compare(a, b),
		slices.Compare(a.AnchorID[:], b.AnchorID[:]),
	)
}

// compareHeads compares each head with its prefix of the auditor's log.
func (c *check) compareHeads() {
	claims := make([]anchor.Claim, len(c.heads))
	for i, h := range c.heads {
		h.fit = finding(Unchecked, "No log was given.")
		claims[i] = *h.Claim
		if h.Event == c.subject { // its digest is a question for "manifest"
			claims[i].Passport.ManifestDigest = nil
		}
	}
	if c.Manifest == nil {
		return
	}
	for i, err := range c.Manifest.CheckHeads(claims) {
		h := c.heads[i]
		switch {
		case err == nil:
			h.fit = finding(Pass, "The log's first %s give its root.", Count(h.Claim.Passport.LeafCount, "step"))
		case errors.Is(err, manifest.ErrNotRecomputable):
			h.fit = finding(Unknown, "It cannot be recomputed: %v.", err)
		case c.isBeyondBundle(h.Event):
			h.fit = finding(Unknown, "The bundle's log ends before it. Give the log as it is today.")
		case c.faultIsCertain(h.Event):
			h.fit = finding(Fail, "It does not fit: %v.", err)
		default:
			h.fit = finding(Unknown, "It does not fit: %v. %s", err, c.whyNotCertain(h.Event))
		}
	}
}

// describeHeads says which heads a finding about one event covers.
func (c *check) describeHeads(passed int) string {
	length := Count(c.subject.Claim.Passport.LeafCount, "step")
	return fmt.Sprintf("This is about the head at %s alone. Taken one by one, it passes for %d of the %d heads.", length, passed, len(c.heads))
}

// headQueries returns the queries that find every signing of a head.
func (c *check) headQueries(h *head) []evidence.Query {
	if c.asksForSeries() {
		return c.seriesQueries
	}
	return c.sameLength(h.Event)
}

func (c *check) witnessedHead(h *head) Finding {
	if h.Event == c.subject {
		return c.witnessedEvent(c.event, c.relayReports())
	}
	return c.witnessedEvent(h.Event, c.presence([]*evidence.Event{h.Event}, c.headQueries(h)))
}

func (c *check) timeOfHead(h *head) Finding {
	if h.Event == c.subject {
		return c.timeOf(c.event, c.copies, c.ownCopyQueries())
	}
	return c.timeOf(h.Event, h.copies, c.headQueries(h))
}

func (c *check) headReports() (reports []Head) {
	for _, h := range c.heads {
		reports = append(reports, Head{
			LeafCount: h.Claim.Passport.LeafCount, Root: h.Claim.Root, AnchorID: *h.AnchorID, EventID: h.ID,
			ServedBy: len(c.servers(h.Event)), Fit: h.fit,
			Witnessed: c.witnessedHead(h), Time: c.timeOfHead(h), ExistedBy: c.earliestBound(h.Event, h.copies).At,
		})
	}
	return reports
}
