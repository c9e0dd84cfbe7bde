// Package wire holds the bodies of the daemon's calls that are not requests or
// records. They are specified in docs/nats.md.
package wire

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Status asks for one anchor's latest record.
type Status struct {
	AnchorID string `json:"anchor_id"`
}

// A Find asks for the anchors of a root or of a scope.
type Find struct {
	Root   string `json:"root,omitzero"`
	Scope  string `json:"scope,omitzero"`
	Source string `json:"source,omitzero"`
}

// Found answers a Find with each anchor's latest record, newest anchor first.
type Found struct {
	Records []jsontext.Value `json:"records"`
	// More means that older anchors were left out.
	More bool `json:"more"`
}

// A Failure is the reply when there is no record to give. Unlike a record that
// has an error, it has no record_version.
type Failure struct {
	Error *record.Error `json:"error"`
}
