package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// DecisionKind is the Nostr kind of a signed decision. It is kept as a file,
// and this software never sends one to a relay.
const DecisionKind = 4265

const (
	decisionVersion = 1
	maxPrincipal    = 512
)

// A Decision is an auditor's acceptance of one event, on given evidence and
// under one policy. It is the content of an event that the auditor signs, and
// is specified in docs/policy.md.
type Decision struct {
	Version int `json:"decision_version"`
	// Principal is on whose authority the anchor was accepted.
	Principal string        `json:"principal,omitzero"`
	Policy    digest.Digest `json:"policy_digest"`
	// AnchorID is nil for another tool's event.
	AnchorID *anchor.ID   `json:"anchor_id,omitzero"`
	Event    *nostr.Event `json:"event"`
	// Member is the one claim that was accepted, if Event is a batch.
	Member   *Member          `json:"member,omitzero"`
	Evidence []EvidenceDigest `json:"evidence"`
	// Covered says which of the cited steps the anchor was shown to cover. The
	// decision says nothing of any others.
	Covered *StepRange `json:"covered_steps,omitzero"`

	// What the auditor's check showed then.
	At       time.Time     `json:"decided_at"`
	Required []Question    `json:"required"`
	Relays   []RelayReport `json:"relays"`
	// Timeline has the trusted evidence of time, and ExistedBy the bound that it gave.
	Timeline  []Moment             `json:"timeline,omitempty"`
	ExistedBy time.Time            `json:"existed_by,omitzero"`
	Findings  map[Question]Finding `json:"findings"`
}

// Accept checks afresh under the query's policy. Only if no finding fails and
// each required one passes does it also return a decision, signed with key.
// The principal defaults to that key.
func Accept(ctx context.Context, q Query, key *relay.Key, principal string) (*Report, *nostr.Event, error) {
	namesBitcoin := q.Headers.Kind() != "" || q.BitcoinMargin != nil
	if q.Policy == nil || namesBitcoin || len(q.Signers)+len(q.Relays)+len(q.Watchers)+len(q.TSARoots) > 0 || q.Quorum != 0 || q.WatcherQuorum != 0 {
		return nil, nil, errors.New("a decision cites a policy, so that alone must say whom you trust")
	}
	if q.Offline && len(q.Policy.Relays) > 0 {
		return nil, nil, errors.New("the policy names relays, so a decision cannot be made without asking them")
	}
	if len(principal) > maxPrincipal || text.Escape(principal) != principal {
		return nil, nil, fmt.Errorf("a principal is at most %d bytes of UTF-8, without control characters", maxPrincipal)
	}
	r, err := Check(ctx, q)
	if err != nil {
		return nil, nil, err
	}
	// Whatever else a policy leaves out, nobody accepts an event that is nobody's.
	r.Required = inOrder(append(r.Required, Signature, Signer))
	if r.Meets() != Pass {
		return r, nil, nil
	}
	content, err := strictjson.Canonical(Decision{
		Version: decisionVersion, Principal: cmp.Or(principal, key.String()), Policy: q.Policy.Digest,
		AnchorID: r.AnchorID, Event: r.Event, Member: r.member(), Evidence: r.Evidence, Covered: r.Covered,
		At: r.CheckedAt, Required: r.Required, Relays: r.Relays, Findings: r.Findings,
		Timeline: slices.DeleteFunc(slices.Clone(r.Timeline), func(m Moment) bool { return !m.Trusted }), ExistedBy: r.ExistedBy,
	})
	if err != nil {
		return r, nil, err
	}
	signed := &nostr.Event{
		Kind: DecisionKind, CreatedAt: nostr.Timestamp(r.CheckedAt.Unix()), Content: string(content),
		Tags: nostr.Tags{{"alt", "An auditor's decision to accept an anchor"}},
	}
	return r, signed, key.Sign(signed)
}
