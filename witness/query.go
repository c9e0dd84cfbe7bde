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
	"github.com/nostranchor/nostr-anchor/witness/claims"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/folder"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/tiles"
)

// A Query is what an auditor asks, whom they trust, and the evidence that they hold.
type Query struct {
	Target Target
	// Source, if set, narrows the claims that fit the target.
	Source anchor.Source

	// Policy, if set, supplies whichever of Signers, Relays and Quorum is zero.
	// Its periods, operators and sources apply to the keys and relays that it names.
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
	// Headers and BitcoinMargin do so too. The source of headers is asked even offline.
	Headers       policy.HeaderSource
	BitcoinMargin *time.Duration
	// Before, if set, asks whether the anchor provably existed by then.
	Before time.Time

	// Archive, if set, is searched as a relay is, but counts as none. It must
	// yield the same events each time, as a watcher's folder does.
	Archive iter.Seq2[*nostr.Event, error]
	// Claims, if set, show the members of batches, which then count as other anchors do.
	Claims *claims.Lists
	// Offline asks no relay. The target must then be a file, or in the archive.
	Offline bool
	// Timeout bounds the relays' part of each check. Zero means the context's
	// deadline, or without one, [DefaultTimeout].
	Timeout time.Duration

	// Manifest is the auditor's copy of the steps, and Proof stands for one of
	// them. With neither, a bundle's own is used.
	Manifest *manifest.Manifest
	Proof    *manifest.Proof
	// ManifestFile is a Manifest that has yet to be read.
	ManifestFile *ManifestFile
	// Folder, if set, is held to the anchor as its steps. A Manifest is then the list
	// that was anchored, and shows which files differ.
	Folder folder.List
	// File, if set, is a file's SHA-256. It is held to the anchor, or to the Proof's step.
	File *digest.Digest
	// Tiles, if set, is asked for proofs between the heads of the target's series.
	Tiles *tiles.Log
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
	q = q.withBundle()
	if q.hasSteps() {
		required = append(required, Root)
	}
	if q.Tiles != nil {
		required = append(required, Consistency)
	}
	if q.Receipts != nil || q.Content != nil {
		required = append(required, Receipts)
	}
	// Otherwise, evidence that came too late could simply be withheld.
	if !q.Before.IsZero() || q.Policy != nil && q.Policy.MaxDelay > 0 {
		required = append(required, Time)
	}
	return inOrder(required)
}

// inOrder returns the questions once each, as [Questions] orders them.
func inOrder(questions []Question) []Question {
	return slices.DeleteFunc(Questions(), func(q Question) bool { return !slices.Contains(questions, q) })
}

// withBundle gives the query its bundle's steps, unless it has its own. A bundle's
// list can still be that of the query's folder, and its proof that of its file.
func (q Query) withBundle() Query {
	b := q.Target.bundle
	if b == nil || q.hasManifest() || q.Proof != nil {
		return q
	}
	if q.File == nil {
		q.Manifest = b.Manifest
	}
	if q.Folder == nil {
		q.Proof = b.Proof
	}
	return q
}

// Trust returns the one policy that the query's own and its other fields amount
// to, with each quorum settled.
func (q Query) Trust() (*policy.Policy, error) {
	p := q.merged()
	if _, err := ParseQuestions(p.Require); err != nil {
		return nil, fmt.Errorf("the policy's require: %w", err)
	}
	voices := policy.Voices(p.Relays)
	leftToWatchers := voices == 0 && q.Offline
	if p.Quorum < 0 || p.Quorum > voices && !leftToWatchers {
		return nil, fmt.Errorf("a quorum of %d cannot be met by %d independent relays", p.Quorum, voices)
	}
	if p.WatcherQuorum < 0 || p.WatcherQuorum > len(p.Watchers) {
		return nil, fmt.Errorf("%d watchers cannot agree when %d are named", p.WatcherQuorum, len(p.Watchers))
	}
	p.Quorum = cmp.Or(p.Quorum, voices/2+1)
	p.WatcherQuorum = cmp.Or(p.WatcherQuorum, 1)
	return p, nil
}

// merged returns a copy of the query's policy, with the query's other fields in place.
func (q Query) merged() *policy.Policy {
	p := &policy.Policy{}
	if q.Policy != nil {
		*p = *q.Policy
	}
	if len(q.Signers) > 0 {
		p.Signers = signersAsIn(p.Signers, q.Signers)
	}
	if len(q.Relays) > 0 {
		p.Relays = relaysAsIn(p.Relays, q.Relays)
	}
	if len(q.Watchers) > 0 {
		sorted := slices.SortedFunc(slices.Values(q.Watchers), func(a, b relay.PublicKey) int { return bytes.Compare(a[:], b[:]) })
		p.Watchers = slices.Compact(sorted)
	}
	if len(q.TSARoots) > 0 {
		p.TSARoots = q.TSARoots
	}
	p.Headers = cmp.Or(q.Headers, p.Headers)
	p.BitcoinMargin = cmp.Or(q.BitcoinMargin, p.BitcoinMargin)
	p.Quorum = cmp.Or(q.Quorum, p.Quorum)
	p.WatcherQuorum = cmp.Or(q.WatcherQuorum, p.WatcherQuorum)
	return p
}

// signersAsIn returns the keys, each with whatever a policy states of it.
func signersAsIn(stated []policy.Signer, keys []relay.PublicKey) (signers []policy.Signer) {
	for _, key := range keys {
		entries := slices.DeleteFunc(slices.Clone(stated), func(s policy.Signer) bool { return s.Key != key })
		if len(entries) == 0 {
			entries = []policy.Signer{{Key: key}}
		}
		signers = append(signers, entries...)
	}
	return signers
}

// relaysAsIn returns the relays once each, with any operator that a policy states.
func relaysAsIn(stated []policy.Relay, urls []relay.URL) (relays []policy.Relay) {
	for _, url := range urls {
		same := func(r policy.Relay) bool { return r.URL.String() == url.String() }
		named := policy.Relay{URL: url}
		if i := slices.IndexFunc(stated, same); i >= 0 {
			named.Operator = stated[i].Operator
		}
		if !slices.ContainsFunc(relays, same) {
			relays = append(relays, named)
		}
	}
	return relays
}

// Named returns the signers and relays that the query names, itself or through its policy.
func (q Query) Named() (signers []relay.PublicKey, relays []relay.URL) {
	p := q.merged()
	for _, s := range p.Signers {
		signers = append(signers, s.Key)
	}
	for _, r := range p.Relays {
		relays = append(relays, r.URL)
	}
	return signers, relays
}
