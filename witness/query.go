package witness

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// A Query is what an auditor asks, whom they trust, and the evidence that they hold.
type Query struct {
	Target Target
	// Source, if set, narrows the claims that fit the target.
	Source anchor.Source

	// Policy, if set, supplies whichever of Signers, Relays and Quorum is zero.
	// Its periods and operators apply to the keys and relays that it names.
	Policy *policy.Policy
	// Signers are the keys whose anchors count. With none, the report only
	// lists candidates.
	Signers []relay.PublicKey
	// Relays are asked in parallel. One that is named twice counts once.
	Relays []relay.URL
	// Quorum is how many must serve the event. Zero means a majority.
	Quorum int
	// Watchers, WatcherQuorum and TSARoots are as in a policy, and replace its own.
	Watchers      []relay.PublicKey
	WatcherQuorum int
	TSARoots      []*x509.Certificate
	// Before, if set, asks whether the anchor provably existed by then.
	Before time.Time

	// Archive, if set, is searched as a relay is, but counts as none. It must
	// yield the same events each time, as a watcher's folder does.
	Archive iter.Seq2[*nostr.Event, error]
	// Offline asks no relay. The target must then be a file, or in the archive.
	Offline bool
	// Timeout bounds the relays' part of each check. Zero means the context's
	// deadline, or without one, [DefaultTimeout].
	Timeout time.Duration

	// Manifest is the auditor's copy of the steps, and Proof stands for one of
	// them. With neither, a bundle's own is used.
	Manifest *manifest.Manifest
	Proof    *manifest.Proof
	// Receipts and Content hold what the steps refer to.
	Receipts *content.Receipts
	Content  *content.Store
	// Reveal puts payloads and principals in the report.
	Reveal bool
}

// DefaultTimeout bounds a check that is given no other limit.
const DefaultTimeout = 10 * time.Second

// Required returns the questions that must pass unless the auditor names
// others: the policy's, and those for which evidence was given.
func (q Query) Required() []Question {
	required := []Question{Signature, Signer, Witnessed}
	if q.Policy != nil && len(q.Policy.Require) > 0 {
		required, _ = ParseQuestions(q.Policy.Require) // a check refuses a bad name
	}
	if q = q.withBundle(); q.Manifest != nil || q.Proof != nil {
		required = append(required, Root)
	}
	if q.Receipts != nil || q.Content != nil {
		required = append(required, Receipts)
	}
	if !q.Before.IsZero() {
		required = append(required, Time)
	}
	return slices.DeleteFunc(Questions(), func(question Question) bool { return !slices.Contains(required, question) })
}

func (q Query) withBundle() Query {
	if b := q.Target.bundle; b != nil && q.Manifest == nil && q.Proof == nil {
		q.Manifest, q.Proof = b.Manifest, b.Proof
	}
	return q
}

// trust returns the one policy that the query's fields and its own amount to.
func (q Query) trust() (p policy.Policy, err error) {
	if q.Policy != nil {
		p = *q.Policy
	}
	if _, err := ParseQuestions(p.Require); err != nil {
		return p, fmt.Errorf("the policy's require: %w", err)
	}
	stated := p
	if len(q.Signers) > 0 {
		p.Signers = nil
	}
	for _, key := range q.Signers {
		periods := slices.DeleteFunc(slices.Clone(stated.Signers), func(s policy.Signer) bool { return s.Key != key })
		if p.Signers = append(p.Signers, periods...); len(periods) == 0 {
			p.Signers = append(p.Signers, policy.Signer{Key: key})
		}
	}
	if len(q.Relays) > 0 {
		p.Relays = nil
	}
	for _, url := range q.Relays {
		same, named := func(r policy.Relay) bool { return r.URL.String() == url.String() }, policy.Relay{URL: url}
		if i := slices.IndexFunc(stated.Relays, same); i >= 0 {
			named.Operator = stated.Relays[i].Operator
		}
		if !slices.ContainsFunc(p.Relays, same) {
			p.Relays = append(p.Relays, named)
		}
	}

	voices := policy.Voices(p.Relays)
	if p.Quorum = cmp.Or(q.Quorum, p.Quorum); p.Quorum < 0 || p.Quorum > voices && (voices > 0 || !q.Offline) {
		return p, fmt.Errorf("a quorum of %d cannot be met by %d independent relays", p.Quorum, voices)
	}
	p.Quorum = cmp.Or(p.Quorum, voices/2+1)
	return p, q.trustInTime(&p)
}

func (q Query) trustInTime(p *policy.Policy) error {
	if len(q.TSARoots) > 0 {
		p.TSARoots = q.TSARoots
	}
	if len(q.Watchers) > 0 {
		p.Watchers = slices.Compact(slices.SortedFunc(slices.Values(q.Watchers), func(a, b relay.PublicKey) int { return bytes.Compare(a[:], b[:]) }))
	}
	if p.WatcherQuorum = cmp.Or(q.WatcherQuorum, p.WatcherQuorum); p.WatcherQuorum < 0 || p.WatcherQuorum > len(p.Watchers) {
		return fmt.Errorf("%d watchers cannot agree when %d are named", p.WatcherQuorum, len(p.Watchers))
	}
	p.WatcherQuorum = max(p.WatcherQuorum, 1)
	return nil
}

// Named returns the signers and relays that the query names, itself or through its policy.
func (q Query) Named() (signers []relay.PublicKey, relays []relay.URL) {
	p, _ := q.trust() // what can be wrong is a quorum
	for _, s := range p.Signers {
		signers = append(signers, s.Key)
	}
	for _, r := range p.Relays {
		relays = append(relays, r.URL)
	}
	return signers, relays
}
