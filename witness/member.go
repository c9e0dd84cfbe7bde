package witness

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Member is a claim that has no event of its own, and its place in a batch.
type Member struct {
	Claim anchor.Claim      `json:"claim"`
	Batch record.Membership `json:"batch"`
}

const unsearchable = "relays cannot be searched for what was anchored in a batch"

// findMember puts the member in its batch's place in the report. Whatever is
// found of the batch's event then holds for it, if the proof does.
func (in *inquiry) findMember(r *Report) {
	member, batch := in.Target.member, in.subject
	if member == nil {
		return
	}
	id, err := member.Claim.ID()
	r.Claim, r.AnchorID, r.Batch = &member.Claim, &id, &member.Batch
	if err = cmp.Or(err, batch.forged, batch.malformed); err == nil {
		err = member.Batch.Verify(member.Claim, *batch.claim)
	}
	if err != nil {
		r.set(finding(Fail, "as a member of a batch: %v", err), Signature)
		// They were found of an event that does not cover this claim.
		r.set(finding(Unknown, "nothing ties the claim to the event"), Signer, Witnessed, Time)
		r.Timeline, r.ExistedBy = nil, time.Time{}
		return
	}
	r.set(finding(Pass, "the batch's id, signature, content and tags agree, and the proof puts this claim in it"), Signature)
}

// claimant returns the subject, with the member's claim if the target is one.
// Its relatives that have events of their own can still be found.
func (in *inquiry) claimant() *match {
	if in.subject == nil || in.Target.member == nil {
		return in.subject
	}
	m := *in.subject
	id, _ := in.Target.member.Claim.ID() // one that has none fails its signature
	m.claim, m.id = &in.Target.member.Claim, &id
	return &m
}

// member returns what a bundle or a decision must keep beside the event.
func (r *Report) member() *Member {
	if r.Batch == nil {
		return nil
	}
	return &Member{*r.Claim, *r.Batch}
}

// batches reports whether a claim of the signer's could be hidden in a batch.
// The daemon's own sources never are.
func (in *inquiry) batches(signer string, source anchor.Source) bool {
	return !strings.HasPrefix(string(source), "_") && in.survey.pool.batchers[signer]
}

// A batchProbe is whether one relay has any batch by one signer.
type batchProbe struct {
	once  sync.Once
	found []relay.Sighting
	err   error
}

type probeKey struct {
	link   *link
	signer string
}

// probeBatches pools a batch of each signer who has one on the relay.
func (c *checker) probeBatches(ctx context.Context, s *survey, r *surveyed, signers []string) {
	for i := 0; i < len(signers) && r.reachable(); i++ {
		stored, _ := c.probes.LoadOrStore(probeKey{r.link, signers[i]}, &batchProbe{})
		probe, _ := stored.(*batchProbe)
		probe.once.Do(func() {
			tag := anchor.SourceTag(record.BatchSource)
			page, err := r.client.Query(ctx, nostr.Filter{Kinds: []int{anchor.Kind}, Authors: signers[i : i+1], Tags: nostr.TagMap{tag[0]: tag[1:]}, Limit: 1})
			probe.found, probe.err = page.Events, cmp.Or(err, page.Invalid)
		})
		for _, seen := range probe.found {
			s.pool.noteBatcher(seen.Event.PubKey)
		}
		if probe.err != nil {
			r.note(fmt.Errorf("%w: %w", errSideSearch, probe.err))
		}
	}
}
