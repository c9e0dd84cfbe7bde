package witness

import (
	"errors"
	"fmt"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

func finding(status Status, format string, args ...any) Finding {
	return Finding{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func newReport(quorum int) *Report {
	return &Report{Quorum: quorum, Findings: map[Question]Finding{
		Time:     finding(Unchecked, "created_at is the signer's claim; relays show only what they hold now"),
		History:  finding(Unchecked, "the relays were not searched for rivals or deletion requests"),
		Receipts: finding(Unchecked, "no receipts were given"),
		Effect:   finding(Unchecked, "no anchor can show what happened in the world"),
	}}
}

func (r *Report) set(f Finding, questions ...Question) {
	for _, q := range questions {
		r.Findings[q] = f
	}
}

var noSigner = finding(Unchecked, "no signer was named, and anyone can publish any root")

// findNothing answers for a search that brought no event.
func (r *Report) findNothing(q Query) {
	r.set(finding(Unknown, "there is no event to examine"), Signature, Signer)
	f := r.witnessed()
	if len(q.Signers) == 0 {
		r.set(noSigner, Signer)
		// Without a signer, nothing was looked for that could be missing.
		f.Status, f.Detail = Unknown, "no matching event was found: "+f.Detail
	} else {
		f.Detail = "no matching event by a named signer was found: " + f.Detail
	}
	r.set(f, Witnessed)
}

// findCandidates declines to choose: that would be a guess at the auditor's meaning.
func (r *Report) findCandidates(q Query, matches []match) {
	for _, m := range matches {
		r.Candidates = append(r.Candidates, Candidate{AnchorID: m.id, Claim: m.claim, Event: m.event})
	}
	r.set(finding(Unknown, "no one event was settled on; see the candidates"), Signature, Signer, Witnessed)
	if len(q.Signers) == 0 {
		r.set(noSigner, Signer)
	}
}

func (r *Report) findEvent(q Query, m match) {
	r.Event, r.Claim, r.AnchorID = m.event, m.claim, m.id
	if err := m.fault(); err != nil {
		r.set(finding(Fail, "%v", err), Signature)
	} else {
		r.set(finding(Pass, "the id, signature, content and tags agree"), Signature)
	}
	if m.forged != nil {
		r.set(finding(Unknown, "without a good id and signature, the event is nobody's"), Signer, Witnessed)
		return
	}
	switch {
	case len(q.Signers) == 0:
		r.set(noSigner, Signer)
	case q.trusts(m.event):
		r.set(finding(Pass, "signed by a key that you named"), Signer)
	default:
		r.set(finding(Fail, "signed by %s, which you did not name", m.event.PubKey), Signer)
	}
	r.set(r.witnessed(), Witnessed)
}

func (r *Report) witnessed() Finding {
	if len(r.Relays) == 0 {
		return finding(Unchecked, "no relay was named")
	}
	count := map[relay.Status]int{}
	for _, answer := range r.Relays {
		count[answer.Status]++
	}
	served, silent := count[relay.Served], count[relay.Unknown]
	f := finding(Fail, "served by %d of %d relays; the quorum is %d", served, len(r.Relays), r.Quorum)
	if served >= r.Quorum {
		f.Status = Pass
	} else if served+silent >= r.Quorum {
		f.Status, f.Detail = Unknown, fmt.Sprintf("%s, and %d gave no answer", f.Detail, silent)
	}
	return f
}

// findSteps answers from the auditor's manifest and the signed claim alone.
func (r *Report) findSteps(m *manifest.Manifest) {
	switch {
	case m == nil:
		r.set(finding(Unchecked, "no manifest was given"), Manifest, Construction, Root)
	case r.Findings[Signature].Status != Pass:
		r.set(finding(Unknown, "there is no signed claim to hold the manifest to"), Manifest, Construction, Root)
	default:
		r.set(findBinding(m, r.Claim.Passport), Manifest)
		r.Findings[Construction], r.Findings[Root] = findRoot(m, r.Claim)
	}
}

func findBinding(m *manifest.Manifest, p anchor.Passport) Finding {
	switch err := m.CheckBinding(p); {
	case err != nil:
		return finding(Fail, "%v", err)
	case p.ManifestDigest != nil:
		return finding(Pass, "the steps have the signed digest")
	case p.LeafCount != 0:
		return finding(Pass, "the count of steps is the signed %d; no digest binds what the leaves leave out", p.LeafCount)
	default:
		return finding(Unchecked, "the passport has no leaf_count or manifest_digest, so the list's length is not bound")
	}
}

func findRoot(m *manifest.Manifest, claim *anchor.Claim) (construction, root Finding) {
	p := claim.Passport
	computed, err := m.Root(p)
	ruleShown := m.ShowsLeafRule(p)
	switch {
	case errors.Is(err, manifest.ErrNotRecomputable):
		return finding(Unknown, "%v", err), finding(Unknown, "%v", err)
	case err != nil:
		return finding(Fail, "%v", err), finding(Fail, "the steps give no root under the signed passport")
	case computed != claim.Root:
		root = finding(Fail, "under the signed passport, the steps give %s, not the anchored root", computed)
	case ruleShown:
		root = finding(Pass, "under the signed passport, the steps give the anchored root")
	default:
		root = finding(Pass, "these finished leaves give the anchored root; leaf_rule %q was not applied", p.LeafRule)
	}
	switch err := m.CheckConstruction(p); {
	case err != nil:
		return finding(Fail, "%v", err), root
	case !ruleShown:
		return finding(Unknown, "the manifest gives finished leaves, which cannot show that leaf_rule %q made them", p.LeafRule), root
	case p.Construction.IsOwn():
		return finding(Unknown, "the steps follow the passport's rules, but only its producer knows what else %q demands", p.Construction), root
	default:
		return finding(Pass, "the steps follow the passport's rules, with leaf_rule %q", p.LeafRule), root
	}
}
