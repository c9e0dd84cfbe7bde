package witness

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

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

// The fits.
const (
	Anchored   Fit = "anchored"   // its leaf is under the anchored root
	Unanchored Fit = "unanchored" // that was not shown
	Broken     Fit = "broken"     // it is the first step that does not fit
	Unread     Fit = "unread"     // a chain broke before it, so it was not interpreted
)

// findSteps answers from the auditor's evidence and the signed claim alone.
func (in *inquiry) findSteps(r *Report) error {
	signed := r.Findings[Signature].Status == Pass
	steps, p := in.Manifest, anchor.Passport{}
	if signed && r.Claim != nil {
		p = r.Claim.Passport
	}
	switch {
	case signed && r.Claim == nil:
		in.findWithoutPassport(r)
	case steps == nil && in.Proof == nil:
		r.set(finding(Unchecked, "no manifest was given"), Manifest, Construction, Root)
	case !signed:
		r.set(finding(Unknown, "there is no signed claim to hold the steps to"), Manifest, Construction, Root)
	case in.Proof != nil:
		steps = in.Proof.Manifest(p)
		r.findProof(in.Proof, steps)
	default:
		if r.Claim.Series != "" { // a log goes on after its head
			steps = steps.Prefix(p.LeafCount)
		}
		r.steps = steps
		r.set(findBinding(steps, p), Manifest)
		r.findRoot(steps)
		if rest := in.Manifest.Len() - steps.Len(); rest > 0 {
			note := fmt.Sprintf("; this is about the log's first %d steps of %d, and this head does not cover the last %s", steps.Len(), in.Manifest.Len(), count(rest, "step"))
			for _, q := range []Question{Manifest, Root} {
				r.set(Finding{r.Findings[q].Status, r.Findings[q].Detail + note}, q)
			}
		}
	}
	if signed && !in.trust.Allows(p.Construction) {
		r.set(finding(Fail, "your policy allows only %s, and the event names %s", in.trust.Constructions, cmp.Or(string(p.Construction), "no construction")), Construction)
	}
	r.manifest, r.proof = in.Manifest, in.Proof
	rootReached := r.Findings[Root].Status == Pass
	in.findHeads(r)
	in.findContent(r, steps, p, rootReached)
	return in.citeEvidence(r)
}

// findWithoutPassport answers for another tool's event.
func (in *inquiry) findWithoutPassport(r *Report) {
	const none = "the event has no passport: it names no construction"
	if in.Manifest == nil && in.Proof == nil {
		r.set(finding(Unchecked, none), Manifest, Construction, Root)
		return
	}
	r.set(finding(Unknown, none), Manifest, Construction, Root)
	if in.Manifest == nil {
		return
	}
	for _, name := range anchor.BuiltIns() {
		p, _ := anchor.BuiltIn(name)
		if root, err := in.Manifest.Root(p); err == nil && strings.Contains(strings.ToLower(r.Event.Content+fmt.Sprint(r.Event.Tags)), root.String()) {
			r.set(finding(Unknown, "%s; its text holds %s, which the steps give under %s, but it does not say that it was built so", none, root, name), Root)
		}
	}
}

const lengthNotBound = "the passport has no leaf_count or manifest_digest, so the list's length is not bound"

func findBinding(m *manifest.Manifest, p anchor.Passport) Finding {
	switch err := m.CheckBinding(p); {
	case err != nil:
		return finding(Fail, "%v", err)
	case p.ManifestDigest != nil:
		return finding(Pass, "the steps have the signed digest")
	case p.LeafCount != 0:
		return finding(Pass, "the count of steps is the signed %d; no digest binds what the leaves leave out", p.LeafCount)
	}
	if tail := m.RepeatedTail(p); tail > 0 {
		return finding(Fail, "the list ends in %s, and gives the same root without; %s", count(tail, "repeated step"), lengthNotBound)
	}
	return finding(Unchecked, lengthNotBound)
}

func (r *Report) findRoot(m *manifest.Manifest) {
	p := r.Claim.Passport
	computed, err := m.Root(p)
	if errors.Is(err, manifest.ErrNotRecomputable) {
		r.set(finding(Unknown, "%v", err), Construction, Root)
		return
	}
	fault := cmp.Or(err, m.CheckConstruction(p))
	// A workflow that was migrated still names the construction that it had.
	if r.Claim.Supersedes != nil && errors.Is(fault, manifest.ErrOtherVersion) {
		fault = nil
	}
	step, _ := errors.AsType[*manifest.StepError](fault)
	if step != nil {
		r.FirstBroken = step.Step
	}
	switch {
	case step != nil && step.Broken:
		r.set(finding(Fail, "the chain breaks at %v; nothing after it was read", step), Root)
	case err != nil:
		r.set(finding(Fail, "the steps give no root under the signed passport; %s", m.Diagnose(p, r.Claim.Root)), Root)
	case computed != r.Claim.Root && p.OddNode == anchor.Chain:
		r.set(finding(Fail, "the chain agrees with itself, but its head is %s, not the anchored one; %s", computed, m.Diagnose(p, r.Claim.Root)), Root)
	case computed != r.Claim.Root:
		r.set(finding(Fail, "under the signed passport, the steps give %s, not the anchored root; %s", computed, m.Diagnose(p, r.Claim.Root)), Root)
	case p.LeafCount == 0 && p.ManifestDigest == nil && m.MayHoldInnerNodes(p):
		r.set(finding(Pass, "these leaves give the anchored root; with no signed count they could also be inner nodes of a larger tree"), Root)
	case m.ShowsLeafRule(p):
		r.set(finding(Pass, "under the signed passport, the steps give the anchored root"), Root)
	default:
		r.set(finding(Pass, "these finished leaves give the anchored root; leaf_rule %q was not applied", p.LeafRule), Root)
	}
	f := findConstruction(m, p, fault)
	if key, _ := m.ExportKey(p); key != "" {
		f.Detail += fmt.Sprintf("; the export's own signature holds under the key that it carries, %s", key)
	}
	r.set(f, Construction)
}

func findConstruction(m *manifest.Manifest, p anchor.Passport, fault error) Finding {
	switch {
	case fault != nil:
		return finding(Fail, "%v", fault)
	case !m.ShowsLeafRule(p):
		return finding(Unknown, "finished leaves cannot show that leaf_rule %q made them", p.LeafRule)
	case p.Construction.IsOwn():
		return finding(Unknown, "the steps follow the passport's rules, but only its producer knows what else %q demands", p.Construction)
	case p.OddNode == anchor.Chain:
		return finding(Pass, "each step follows from the one before it")
	default:
		return finding(Pass, "the steps follow the passport's rules, with leaf_rule %q", p.LeafRule)
	}
}
