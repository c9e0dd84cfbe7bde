// Package judge turns evidence into findings. It has no network, clock or
// goroutine: the same case, evidence, policy and time always give the same report.
//
// The judge also decides what is asked. It reads evidence only by calling find
// with a query, and find notes that query. [Needs] runs the look-ups and returns
// those notes, the gatherer asks them, and that repeats until nothing new is needed.
// So a function named find… may be called only for the queries that it notes.
//
// These words have one meaning here:
//
//   - A claim is a root with its passport. It may be signed in several events,
//     which are its copies.
//   - The subject is the event with the claim that is being checked.
//   - A head is a claim of a series, which is a log at one length.
//   - A line is some claims, each of which supersedes the one before it.
//   - A family is a subject, its line, and all claims that share a name with it.
//
// Read it in this order:
//
//   - search.go is how evidence is read, and trust.go says which events count.
//   - members.go lets a search find the members of batches, as it finds other anchors.
//   - subject.go settles on the one anchor that the auditor means.
//   - signature.go, signer.go and witnessed.go answer the findings of those names.
//   - time.go answers its finding from the statements that timeline.go reads.
//   - history.go answers its finding from family.go and successors.go. hidden.go
//     says when a search cannot show that something is absent.
//   - steps.go and heads.go compare the auditor's steps with what was signed.
//     receipts.go, manifest.go, construction.go and root.go answer from that.
//     files.go words that answer for a file or a folder.
//   - consistency.go answers its finding from proofs.go and forks.go.
//   - bundle.go is what a bundle's statements can do, and basis.go what it keeps.
//   - unproven.go lists what was not shown, and list.go makes a listing.
//   - lines.go, coverage.go and examiner.go serve an audit of a whole history.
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
	"github.com/nostranchor/nostr-anchor/witness/folder"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/ots"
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
	// StepsFromFile is set if those are a bundle's, so that its author chose them.
	StepsFromFile bool
	// Folder is set if Manifest is its list, and FolderList is the list that it is said to have had.
	Folder     folder.List
	FolderList *manifest.Manifest
	// FileSum is set if Manifest is that one step, or Proof is said to be of that file.
	FileSum *digest.Digest
	// Tiles is nil unless the auditor named a tiled log.
	Tiles *evidence.Tiles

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
	// signer, if set, keeps the search to the keys of that key's operator.
	signer string
}

// A File is what an event, a record or a bundle holds. The zero value is no file.
type File struct {
	// Event is the anchor. Forged says what is wrong with its id or signature.
	Event  *evidence.Event
	Forged error
	// Signed holds all of the file's events that have a good id and signature.
	Signed []*evidence.Event
	// Members are claims of batches among those. One counts only if its proof holds.
	Members []Member

	// The rest is only stated.
	PendingProof     *ots.Proof
	Acknowledgements []Acknowledgement
	Statements       *Statements
	Asked            evidence.Asked
}

// Needs returns the queries on which the findings would rest, as far as the
// evidence so far shows. Their answers may lead to more.
func Needs(asked Case, e evidence.Evidence, t *Trust, now time.Time) []evidence.Query {
	return newCheck(asked, e, t, now).queries
}

// Judge answers each question. An error means that the case is bad.
func Judge(asked Case, e evidence.Evidence, t *Trust, now time.Time) (*Report, error) {
	c := newCheck(asked, e, t, now)
	if claim := c.claim(); claim != nil && c.Source != "" && claim.Source != c.Source {
		return nil, fmt.Errorf("the target is an anchor of source %q, not %q", claim.Source, c.Source)
	}
	c.compareSteps()
	c.readProofs()
	var err error
	if c.given, err = c.digests(); err != nil {
		return nil, err
	}
	r := c.describe()
	r.Findings = c.findings()
	if c.isOfOneFile() {
		c.wordForOneFile(r.Findings)
	}
	r.NotEstablished = c.unproven(r)
	r.basis = c.basis()
	return r, nil
}

// findings needs the steps to have been compared, and the proofs to have been read.
func (c *check) findings() map[Question]Finding {
	return map[Question]Finding{
		Signature:    c.signature(),
		Signer:       c.signer(),
		Witnessed:    c.witnessed(),
		Time:         c.time(),
		History:      c.history(),
		Receipts:     c.receipts(),
		Manifest:     c.manifest(),
		Construction: c.construction(),
		Root:         c.root(),
		Consistency:  c.consistency(),
		Effect:       finding(Unchecked, "No anchor can show what happened in the world."),
	}
}

// A check is the work on one case. Each of these is set only if the one before it is:
//
//   - candidates, if anything fits the target.
//   - event, if there is one that the auditor can have meant.
//   - subject, if that event's signature covers the claim that was asked about.
//   - subject.Claim, if it is a well-formed anchor.
//   - family and heads, if its signer does not fail.
type check struct {
	Case
	*search

	candidates []*evidence.Event
	// shortlisted are the candidates before one of a line was chosen.
	shortlisted []*evidence.Event
	// targetQueries found the candidates.
	targetQueries []evidence.Query
	event         *evidence.Event
	// member is set if the event is a batch, and the check is of one claim in it.
	member *Member
	// choice says how the event was chosen among its line.
	choice string
	// subject is the event itself, or for a member of a batch, the batch's event
	// with the member's claim.
	subject *evidence.Event
	// signatureFault says why the signature fails.
	signatureFault error

	// copies are the events that have the event's claim, or the subject's.
	copies []*evidence.Event
	family *family
	heads  []*head
	// seriesQueries found the heads, if the auditor asked for all of them.
	seriesQueries []evidence.Query
	shorter       shorterHeads

	problems historyProblems
	steps    comparison
	proofs   seriesProofs
	// given identifies the auditor's evidence.
	given []EvidenceDigest
}

// newCheck looks up all that the findings rest on.
func newCheck(asked Case, e evidence.Evidence, t *Trust, now time.Time) *check {
	return newSearch(asked.File, e, t, now).newCheck(asked)
}

func (s *search) newCheck(asked Case) *check {
	c := &check{Case: asked, search: s, member: asked.Target.Member}
	if c.member != nil {
		c.takeMember(*c.member)
	}
	c.chooseEvent()
	if c.event == nil || c.File.Forged != nil {
		return c
	}
	hasHistory := c.subject != nil && c.counts(c.subject)
	if hasHistory { // this comes first, since a deleted event may be any of those below
		c.findHidingRequest(c.ownKeys())
	}
	c.findCopies()
	if hasHistory {
		c.findHeads()
		c.findStandingOfHeads()
		c.findShorterHeads()
		c.findFamily()
	}
	c.findEvidenceOfTime()
	return c
}

// claim returns the claim that the report is about, signed or not.
func (c *check) claim() *anchor.Claim {
	switch {
	case c.event == nil:
		return nil
	case c.member != nil:
		return &c.member.Claim
	default:
		return c.event.Claim
	}
}

// describe returns the report without its findings.
func (c *check) describe() *Report {
	r := &Report{
		Claim: c.claim(), Choice: c.choice, CheckedAt: c.now.UTC(), Quorum: c.trust.Quorum, Statements: c.File.Statements,
		Relays: c.relayReports(), Gaps: c.gaps(), Related: c.relatives(), Heads: c.headReports(),
		Steps: c.steps.listed, FirstBroken: c.steps.firstBroken, Covered: c.steps.covered, Evidence: c.given, Files: c.changedFiles(),
	}
	if c.event == nil {
		for _, e := range c.candidates {
			r.Candidates = append(r.Candidates, CandidateOf(e))
		}
		return r
	}
	r.Event = c.event.Event
	r.AnchorID = c.event.AnchorID
	if m := c.member; m != nil {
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
