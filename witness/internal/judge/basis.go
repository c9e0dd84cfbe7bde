package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// A Basis is what a report's findings rested on, for a bundle or a drawing.
type Basis struct {
	// Manifest and Proof are what the auditor gave, and Steps is the part of the
	// manifest that was held to the claim.
	Manifest, Steps *manifest.Manifest
	Proof           *manifest.Proof
	// IsOfOneFile is set if the findings speak of a file, and not of steps.
	IsOfOneFile bool

	check *check
}

func (c *check) basis() Basis {
	b := Basis{Manifest: c.Manifest, Proof: c.Proof, IsOfOneFile: c.isOfOneFile(), check: c}
	if c.Proof == nil {
		b.Steps = c.steps.list
	}
	return b
}

// HasConsistencyTags reports whether the auditor asked about a series whose operator
// has signed a consistency proof.
func (b Basis) HasConsistencyTags() bool {
	return b.check != nil && b.check.proofs.trustedTag && b.check.asksForSeries()
}

// Stored returns what a bundle must keep so that the check can be repeated: every
// signed event that was looked at, and what was asked.
func (b Basis) Stored() ([]*evidence.Event, evidence.Asked) {
	c := b.check
	if c == nil {
		return nil, evidence.Asked{}
	}
	events := c.eventsToKeep()
	kept := map[string]bool{}
	for _, e := range events {
		kept[e.ID] = true
	}
	asked := c.File.Asked // what this auditor did not ask again stays as it was
	asked.Scope = cmp.Or(c.Target.Scope, asked.Scope)
	asked.Series = cmp.Or(c.Target.Series, asked.Series)
	if c.shorter.misfit != nil {
		asked.ShorterHeads = true
	}
	if !c.Before.IsZero() {
		asked.Before = c.Before
	}
	asked.TileProof = c.tileProofOfFork()
	asked.Listed = c.batchesWithLists(events)
	var members []anchor.ID
	for _, m := range b.Members() {
		id, _ := m.Claim.ID() // its proof holds
		members = append(members, id)
	}
	if len(c.heard.Relays) == 0 && c.heard.Archive == nil { // the file's record is the only one
		asked.Members = sortedIDs(append(members, asked.Members...))
		return events, asked
	}
	asked.Members = sortedIDs(members)
	asked.Searches = nil
	for _, q := range c.queries {
		search := evidence.Search{Query: q}
		for i, r := range c.heard.Relays {
			answer := evidence.Answer{Sightings: r.Sightings(q), Gap: c.gap(i, q)}
			search.Answers = append(search.Answers, stateAnswer(r.URL.String(), answer, kept))
		}
		if c.heard.Archive != nil {
			search.Answers = append(search.Answers, stateAnswer("", c.heard.Archive.To(q), kept))
		}
		asked.Searches = append(asked.Searches, search)
	}
	return events, asked
}

func (c *check) batchesWithLists(events []*evidence.Event) (ids []anchor.ID) {
	for _, e := range filter(events, c.hasList) {
		ids = append(ids, *e.AnchorID)
	}
	return sortedIDs(ids)
}

func sortedIDs(ids []anchor.ID) []anchor.ID {
	slices.SortFunc(ids, func(a, b anchor.ID) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(ids)
}

// Members returns the members of batches that a bundle must keep beside its own. A
// claims list shows every source's names, so it takes from one only what was found of
// the subject's source. No finding rests on another's.
func (b Basis) Members() (members []Member) {
	c := b.check
	if c == nil {
		return nil
	}
	type leaf struct{ batch, id anchor.ID }
	kept := map[leaf]bool{}
	if c.subject != nil && c.subject.Member != nil {
		kept[leaf{c.subject.Member.Batch, c.subject.Member.ID}] = true
	}
	for _, m := range slices.Concat(c.fileMembers, c.membersFound()) {
		if !kept[leaf{m.Batch, m.ID}] {
			kept[leaf{m.Batch, m.ID}] = true
			members = append(members, Member{Claim: m.Claim, Batch: m.Place()})
		}
	}
	return members
}

func (c *check) membersFound() (members []*evidence.Member) {
	if c.claim() == nil || c.subject == nil {
		return nil
	}
	var events []*evidence.Event
	for _, q := range filter(c.queries, c.keepsAnswersTo) {
		events = append(events, c.findMembers(q)...)
	}
	if c.shorter.misfit != nil {
		events = append(events, c.shorter.misfit)
	}
	for _, e := range evidence.Sorted(events) {
		if e.Member != nil && sameSource(e, c.subject) {
			members = append(members, e.Member)
		}
	}
	return members
}

func (c *check) keepsAnswersTo(q evidence.Query) bool {
	return !q.OpenToStrangers() && !slices.Contains(c.shorter.queries, q)
}

// eventsToKeep leaves out strangers' events, except readable evidence of time: a
// later auditor may trust more than this one.
func (c *check) eventsToKeep() []*evidence.Event {
	events := slices.Clone(c.File.Signed)
	for _, q := range filter(c.queries, c.keepsAnswersTo) {
		events = append(events, c.found[q]...)
	}
	if misfit := c.shorter.misfit; misfit != nil { // no finding rested on the others
		events = append(events, cmp.Or(misfit.Batch, misfit))
	}
	for _, d := range c.timeByEvent {
		events = append(events, d.timeEvents...)
		events = append(events, d.unsettled...)
	}
	if c.subject != nil {
		readable := filter(c.findListedTimeEvents(), func(e *evidence.Event) bool {
			m := c.readTime(e, c.event)[0]
			return !m.At.IsZero() || m.BlockHeight > 0
		})
		events = append(events, readable[:min(len(readable), maxListedStrangers)]...)
	}
	return evidence.Sorted(events)
}

func stateAnswer(relay string, answer evidence.Answer, kept map[string]bool) evidence.StatedAnswer {
	stated := evidence.StatedAnswer{Relay: relay}
	for _, seen := range answer.Sightings {
		if kept[seen.Event.ID] {
			stated.EventIDs = append(stated.EventIDs, seen.Event.ID)
		}
	}
	slices.Sort(stated.EventIDs)
	if answer.Gap != nil {
		stated.Gap = strings.ToValidUTF8(answer.Gap.Error(), "")
	}
	return stated
}

// digests identifies each kind of evidence that the auditor gave.
func (c *check) digests() (digests []EvidenceDigest, err error) {
	if c.Manifest != nil {
		d, err := c.Manifest.Fingerprint()
		if err != nil {
			return nil, err
		}
		digests = append(digests, EvidenceDigest{"manifest", d})
	}
	if c.Proof != nil {
		data, err := strictjson.Canonical(c.Proof)
		if err != nil {
			return nil, err
		}
		digests = append(digests, EvidenceDigest{"proof", digest.Sum(data)})
	}
	if c.Proof != nil && c.FileSum != nil {
		digests = append(digests, EvidenceDigest{"file", *c.FileSum})
	}
	if c.Receipts != nil {
		digests = append(digests, EvidenceDigest{"receipts", folderDigest(c.steps.listed)})
	}
	if c.Content != nil {
		digests = append(digests, EvidenceDigest{"content", folderDigest(c.steps.listed)})
	}
	return digests, nil
}

// folderDigest covers what the steps took from a folder, whatever its files are called.
func folderDigest(steps []Step) digest.Digest {
	var lines []string
	for _, s := range filter(steps, func(s Step) bool { return s.State != "" }) {
		line := fmt.Sprint(s.Number, " ", s.State)
		if s.Digest != nil {
			line += " " + s.Digest.String()
		} else if stone := s.Tombstone; stone != nil {
			stated := stone.Ref + "\n" + stone.ErasedAt.UTC().Format(time.RFC3339Nano) + "\n" + stone.Reason
			line += " " + digest.Sum([]byte(stated)).String()
		}
		lines = append(lines, line+"\n")
	}
	slices.Sort(lines)
	return digest.Sum([]byte(strings.Join(lines, "")))
}
