package judge

import (
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Package witness exports the types of this file, so each exported field is for
// ever, and so is any exported method of a type other than Report.

// A Report is what one check showed. Its JSON form is specified in
// docs/witness.md.
type Report struct {
	// Event is nil if no one event was settled on. AnchorID and Claim are also
	// nil if it is not a well-formed anchor.
	AnchorID *anchor.ID    `json:"anchor_id"`
	Claim    *anchor.Claim `json:"claim"`
	Event    *nostr.Event  `json:"event"`
	// Batch is set if Event is a batch, and Claim one of its members.
	Batch *record.Membership `json:"batch,omitzero"`
	// Choice says why this anchor was checked, if others of its line fit the target too.
	Choice string `json:"choice,omitzero"`
	// Candidates are what fits the target when several claims do, or when no
	// signer was named. Relays cap their answers, so there may be more.
	Candidates []Candidate `json:"candidates,omitempty"`

	Quorum int           `json:"quorum"`
	Relays []RelayReport `json:"relays"`
	// Gaps are the relays and files that could not be searched to the end.
	Gaps []Gap `json:"gaps,omitempty"`
	// Findings has an answer for each question, and Required are those that must pass.
	Findings map[Question]Finding `json:"findings"`
	Required []Question           `json:"required"`
	// NotEstablished lists what a reader must not conclude. Each starts with "that".
	NotEstablished []string `json:"not_established"`
	// CheckedAt is when the findings were made, by our clock.
	CheckedAt time.Time `json:"checked_at"`

	// Timeline has each statement about when the event existed, earliest first.
	// ExistedBy is the earliest bound that trusted evidence gives, if any does.
	Timeline  []Moment  `json:"timeline,omitempty"`
	ExistedBy time.Time `json:"existed_by,omitzero"`
	// Related are the event's lineage, rivals and deletion requests.
	Related []Relative `json:"related,omitempty"`
	// Heads are those of a series that was the target, or of a bundle, shortest first.
	Heads []Head `json:"heads,omitempty"`
	// Covered says which of the steps give the anchored root, if any do.
	Covered *StepRange `json:"covered_steps,omitzero"`
	// Files says how a folder differs from its anchored list, if both were given.
	Files *FileChanges `json:"files,omitzero"`
	// Steps are listed for a chain, and where receipts or content were given.
	Steps []Step `json:"steps,omitempty"`
	// FirstBroken is the number of the first step that does not fit, if one can be named.
	FirstBroken uint64           `json:"first_broken_step,omitzero"`
	Evidence    []EvidenceDigest `json:"evidence,omitempty"`
	// Statements are those of a bundle that was the target.
	Statements *Statements `json:"bundle_statements,omitzero"`

	basis Basis
}

// Basis returns what the findings rested on.
func (r *Report) Basis() Basis { return r.basis }

// A Candidate is a well-signed event that the auditor may have meant. AnchorID
// and Claim are nil if it is not a well-formed anchor.
type Candidate struct {
	AnchorID *anchor.ID    `json:"anchor_id"`
	Claim    *anchor.Claim `json:"claim"`
	Event    *nostr.Event  `json:"event"`
	// Batch is set if Event is a batch, and Claim one of its members.
	Batch *record.Membership `json:"batch,omitzero"`
}

// CandidateOf returns an event as reports and listings show it.
func CandidateOf(e *evidence.Event) Candidate {
	c := Candidate{AnchorID: e.AnchorID, Claim: e.Claim, Event: e.Event}
	if e.Member != nil {
		c.Batch = new(e.Member.Place())
	}
	return c
}

// A Member is a claim that has no event of its own, and its place in a batch.
type Member struct {
	Claim anchor.Claim      `json:"claim"`
	Batch record.Membership `json:"batch"`
}

// A RelayReport is what one relay showed.
type RelayReport struct {
	URL      string       `json:"url"`
	Operator string       `json:"operator,omitzero"`
	Status   relay.Status `json:"status"`
	// EventID is what it served, and SeenAt is when we saw that, by our clock.
	EventID string    `json:"event_id,omitzero"`
	SeenAt  time.Time `json:"seen_at,omitzero"`
	// Detail explains "invalid" and "unknown". It may quote the relay.
	Detail string `json:"detail,omitzero"`
}

// A Gap is a reason why a search may have missed an event.
type Gap struct {
	// In is a relay's URL, "archive", "bundle" or "claims".
	In     string `json:"in"`
	Detail string `json:"detail"`
}

// A Relative is an event that bears on the history of the one that was checked.
type Relative struct {
	Relation Relation `json:"relation"`
	// Event is nil for a predecessor that is named but was not found.
	Candidate
	// Unsettled is set if it was not shown that the operator signed it.
	Unsettled bool `json:"unsettled,omitzero"`
}

// A Relation is how a [Relative] bears on an anchor.
type Relation string

// The relations. Package witness says what each means.
const (
	Predecessor Relation = "predecessor"
	Successor   Relation = "successor"
	Rival       Relation = "rival"
	Deletion    Relation = "deletion"
	OtherSource Relation = "other_source"
)

// A Head is one anchor of a series.
type Head struct {
	LeafCount uint64        `json:"leaf_count"`
	Root      digest.Digest `json:"root"`
	AnchorID  anchor.ID     `json:"anchor_id"`
	EventID   string        `json:"event_id"`
	// ServedBy is how many relays served it.
	ServedBy int `json:"served_by"`
	// Fit says whether the log's first LeafCount steps give Root.
	Fit Finding `json:"fit"`
	// Witnessed, Time and ExistedBy are as in a report, for this head alone.
	Witnessed Finding   `json:"witnessed"`
	Time      Finding   `json:"time,omitzero"`
	ExistedBy time.Time `json:"existed_by,omitzero"`
}

// A StepRange is the steps from First to Last, counted from 1, of a list of Of. For
// a proof's one step, each is zero where nothing signed fixes it.
type StepRange struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	Of    uint64 `json:"of"`
}

// FileChanges are the paths in which a folder differs from its anchored list, sorted.
type FileChanges struct {
	Changed []string `json:"changed"`
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
}

// A Step is what a check showed about one step of a manifest.
type Step struct {
	// Number is its place in the list, from 1. It is zero for a receipt that was
	// checked without a manifest.
	Number uint64 `json:"step,omitzero"`
	Fit    Fit    `json:"fit"`
	content.Item
}

// A Fit says how a step stands to the anchor.
type Fit string

// The fits. Package witness says what each means.
const (
	Anchored   Fit = "anchored"
	Unanchored Fit = "unanchored"
	Broken     Fit = "broken"
	Unread     Fit = "unread"
)

// A Moment is one statement about when an anchor existed.
type Moment struct {
	// At is zero for evidence that cannot be read.
	At     time.Time  `json:"at,omitzero"`
	Source TimeSource `json:"source"`
	// Who is a key, an authority's name, or empty for the operator and for us.
	Who   string `json:"who,omitzero"`
	Relay string `json:"relay,omitzero"`
	Says  string `json:"says"`
	// Trusted is set for independent evidence that the auditor chose to trust.
	// For other such evidence, Refused says why it is not.
	Trusted bool   `json:"trusted"`
	Refused string `json:"refused,omitzero"`
	// Unsettled is set if it was refused only because what it rests on could not be read.
	Unsettled bool `json:"unsettled,omitzero"`
	// EventID is the observation, or the event that carries the token or the proof.
	EventID string `json:"event_id,omitzero"`

	// BlockHeight is the Bitcoin block that a proof names. If the proof counts, the other
	// two are from that block's header, and At is BlockTime plus the margin.
	BlockHeight uint32    `json:"block_height,omitzero"`
	BlockHash   string    `json:"block_hash,omitzero"`
	BlockTime   time.Time `json:"block_time,omitzero"`
}

// A TimeSource is who makes a statement about time.
type TimeSource string

// The sources. Only the last three are independent of the signer and can be shown to others.
const (
	SaidBySigner    TimeSource = "signer"
	SaidByOperator  TimeSource = "operator"
	SaidByExporter  TimeSource = "exporter"
	SeenByUs        TimeSource = "us"
	SaidByWatcher   TimeSource = "watcher"
	SaidByAuthority TimeSource = "authority"
	SaidByBitcoin   TimeSource = "bitcoin"
)

// An Acknowledgement is the operator's record that a relay said OK.
type Acknowledgement struct {
	URL string    `json:"url"`
	At  time.Time `json:"acked_at"`
}

// An EvidenceDigest identifies a piece of the auditor's evidence.
type EvidenceDigest struct {
	// Ref is "manifest", "proof", "file", "receipts" or "content".
	Ref    string        `json:"ref"`
	Digest digest.Digest `json:"digest"`
}

// Statements are what a bundle's author says that they saw. They pass nothing.
type Statements struct {
	At       time.Time            `json:"exported_at"`
	Relays   []RelayReport        `json:"relays"`
	Evidence []EvidenceDigest     `json:"evidence"`
	Findings map[Question]Finding `json:"findings"`
	// Acknowledgements are passed on from the operator's record.
	Acknowledgements []Acknowledgement `json:"acknowledgements,omitempty"`
}
