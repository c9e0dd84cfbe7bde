package record

import (
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A Cancellation is in every record from the one that accepted it.
type Cancellation struct {
	// Reason is the operator's own words.
	Reason string `json:"reason,omitzero"`
	// Drain is nil until it is known what escaped.
	Drain *Drain `json:"drain,omitzero"`
}

// A Drain says where the event of a cancelled anchor is. A relay that is in
// neither list refused the event and never accepted it.
type Drain struct {
	Outcome Outcome `json:"outcome"`
	// Has lists the relays that serve the event, as far as was last seen.
	Has []string `json:"has"`
	// MayHave lists those that were not seen to. Even "I have none" rules
	// nothing out: a send by another daemon, or before a crash, may yet arrive.
	MayHave []string `json:"may_have"`
}

// An Outcome is how far a cancelled anchor's event had come.
type Outcome string

// The outcomes.
const (
	OutcomeDurable   Outcome = "durable"   // the quorum serves it
	OutcomePartial   Outcome = "partial"   // some relays serve it
	OutcomeAbandoned Outcome = "abandoned" // no relay was seen to serve it
)

// Escaped returns what the record's relays show of where its event is.
func (r Record) Escaped() Drain {
	d := Drain{Outcome: OutcomeAbandoned}
	for _, relay := range r.Relays {
		if relay.Status == Served {
			d.Has, d.Outcome = append(d.Has, relay.URL), OutcomePartial
		} else if relay.Status != Refused || relay.Accepted() {
			d.MayHave = append(d.MayHave, relay.URL)
		}
	}
	if r.Policy.Serving(r.Relays) >= r.Policy.Quorum {
		d.Outcome = OutcomeDurable
	}
	return d
}

// Accepted reports whether the relay ever acknowledged or served the event.
func (r Relay) Accepted() bool { return !r.AckedAt.IsZero() || !r.ServedAt.IsZero() }

// A Use is a token's terms. The token itself is in no record.
type Use struct {
	ExecutionID string        `json:"execution_id"`
	TokenHash   digest.Digest `json:"token_hash"`
	// CompleteSince is the anchor's, when the token was issued.
	CompleteSince int       `json:"complete_since"`
	ExpiresAt     time.Time `json:"expires_at"`
	// Once is set if the token is good for one anchor of the scope only.
	Once Once `json:"once,omitzero"`
	// Sightings are the fresh reads on which the token was issued.
	Sightings []Sighting `json:"sightings,omitempty"`
	// Redeemed is true in the record that spends the token.
	Redeemed bool `json:"redeemed,omitzero"`
}

// Once says among which anchors an execution is redeemed at most once. The zero
// value means the token's own anchor.
type Once string

// OnceForScope means all anchors that have the source and the scope of the token's.
const OnceForScope Once = "scope"

// A Done is a service's word that it has finished an execution which it redeemed.
type Done struct {
	ExecutionID string `json:"execution_id"`
	// Skipped is true if the service chose not to act.
	Skipped bool `json:"skipped,omitzero"`
}

// A Sighting is a relay serving the event when asked afresh.
type Sighting struct {
	URL      string    `json:"url"`
	ServedAt time.Time `json:"served_at"`
}

// Evidence cites the sighting, as [Relay.Evidence] does a first serving.
func (s Sighting) Evidence(ev *nostr.Event) Evidence {
	e := Relay{URL: s.URL, Status: Served, ServedAt: s.ServedAt}.Evidence(ev)[0]
	e.Role = Freshness
	return e
}
