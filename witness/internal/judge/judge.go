// Package judge turns evidence into findings. It has no network, clock or
// goroutine: the same case, evidence, policy and time always give the same report.
//
// Read it in this order:
//
//   - search.go is how the judge reads evidence, and what makes a search complete.
//   - trust.go says which events count.
//   - subject.go settles on the one anchor that the auditor means.
//   - Each finding has a file of its name, with the one function that answers it.
//   - unproven.go lists what was not shown.
//
// Three rules hold throughout.
//
//  1. A finding that rests on an absence passes only after a complete search.
//  2. Signed events count wherever they come from. All else that a file states
//     can repeat a failure or a doubt, and passes nothing.
//  3. An event whose signer fails counts for nothing. One whose signer is not
//     settled can leave a finding unknown, and never passes or fails it.
package judge

import (
	"fmt"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// A Case is what an auditor asks, and what they hold. The fields that have no
// comment are those of witness.Query.
type Case struct {
	Target  Target
	File    File
	Source  anchor.Source
	Before  time.Time
	Offline bool
	// ListUntrustedTime also looks for evidence of time that this auditor does not
	// trust. It changes no finding, and a later auditor may trust it.
	ListUntrustedTime bool

	Manifest *manifest.Manifest
	Proof    *manifest.Proof
	Receipts *content.Receipts
	Content  *content.Store
	Reveal   bool
}

// A Target names an anchor.
type Target struct {
	// Bare hex could be any of these three, so it sets them all.
	Root, AnchorID, EventID *digest.Digest
	// Scope and Series find the anchor if nothing else names it. Otherwise it must
	// have them. Series also asks about every head of that series.
	Scope, Series string
	// Member is set if the event is a batch, and the target only one claim in it.
	Member *Member
}

// A File is what an event, a record or a bundle holds. The zero value is no file.
type File struct {
	// Event is the anchor. Forged says what is wrong with its id or signature.
	Event  *evidence.Event
	Forged error
	// Signed holds all of the file's events that have a good id and signature.
	Signed []*evidence.Event

	// The rest is only stated.
	Acknowledgements []Acknowledgement
	Statements       *Statements
	Asked            evidence.Asked
}

// Needs returns the queries on which the findings would rest, as far as the
// evidence so far shows. Their answers may lead to more.
func Needs(c Case, e evidence.Evidence, t *Trust, now time.Time) []evidence.Query {
	return newCheck(c, e, t, now).queries
}

// Judge answers each question. An error means that the case is bad.
func Judge(c Case, e evidence.Evidence, t *Trust, now time.Time) (*Report, error) {
	k := newCheck(c, e, t, now)
	if claim := k.claim(); claim != nil && c.Source != "" && claim.Source != c.Source {
		return nil, fmt.Errorf("the target is an anchor of source %q, not %q", claim.Source, c.Source)
	}
	k.holdSteps()
	r := k.describe()
	r.Findings = map[Question]Finding{
		Signature:    k.signature(),
		Signer:       k.signer(),
		Witnessed:    k.witnessed(),
		Time:         k.time(),
		History:      k.history(),
		Receipts:     k.receipts(),
		Manifest:     k.manifest(),
		Construction: k.construction(),
		Root:         k.root(),
		Effect:       finding(Unchecked, "No anchor can show what happened in the world."),
	}
	r.NotEstablished = k.unproven(r)
	r.basis = k.basis()
	var err error
	r.Evidence, err = k.digests()
	return r, err
}

// A check is the work on one case.
type check struct {
	Case
	*search

	// candidates fit the target. With one that the auditor can have meant, it is
	// the event, and choice says how it was chosen among its line.
	candidates []*evidence.Event
	event      *evidence.Event
	choice     string
	// targetQueries found the candidates.
	targetQueries []evidence.Query
	// subject is the event with the claim that is being checked, which for a
	// member of a batch is the member's. It is nil if nothing signed covers that.
	subject *evidence.Event
	// unsound says why the signature fails.
	unsound error

	// copies are the signings of the event's claim, and heads are of its series.
	copies []*evidence.Event
	heads  []*head
	family *family
	// seriesQueries found the heads, if the auditor asked for all of them.
	seriesQueries []evidence.Query

	steps heldSteps
}

// newCheck looks up all that the findings rest on.
func newCheck(c Case, e evidence.Evidence, t *Trust, now time.Time) *check {
	k := &check{Case: c, search: newSearch(c.File, e, t, now)}
	k.chooseEvent()
	if k.event == nil || c.File.Forged != nil {
		return k
	}
	k.findCopies()
	if k.subject != nil && k.counts(k.subject) {
		k.findHeads()
		k.findFamily()
	}
	k.findEvidenceOfTime()
	return k
}

// claim returns the claim that the report is about, signed or not.
func (c *check) claim() *anchor.Claim {
	switch {
	case c.event == nil:
		return nil
	case c.Target.Member != nil:
		return &c.Target.Member.Claim
	default:
		return c.event.Claim
	}
}

// describe returns the report without its findings.
func (c *check) describe() *Report {
	r := &Report{
		Claim: c.claim(), Choice: c.choice, CheckedAt: c.now.UTC(), Quorum: c.trust.Quorum, Statements: c.File.Statements,
		Relays: c.relayReports(), Gaps: c.gaps(), Related: c.relatives(), Heads: c.headReports(),
		Steps: c.steps.listed, FirstBroken: c.steps.firstBroken, Covered: c.steps.covered,
	}
	if c.event == nil {
		for _, e := range c.candidates {
			r.Candidates = append(r.Candidates, candidateOf(e))
		}
		return r
	}
	r.Event = c.event.Event
	r.AnchorID = c.event.AnchorID
	if m := c.Target.Member; m != nil {
		id, _ := m.Claim.ID() // a claim that has none fails its signature
		r.AnchorID = &id
		r.Batch = &m.Batch
	}
	if c.subject != nil {
		r.Timeline = c.timeline(r.Relays)
		r.ExistedBy = c.earliestBound(c.event, c.copies).At
	}
	return r
}
