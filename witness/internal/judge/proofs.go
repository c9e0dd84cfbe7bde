package judge

import (
	"cmp"
	"errors"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// A prefix says that a head's log had some root at some size. The head itself says so
// for its own size, and a good consistency proof shows it for a smaller one.
type prefix struct {
	head *head
	// event is the signing of the head that says it.
	event *evidence.Event
	size  uint64
	root  digest.Digest
	// fromTiles is the proof, if it is no tag. stated is set if only a bundle had that.
	fromTiles *evidence.Proof
	stated    bool
}

// A badProof is a tag that is malformed, or does not lead to its head.
type badProof struct {
	event *evidence.Event
	err   error
}

// seriesProofs is all that is known of how some heads fit together.
type seriesProofs struct {
	heads    []*head
	prefixes []prefix
	bad      []badProof
	// tagged is set if a head has a tag, and trustedTag if its event is trusted too.
	tagged, trustedTag bool
	// fitsLog has each head that was compared with the auditor's log, and whether its root fits.
	fitsLog map[*head]bool
}

// headsOrSubject returns the heads, or if they were not looked for, the subject as the only one.
func (c *check) headsOrSubject() []*head {
	if len(c.heads) > 0 {
		return c.heads
	}
	if c.subject == nil || c.subject.Claim == nil || c.subject.Claim.Series == "" || !c.counts(c.subject) {
		return nil
	}
	return []*head{{Event: c.subject, copies: c.copies}}
}

// ownEvents returns the signings of a head whose tags are about it. A batch's are not.
func (c *check) ownEvents(h *head) []*evidence.Event {
	isOwn := func(e *evidence.Event) bool { return e.Member == nil && *e.AnchorID == *h.AnchorID && c.isHead(e) }
	return evidence.Sorted(filter(append([]*evidence.Event{h.Event}, h.copies...), isOwn))
}

// findStandingOfHeads looks up what it takes to trust each signing of a head.
func (c *check) findStandingOfHeads() {
	for _, h := range c.headsOrSubject() {
		for _, e := range c.ownEvents(h) {
			c.standing(e)
		}
	}
}

// readProofs verifies every proof about the heads.
func (c *check) readProofs() {
	if !c.signed() {
		return
	}
	s := &c.proofs
	s.heads = c.headsOrSubject()
	byID := map[anchor.ID]*head{}
	for _, h := range s.heads {
		s.prefixes = append(s.prefixes, prefix{head: h, event: h.Event, size: h.Claim.Passport.LeafCount, root: h.Claim.Root})
		if h.Claim.Passport.HasRFC6962Tree() {
			byID[*h.AnchorID] = h
			c.readTags(h)
		}
	}
	if c.Tiles != nil {
		for _, proof := range c.Tiles.Proofs {
			s.takeFromTiles(byID[proof.Head], proof, false)
		}
	}
	if proof := c.File.Asked.TileProof; proof != nil {
		s.takeFromTiles(byID[proof.Head], *proof, true)
	}
	s.fitsLog = c.rootsThatFit()
}

func (c *check) readTags(h *head) {
	s := &c.proofs
	for _, e := range c.ownEvents(h) {
		proofs, fault := anchor.ReadConsistency(e.Event)
		if len(proofs) == 0 && fault == nil {
			continue
		}
		s.tagged = true
		s.trustedTag = s.trustedTag || c.trusted(e)
		for _, proof := range proofs {
			err := proof.Verify(h.Claim.Passport.LeafCount, h.Claim.Root)
			if err == nil {
				s.prefixes = append(s.prefixes, prefix{head: h, event: e, size: proof.LeafCount, root: proof.Root})
			}
			fault = cmp.Or(fault, err)
		}
		if fault != nil {
			s.bad = append(s.bad, badProof{e, fault})
		}
	}
}

// takeFromTiles drops a proof that does not hold. Nobody signed it, so it shows nothing.
func (s *seriesProofs) takeFromTiles(h *head, proof evidence.Proof, stated bool) {
	if h == nil || proof.From.Verify(h.Claim.Passport.LeafCount, h.Claim.Root) != nil {
		return
	}
	s.prefixes = append(s.prefixes, prefix{
		head: h, event: h.Event, size: proof.From.LeafCount, root: proof.From.Root, fromTiles: &proof, stated: stated,
	})
}

// rootsThatFit looks at roots alone. A head may fail its manifest_digest, and still be the log's tree.
func (c *check) rootsThatFit() map[*head]bool {
	fits := map[*head]bool{}
	if c.Manifest == nil {
		return fits
	}
	var others []*head
	var claims []anchor.Claim
	for _, h := range c.heads {
		if h.fit.Status == Pass {
			fits[h] = true
			continue
		}
		claim := *h.Claim
		claim.Passport.ManifestDigest = nil
		claims = append(claims, claim)
		others = append(others, h)
	}
	for i, err := range c.Manifest.CheckHeads(claims) {
		if !errors.Is(err, manifest.ErrNotRecomputable) {
			fits[others[i]] = err == nil
		}
	}
	return fits
}

// hasProofFromTiles is true offline too, if a bundle kept one.
func (s *seriesProofs) hasProofFromTiles() bool {
	return slices.ContainsFunc(s.prefixes, func(p prefix) bool { return p.fromTiles != nil })
}
