// Package record defines the daemon's record of an anchor: a whole snapshot,
// never rewritten, that cites the evidence for its state. It is specified in
// docs/record.md.
//
// A record is the operator's account of what relays said. Only the event in it
// is signed.
package record

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Version is the format of a record that needs no later one.
const Version = 1

// newestVersion is the last that this package reads. It is that of a compact batch's
// records and pieces, and of a claim of schema 2. A reader of version 1 must stop at
// those, since it would miss the batch's members, or drop one of the claim's rules.
const newestVersion = 2

// FormatVersion returns the record_version that r's members need.
func (r Record) FormatVersion() int {
	hasLaterSchema := r.Claim != nil && r.Claim.Passport.SchemaVersion > anchor.SchemaVersion
	if r.List != nil || r.IsPiece() || hasLaterSchema {
		return newestVersion
	}
	return Version
}

// A Record is one revision of one anchor.
type Record struct {
	Version  int       `json:"record_version"`
	AnchorID anchor.ID `json:"anchor_id"`
	// Source is the token under which the record is filed: the claim's source,
	// or a rejected request's.
	Source   anchor.Source `json:"source"`
	Revision int           `json:"revision"`
	// Previous is the SHA-256 of the preceding revision's bytes.
	Previous *digest.Digest `json:"previous,omitzero"`
	State    State          `json:"state"`
	// At is when the record was made, by the daemon's clock.
	At time.Time `json:"at"`
	// FirstComplete is true in exactly one record of an anchor that completes.
	FirstComplete bool `json:"first_complete,omitzero"`
	// FirstCompleteAt is that record's At, in it and in every later one.
	FirstCompleteAt time.Time `json:"first_complete_at,omitzero"`
	// CompleteSince is, in a complete record, the revision at which the anchor
	// last became complete.
	CompleteSince int `json:"complete_since,omitzero"`

	// A rejection has no claim, event, policy or relays, and has Request.

	Claim      *anchor.Claim `json:"claim,omitzero"`
	OnBehalfOf string        `json:"on_behalf_of,omitzero"`
	Event      *nostr.Event  `json:"event,omitzero"`
	Policy     *Policy       `json:"policy,omitzero"`
	Relays     []Relay       `json:"relays,omitempty"`
	Request    *Echo         `json:"request,omitzero"`

	// Batch is there for a member of a batch, which is stored without an event.
	Batch *Membership `json:"batch,omitzero"`
	// List is there for a compact batch.
	List *List `json:"list,omitzero"`
	// Piece is the data of a piece of such a batch's lists.
	Piece []byte `json:"piece,omitzero"`
	// Timestamp is there if an authority was configured when the anchor was made.
	Timestamp *Timestamp `json:"timestamp,omitzero"`
	// OTS is there if a calendar was configured when the anchor was made.
	OTS *OTS `json:"ots,omitzero"`
	// Successor is the anchor that supersedes this one.
	Successor    *anchor.ID    `json:"successor,omitzero"`
	Cancellation *Cancellation `json:"cancellation,omitzero"`
	// Use is only in the record that issues or redeems a token.
	Use *Use `json:"use,omitzero"`
	// Done is only in the record that finishes an execution.
	Done *Done `json:"done,omitzero"`

	Evidence []Evidence `json:"evidence"`
	Error    *Error     `json:"error,omitzero"`
}

// A Stored is a record together with its stored bytes, whose SHA-256 later
// records cite.
type Stored struct {
	Record
	Bytes []byte `json:"-"`
}

// Obstacle says why the anchor cannot become complete as things stand. It is
// nil if the anchor is complete or on its way.
func (r Record) Obstacle() *Error {
	if r.Error != nil || r.State.Open() || r.Revision == 0 {
		return r.Error
	}
	return &Error{Code: CodeWrongState, Message: "it is " + string(r.State)}
}

// A State is how far an anchor has come. Later versions may add states.
type State string

// The states.
const (
	Pending  State = "pending"  // signed and stored; no relay has acknowledged it
	Partial  State = "partial"  // acknowledged, but by fewer than the quorum
	Complete State = "complete" // the quorum counts
	Failed   State = "failed"   // every relay has refused it for good
	Rejected State = "rejected" // the request was bad, and nothing was signed

	Cancelling State = "cancelling" // an operator stopped it, and what escaped is being established
	Cancelled  State = "cancelled"  // it is sent no more; nothing was recalled
	Retired    State = "retired"    // its successor has taken over
)

// Open reports whether the daemon works to keep such an anchor on relays.
func (s State) Open() bool { return s == Pending || s == Partial || s == Complete }

// States lists the states.
func States() []State {
	return []State{Pending, Partial, Complete, Failed, Cancelling, Cancelled, Retired, Rejected}
}

// A Relay is what one relay has said about the anchor's event.
type Relay struct {
	URL    string      `json:"url"`
	Status RelayStatus `json:"status"`
	// Message is the relay's own words. It is untrusted.
	Message  string    `json:"message"`
	AckedAt  time.Time `json:"acked_at,omitzero"`
	ServedAt time.Time `json:"served_at,omitzero"`
	LostAt   time.Time `json:"lost_at,omitzero"`
	// TimestampStatus is Served or Refused once that is known of the token's event.
	TimestampStatus RelayStatus `json:"timestamp_status,omitzero"`
	// OTSStatus is the same for the event of the finished Bitcoin proof.
	OTSStatus RelayStatus `json:"ots_status,omitzero"`
	// Local marks the daemon's own relay, which is no outside witness.
	Local bool `json:"local,omitzero"`
}

// A RelayStatus is how far one relay has come.
type RelayStatus string

// The statuses.
const (
	Waiting RelayStatus = "waiting" // it has given no final answer
	Acked   RelayStatus = "acked"   // it said OK
	Served  RelayStatus = "served"  // it returned the event when asked
	Refused RelayStatus = "refused" // it refused for good
	Lost    RelayStatus = "lost"    // it served the event once, and then answered without it
)

// An Echo is what could be read of a rejected request.
type Echo struct {
	Root  string `json:"root,omitzero"`
	Scope string `json:"scope,omitzero"`
	// Index is its place in an array, from zero.
	Index *int `json:"index,omitzero"`
}

// Marshal returns the record's bytes: one line of JSON that is safe to print.
func (r Record) Marshal() ([]byte, error) {
	data, err := json.Marshal(r)
	if err != nil {
		return nil, fmt.Errorf("encode record: %w", err)
	}
	return []byte(text.Escape(string(data))), nil
}

// ErrNewer is wrapped by the error for a record of a later format.
var ErrNewer = errors.New("a newer release wrote it; upgrade to read it")

// Parse reads a record. It ignores members that it does not know.
func Parse(data []byte) (Record, error) {
	var r Record
	err := json.Unmarshal(data, &r)
	if err != nil { // a newer format may not fit the struct at all
		var head struct {
			Version int `json:"record_version"`
		}
		_ = json.Unmarshal(data, &head)
		r.Version = head.Version
	}
	switch {
	case r.Version > newestVersion:
		return Record{}, fmt.Errorf("the record has record_version %d and this software reads %d: %w", r.Version, newestVersion, ErrNewer)
	case err != nil:
		return Record{}, fmt.Errorf("not a record: %w", err)
	case r.Version < Version || r.Revision < 1 || r.State == "" || r.Source == "":
		return Record{}, errors.New("not a record: it needs record_version, source, revision and state")
	case r.State != Rejected && !r.IsPiece() && (r.Claim == nil || r.Event == nil && r.Batch == nil || r.Policy == nil):
		return Record{}, errors.New("not a record: it needs claim, policy, and event or batch")
	case (r.State == Cancelling || r.State == Cancelled) && r.Cancellation == nil:
		return Record{}, errors.New("not a record: its state needs cancellation")
	}
	if err := r.checkCompact(); err != nil {
		return Record{}, err
	}
	return r, nil
}

// JournalSource is the source of the anchors that checkpoint the journal.
const JournalSource anchor.Source = "_journal"

// RejectionID returns the id under which a bad request is recorded. A claim's
// canonical form starts with "{", so no real anchor can have it.
func RejectionID(source string, request []byte) anchor.ID {
	return anchor.ID(digest.Sum(append([]byte("rejected\n"+source+"\n"), request...)))
}

// RestoredMark is in the name of each series that a restore began.
const RestoredMark = "/restored/"

// DigestsPassport says how the daemon builds its own roots: RFC 6962, with 32-byte
// leaves. A checkpoint's are the digests of records, and a batch's are anchor ids.
func DigestsPassport(count uint64) (anchor.Passport, error) {
	p, err := anchor.BuiltIn(anchor.RFC6962)
	p.Encoding, p.LeafCount = anchor.Hex, count
	return p, err
}
