package witness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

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
	// Candidates are what fits the target when several claims do, or when no
	// signer was named. Relays cap their answers, so there may be more.
	Candidates []Candidate `json:"candidates,omitempty"`

	Quorum int           `json:"quorum"`
	Relays []RelayReport `json:"relays"`
	// Findings has an answer for each of [Questions].
	Findings map[Question]Finding `json:"findings"`
	// CheckedAt is when the findings were made, by our clock.
	CheckedAt time.Time `json:"checked_at"`

	// Timeline has each statement about when the event existed, earliest first.
	// ExistedBy is the earliest bound that trusted evidence gives, if any does.
	Timeline  []Moment  `json:"timeline,omitempty"`
	ExistedBy time.Time `json:"existed_by,omitzero"`
	// Related are the event's lineage, rivals and deletion requests.
	Related []Relative `json:"related,omitempty"`
	// Heads are those of a series that was the target, shortest first.
	Heads []Head `json:"heads,omitempty"`
	// Steps are listed for a chain, and where receipts or content were given.
	Steps []Step `json:"steps,omitempty"`
	// FirstBroken is the number of the first step that does not fit, if one can be named.
	FirstBroken uint64           `json:"first_broken_step,omitzero"`
	Evidence    []EvidenceDigest `json:"evidence,omitempty"`
	// Statements are those of a bundle that was the target.
	Statements *Statements `json:"bundle_statements,omitzero"`

	// manifest and proof are the evidence, and steps the part that the claim covers.
	manifest, steps *manifest.Manifest
	proof           *manifest.Proof
}

// Checked returns the steps or the proof that were held to the claim, if any.
func (r *Report) Checked() (*manifest.Manifest, *manifest.Proof) { return r.steps, r.proof }

func newReport(quorum int) *Report {
	return &Report{Quorum: quorum, CheckedAt: time.Now().UTC(), Findings: map[Question]Finding{
		Time:   finding(Unchecked, "there is no one event to date"),
		Effect: finding(Unchecked, "no anchor can show what happened in the world"),
	}}
}

func (r *Report) set(f Finding, questions ...Question) {
	for _, q := range questions {
		r.Findings[q] = f
	}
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
	URL      string       `json:"url"`
	Operator string       `json:"operator,omitzero"`
	Status   relay.Status `json:"status"`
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
	Manifest     Question = "manifest"     // do the receipts match the manifest, and it the passport's count and digest?
	Construction Question = "construction" // do the steps follow the construction that the passport names?
	Root         Question = "root"         // does our own computation reach the anchored root?
	Effect       Question = "effect"       // did the action happen in the world?
)

// Questions lists the questions in the order in which they are reported.
func Questions() []Question {
	return []Question{Signature, Signer, Witnessed, Time, History, Receipts, Manifest, Construction, Root, Effect}
}

// ParseQuestions reads the names of findings.
func ParseQuestions(names []string) (questions []Question, err error) {
	for _, name := range names {
		q := Question(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(Questions(), q) {
			return nil, fmt.Errorf("unknown finding %s; %s", text.Quote(name), text.Suggest(name, Questions()))
		}
		questions = append(questions, q)
	}
	return questions, nil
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

func finding(status Status, format string, args ...any) Finding {
	return Finding{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// count writes "1 step" or "2 steps".
func count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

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
