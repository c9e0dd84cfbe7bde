package witness

import (
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// A Report is what one check showed. Its JSON form is specified in
// docs/witness.md.
type Report struct {
	// Event is nil if no one event was settled on. AnchorID and Claim are also
	// nil if it is not a well-formed anchor.
	AnchorID *anchor.ID    `json:"anchor_id"`
	Claim    *anchor.Claim `json:"claim"`
	Event    *nostr.Event  `json:"event"`
	// Candidates are what fits the target when several claims do, or when no
	// signer was named. Relays cap their answers, so there may be more.
	Candidates []Candidate `json:"candidates,omitempty"`

	Quorum int           `json:"quorum"`
	Relays []RelayReport `json:"relays"`
	// Findings has an answer for each of [Questions].
	Findings map[Question]Finding `json:"findings"`
}

// A Candidate is a well-signed event that the auditor may have meant. AnchorID
// and Claim are nil if it is not a well-formed anchor.
type Candidate struct {
	AnchorID *anchor.ID    `json:"anchor_id"`
	Claim    *anchor.Claim `json:"claim"`
	Event    *nostr.Event  `json:"event"`
}

// A RelayReport is what one relay showed.
type RelayReport struct {
	URL    string       `json:"url"`
	Status relay.Status `json:"status"`
	// EventID is what it served, and SeenAt is when we saw that, by our clock.
	EventID string    `json:"event_id,omitzero"`
	SeenAt  time.Time `json:"seen_at,omitzero"`
	// Detail explains "invalid" and "unknown". It may quote the relay.
	Detail string `json:"detail,omitzero"`
}

// A Question is the name of a finding.
type Question string

// The questions.
const (
	Signature    Question = "signature"    // is the event well formed, with the right id, signature and tags?
	Signer       Question = "signer"       // is its key one that the auditor named?
	Witnessed    Question = "witnessed"    // did enough relays serve this very event?
	Time         Question = "time"         // does anyone but the signer bound when it existed?
	History      Question = "history"      // do these relays show no rival and no deletion request?
	Receipts     Question = "receipts"     // do each step's bytes match their commitment?
	Manifest     Question = "manifest"     // does the manifest match the passport's count and digest?
	Construction Question = "construction" // do the steps follow the construction that the passport names?
	Root         Question = "root"         // does our own computation reach the anchored root?
	Effect       Question = "effect"       // did the action happen in the world?
)

// Questions lists the questions in the order in which they are reported.
func Questions() []Question {
	return []Question{Signature, Signer, Witnessed, Time, History, Receipts, Manifest, Construction, Root, Effect}
}

// A Finding is the answer to one question.
type Finding struct {
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// A Status is the short form of an answer.
type Status string

// The statuses.
const (
	Pass      Status = "pass"
	Fail      Status = "fail"
	Unchecked Status = "unchecked" // no evidence was given
	Unknown   Status = "unknown"   // it was tried and could not be settled
)

// Required returns the questions that must pass unless the auditor names others.
func (q Query) Required() []Question {
	required := []Question{Signature, Signer, Witnessed}
	if q.Manifest != nil {
		required = append(required, Root)
	}
	return required
}

// Meets holds the report to the caller's own bar. It returns Fail if any
// finding failed, Pass if each required one passed, and otherwise Unknown.
func (r *Report) Meets(required ...Question) Status {
	for _, f := range r.Findings {
		if f.Status == Fail {
			return Fail
		}
	}
	if r.Event == nil || slices.ContainsFunc(required, func(q Question) bool { return r.Findings[q].Status != Pass }) {
		return Unknown
	}
	return Pass
}
