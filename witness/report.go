package witness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Report is what one check showed. Start with its Findings, which has an answer
// for each of [Questions], and with [Report.Meets]. Its fields are those of
// [judge.Report], and its JSON form is specified in docs/witness.md.
type Report judge.Report

func (r *Report) basis() judge.Basis { return (*judge.Report)(r).Basis() }

// Checked returns the steps or the proof that were held to the claim, if any.
func (r *Report) Checked() (*manifest.Manifest, *manifest.Proof) {
	return r.basis().Steps, r.basis().Proof
}

// IsOfOneFile reports whether the findings speak of one file, and not of a list of steps.
func (r *Report) IsOfOneFile() bool { return r.basis().IsOfOneFile }

// Meets holds the report to a bar. It returns Fail if any finding failed, Pass if
// each required one passed, and otherwise Unknown. With no argument, the required
// ones are those of [Query.Required], [History] if a rival was found, and
// [Consistency] for a series whose heads carry proofs.
func (r *Report) Meets(required ...Question) Status {
	if len(required) == 0 {
		required = r.Required
	}
	if len(required) == 0 { // as in a report that was read from an earlier release's JSON
		required = Query{}.Required()
	}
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

// A Question is the name of a finding.
type Question = judge.Question

// The questions.
const (
	Signature    = judge.Signature    // is the event well formed, with the right id, signature and tags?
	Signer       = judge.Signer       // did a key that the auditor trusts sign what they asked about?
	Witnessed    = judge.Witnessed    // did enough relays serve this very event?
	Time         = judge.Time         // does anyone but the signer bound when it existed?
	History      = judge.History      // do these relays show no rival and no deletion request?
	Receipts     = judge.Receipts     // do each step's bytes match a commitment that the anchor holds?
	Manifest     = judge.Manifest     // do the receipts match the manifest, and it the passport's count and digest?
	Construction = judge.Construction // do the steps follow the construction that the passport names?
	Root         = judge.Root         // does our own computation reach the anchored root?
	Consistency  = judge.Consistency  // are all heads of the series prefixes of one log?
	Effect       = judge.Effect       // did the action happen in the world?
)

// Questions lists the questions in the order in which they are reported.
func Questions() []Question { return judge.Questions() }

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

// A Finding is the answer to one question: a Status, and a Detail for people to read.
type Finding = judge.Finding

// A Status is the short form of an answer.
type Status = judge.Status

// The statuses.
const (
	Pass      = judge.Pass
	Fail      = judge.Fail
	Unchecked = judge.Unchecked // no evidence was given
	Unknown   = judge.Unknown   // it was tried and could not be settled
)

// The parts of a report.
type (
	// A Candidate is a well-signed event that the auditor may have meant.
	Candidate = judge.Candidate
	// A Member is a claim that has no event of its own, and its place in a batch.
	Member = judge.Member
	// A RelayReport is what one relay showed.
	RelayReport = judge.RelayReport
	// A Gap is a reason why a search may have missed an event.
	Gap = judge.Gap
	// A Relative is an event that bears on the history of the one that was checked.
	Relative = judge.Relative
	// A Head is one anchor of a series.
	Head = judge.Head
	// A StepRange says which steps an anchor covers.
	StepRange = judge.StepRange
	// FileChanges are the paths in which a folder differs from its anchored list.
	FileChanges = judge.FileChanges
	// A Step is what a check showed about one step of a manifest.
	Step = judge.Step
	// A Moment is one statement about when an anchor existed.
	Moment = judge.Moment
	// An Acknowledgement is the operator's record that a relay said OK.
	Acknowledgement = judge.Acknowledgement
	// An EvidenceDigest identifies a piece of the auditor's evidence.
	EvidenceDigest = judge.EvidenceDigest
	// Statements are what a bundle's author says that they saw. They pass nothing.
	Statements = judge.Statements
)

// A Relation is how a [Relative] bears on an anchor.
type Relation = judge.Relation

// The relations.
const (
	Predecessor = judge.Predecessor // the anchor supersedes it, directly or through others
	Successor   = judge.Successor   // it supersedes the anchor, likewise
	Rival       = judge.Rival       // it gives the same thing another root or list
	Deletion    = judge.Deletion    // the signer asked relays to delete the anchor
	OtherSource = judge.OtherSource // it has the same scope or head under another source, and is no rival
)

// A Fit says how a step stands to the anchor.
type Fit = judge.Fit

// The fits.
const (
	Anchored   = judge.Anchored   // its leaf is under the anchored root
	Unanchored = judge.Unanchored // that was not shown
	Broken     = judge.Broken     // it is the first step that does not fit
	Unread     = judge.Unread     // a chain broke before it, so it was not interpreted
)

// A TimeSource is who makes a statement about time.
type TimeSource = judge.TimeSource

// The sources. Only the last two are independent of the signer and can be shown to others.
const (
	SaidBySigner    = judge.SaidBySigner
	SaidByOperator  = judge.SaidByOperator
	SaidByExporter  = judge.SaidByExporter
	SeenByUs        = judge.SeenByUs
	SaidByWatcher   = judge.SaidByWatcher
	SaidByAuthority = judge.SaidByAuthority
	SaidByBitcoin   = judge.SaidByBitcoin
)
