package overview

import (
	"fmt"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// Acting is what keeps services from acting, or from having finished.
type Acting struct {
	// Contested are the scopes and heads that have rivals, of which neither was
	// cancelled or superseded.
	Contested Scopes `json:"contested"`
	// Stranded are the scopes whose anchors were all cancelled or superseded before
	// any was acted on.
	Stranded Scopes `json:"stranded"`
	// ForScope are the unfinished executions that are once for a scope, and ForAnchor
	// the others.
	ForScope  Executions `json:"unfinished_for_scope"`
	ForAnchor Executions `json:"unfinished_for_anchor"`
}

// Unfinished returns both kinds of execution, with those for a scope first.
func (a Acting) Unfinished() Executions {
	both := slices.Concat(a.ForScope.Oldest, a.ForAnchor.Oldest)
	return Executions{Count: a.ForScope.Count + a.ForAnchor.Count, Oldest: both[:min(len(both), Rows)]}
}

// Scopes counts scopes, and lists up to [Rows] of them.
type Scopes struct {
	Count uint64  `json:"count"`
	Some  []Scope `json:"some,omitempty"`
}

// A Scope is a source's scope, or else one head of its series.
type Scope struct {
	Source    anchor.Source `json:"source"`
	Scope     string        `json:"scope,omitzero"`
	Series    string        `json:"series,omitzero"`
	LeafCount uint64        `json:"leaf_count,omitzero"`
	// Anchors are two rivals, or else the last anchor that the scope had.
	Anchors []anchor.ID `json:"anchors"`
	// Since is when the later rival was made, or when that last anchor ended.
	Since time.Time `json:"since,omitzero"`
}

// Name returns the scope, or the series and its length.
func (s Scope) Name() string {
	if s.Scope != "" {
		return s.Scope
	}
	return fmt.Sprintf("%s at %d leaves", s.Series, s.LeafCount)
}

// Executions counts those that are redeemed and not done, and lists up to [Rows] of them.
type Executions struct {
	Count  uint64      `json:"count"`
	Oldest []Execution `json:"oldest,omitempty"`
}

// Since returns when the first of them was redeemed, or the zero time.
func (e Executions) Since() time.Time {
	if len(e.Oldest) == 0 {
		return time.Time{}
	}
	return e.Oldest[0].RedeemedAt
}

// An Execution is one that has been redeemed.
type Execution struct {
	ID         string        `json:"execution_id"`
	AnchorID   anchor.ID     `json:"anchor_id"`
	Source     anchor.Source `json:"source"`
	Scope      string        `json:"scope,omitzero"`
	RedeemedAt time.Time     `json:"redeemed_at"`
}
