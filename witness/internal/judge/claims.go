package judge

import (
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

// Claims are what a case's steps and tiles would be held to. The judge reads no
// file, so its caller reads those for these claims first.
type Claims struct {
	// Subject is the claim that is being checked, or else a candidate's, or nil.
	Subject *anchor.Claim
	// Longest is the longest head, if there are heads.
	Longest *evidence.Event
	// Sizes are the leaf counts of all the claims, in order and once each.
	Sizes []uint64
}

// ClaimsOf returns the claims of a case, as far as the evidence shows.
func ClaimsOf(asked Case, e evidence.Evidence, t *Trust, now time.Time) Claims {
	c := newCheck(asked, e, t, now)
	claims := Claims{Subject: c.claim()}
	if claims.Subject != nil {
		claims.Sizes = append(claims.Sizes, claims.Subject.Passport.LeafCount)
	}
	events := slices.Concat(c.shortlisted, c.shorter.heads)
	for _, h := range c.heads {
		events = append(events, h.Event)
		claims.Longest = h.Event
	}
	for _, e := range events {
		if e.Claim == nil {
			continue
		}
		if claims.Subject == nil {
			claims.Subject = e.Claim
		}
		claims.Sizes = append(claims.Sizes, e.Claim.Passport.LeafCount)
	}
	slices.Sort(claims.Sizes)
	claims.Sizes = slices.Compact(claims.Sizes)
	return claims
}
