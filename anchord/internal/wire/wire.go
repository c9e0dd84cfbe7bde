// Package wire holds the bodies of the daemon's calls, and says what counts as a
// record in the journal. They are specified in docs/nats.md.
package wire

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Target names one anchor. It is the whole body of status, retry and retire.
type Target struct {
	AnchorID string `json:"anchor_id"`
}

// ID returns the id, in any spelling that people use.
func (t Target) ID() (anchor.ID, error) { return anchor.ParseID(t.AnchorID) }

// A Cancel asks to stop sending an anchor.
type Cancel struct {
	Target
	Reason string `json:"reason,omitzero"`
}

// A Use asks for a token.
type Use struct {
	Target
	ExecutionID string      `json:"execution_id"`
	TTLSeconds  int         `json:"ttl_seconds,omitzero"`
	Once        record.Once `json:"once,omitzero"`
}

// A Grant answers a Use.
type Grant struct {
	Token  string         `json:"token"`
	Record jsontext.Value `json:"record"`
}

// A Redeem spends a token.
type Redeem struct {
	Target
	ExecutionID string `json:"execution_id"`
	Token       string `json:"token"`
}

// A Done finishes an execution.
type Done struct {
	Target
	record.Done
}

// A RetryAll asks to retry one page of the anchors, or to back-fill a relay.
type RetryAll struct {
	Backfill string     `json:"backfill,omitzero"`
	After    *anchor.ID `json:"after,omitzero"`
}

// Retried answers a RetryAll.
type Retried struct {
	Changed int `json:"changed"`
	// Next is the After of the next page. It is nil on the last.
	Next *anchor.ID `json:"next,omitzero"`
}

// A Find asks for the anchors of a root, of a scope, or of a prefix: the start of an
// anchor's id, its root or its event's id.
type Find struct {
	Root   string `json:"root,omitzero"`
	Scope  string `json:"scope,omitzero"`
	Prefix string `json:"prefix,omitzero"`
	Source string `json:"source,omitzero"`
}

// An Overview is the request for one.
type Overview struct {
	// Scan has the daemon read the journal back, since the caller has met a loss in it.
	Scan bool `json:"scan,omitzero"`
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

// Record reads a message of the journal. It returns the bytes even with an
// error. The daemon, its checkpoints and an export all pass over the same ones.
func Record(prefix names.Prefix, subject string, data []byte) (record.Stored, error) {
	r, err := record.Parse(data)
	switch {
	case err != nil:
	case prefix.Journal(string(r.Source), r.AnchorID.String()) != subject:
		err = errors.New("the record is filed under another anchor's subject")
	case r.Batch != nil && (r.Event != nil || r.Timestamp != nil || r.OTS != nil):
		err = errors.New("a member of a batch is stored without an event")
	case bytes.ContainsAny(data, "\r\n") || len(bytes.TrimSpace(data)) != len(data):
		err = errors.New("the record is not one line")
	default:
		return record.Stored{Record: r, Bytes: data}, nil
	}
	return record.Stored{Bytes: data}, err
}
