package wire

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A List asks for one page of the anchors that fit all of its members.
type List struct {
	Source string       `json:"source,omitzero"`
	State  record.State `json:"state,omitzero"`
	Series string       `json:"series,omitzero"`
	Scope  string       `json:"scope,omitzero"`
	// Since and Until are RFC 3339, a date, or Unix seconds. The last may be a number.
	Since jsontext.Value `json:"since,omitzero"`
	Until jsontext.Value `json:"until,omitzero"`
	After string         `json:"after,omitzero"`
	// Unfinished keeps to anchors that have an execution which is redeemed and not done.
	Unfinished bool `json:"unfinished,omitzero"`
}

// A Page answers a List with each anchor's latest record, newest anchor first.
type Page struct {
	Records []jsontext.Value `json:"records"`
	// Next is the After of the next page. It is empty on the last.
	Next string `json:"next,omitzero"`
	// Executions are the unfinished ones of those anchors, if the list asked for such.
	Executions []Execution `json:"executions,omitempty"`
	// Compact means that the list is of one source, whose new anchors go into compact batches.
	Compact bool `json:"compact,omitzero"`
}

// An Execution is one that was redeemed on an anchor.
type Execution struct {
	AnchorID anchor.ID `json:"anchor_id"`
	ID       string    `json:"execution_id"`
}
