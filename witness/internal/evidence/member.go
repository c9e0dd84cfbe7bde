package evidence

import (
	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// ParseMember reads the claim of a batch's member, however its JSON is spelled. It
// also returns the canonical form, whose digest is the member's leaf.
func ParseMember(data []byte) (claim anchor.Claim, canonical []byte, err error) {
	if err := json.Unmarshal(data, &claim, json.RejectUnknownMembers(true)); err != nil {
		return claim, nil, err
	}
	if err := claim.Validate(); err != nil {
		return claim, nil, err
	}
	// The daemon's own anchors are never batched.
	if _, err := anchor.ParseSource(string(claim.Source)); err != nil {
		return claim, nil, err
	}
	canonical, err = claim.Canonical()
	return claim, canonical, err
}
