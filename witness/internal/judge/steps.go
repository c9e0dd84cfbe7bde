package judge

import (
	"cmp"
	"errors"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// A comparison is what came of comparing the auditor's steps, or their proof, with the
// signed claim. No answer from a relay has any part in it.
type comparison struct {
	// list is the steps that the claim speaks of, or a proof's one step. It is nil
	// if there is no signed claim, or there are no steps that speak of it.
	list     *manifest.Manifest
	passport anchor.Passport
	// uncovered counts the steps of a log that come after the claim's head.
	uncovered uint64

	// computed is the root that they give, unless rootErr says why there is none.
	computed digest.Digest
	rootErr  error
	// covered is set if that is the anchored root.
	covered *StepRange
	// bindingErr is a breach of the signed count or digest, and constructionErr of
	// the construction's other demands.
	bindingErr, constructionErr error
	firstBroken                 uint64

	// listed has what is known of each step's content.
	listed []Step
}

// signed reports whether there is a soundly signed event.
func (c *check) signed() bool { return c.subject != nil && c.signatureFault == nil }

func (c *check) compareSteps() {
	switch {
	case !c.signed() || c.subject.Claim == nil || c.isBeyondBundle(c.subject):
	case c.Proof != nil:
		c.steps = compareProof(c.Proof, c.subject.Claim)
	case c.Manifest != nil:
		c.steps = compareManifest(c.Manifest, c.subject.Claim)
	}
	c.compareHeads()
	c.compareShorterHeads()
	c.steps.listed = c.listSteps()
}

// givesRoot reports whether the auditor's steps or proof give a claim's root.
func (c *check) givesRoot(claim *anchor.Claim) bool {
	if c.Proof != nil {
		return compareProof(c.Proof, claim).covered != nil
	}
	root, err := coveredBy(claim, c.Manifest).Root(claim.Passport)
	return err == nil && root == claim.Root
}

// coveredBy returns the steps that a claim speaks of. A log goes on after its head.
func coveredBy(claim *anchor.Claim, m *manifest.Manifest) *manifest.Manifest {
	if claim.Series == "" {
		return m
	}
	return m.Prefix(claim.Passport.LeafCount)
}

func compareManifest(whole *manifest.Manifest, claim *anchor.Claim) comparison {
	m, p := coveredBy(claim, whole), claim.Passport
	h := comparison{list: m, passport: p, uncovered: whole.Len() - m.Len(), bindingErr: m.CheckBinding(p)}
	root, err := m.Root(p)
	h.computed, h.rootErr = root, err
	if err == nil && root == claim.Root {
		h.covered = &StepRange{First: 1, Last: m.Len(), Of: whole.Len()}
	}
	if errors.Is(err, manifest.ErrNotRecomputable) {
		return h
	}
	h.constructionErr = cmp.Or(err, m.CheckConstruction(p))
	// A workflow that was migrated still names the construction that it had.
	if claim.Supersedes != nil && errors.Is(h.constructionErr, manifest.ErrOtherVersion) {
		h.constructionErr = nil
	}
	if step, ok := errors.AsType[*manifest.StepError](h.constructionErr); ok {
		h.firstBroken = step.Step
	}
	return h
}

func compareProof(proof *manifest.Proof, claim *anchor.Claim) comparison {
	p := claim.Passport
	h := comparison{list: proof.Manifest(p), passport: p}
	root, err := proof.Reach(p)
	h.computed, h.rootErr = root, err
	if err == nil && root == claim.Root {
		h.covered = &StepRange{Of: p.LeafCount}
		if p.LeafCount != 0 && !sorts(p) { // otherwise its place is only the prover's word
			h.covered.First, h.covered.Last = proof.Index+1, proof.Index+1
		}
	}
	_, unfit := h.list.Tree(p)
	h.constructionErr = cmp.Or(proof.CheckConstruction(p), unfit)
	return h
}

// noSteps is the answer to a question about the steps, when none were held to a claim.
func (c *check) noSteps() Finding {
	given := c.Manifest != nil || c.Proof != nil
	const noPassport = "The event has no passport: it names no construction."
	switch foreign := c.signed() && c.subject.Claim == nil; {
	case foreign && given:
		return finding(Unknown, noPassport)
	case foreign:
		return finding(Unchecked, noPassport)
	case c.signed() && c.isBeyondBundle(c.subject):
		return finding(Unknown, "The bundle's steps do not reach the longest head. Give the log as it is today.")
	case given:
		return finding(Unknown, "There is no signed claim to hold the steps to.")
	default:
		return finding(Unchecked, "No manifest was given.")
	}
}

// lengthIsBound reports whether the whole list was held to a signed count or digest.
func (c *check) lengthIsBound() bool {
	h := c.steps
	return c.Proof == nil && h.list != nil && h.bindingErr == nil && (h.passport.LeafCount != 0 || h.passport.ManifestDigest != nil)
}

// isPartial reports whether steps are left that were not held to the claim.
func (c *check) isPartial() bool {
	return c.steps.uncovered > 0 || c.Proof != nil && c.steps.passport.LeafCount != 1
}

// mayBeInnerNodes reports whether what was given as leaves could be the inner
// nodes of a larger tree. Only a tree of known size rules that out.
func (c *check) mayBeInnerNodes() bool {
	if c.Proof != nil {
		return errors.Is(c.steps.rootErr, manifest.ErrMayBeInner)
	}
	return !c.lengthIsBound() && c.steps.list.MayHoldInnerNodes(c.steps.passport)
}

// mayBePadding reports whether a proof's leaf could be the zeros that fill up the tree.
func (c *check) mayBePadding() bool { return errors.Is(c.steps.rootErr, manifest.ErrMayBePadding) }
