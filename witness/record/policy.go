package record

import "slices"

// A Policy says when an anchor is complete.
type Policy struct {
	Quorum  int           `json:"quorum"`
	Require Requirement   `json:"require"`
	Relays  []PolicyRelay `json:"relays"`
}

// A PolicyRelay is a relay in force, with its URL in normal form.
type PolicyRelay struct {
	URL string `json:"url"`
	// Operator is who runs it, if that was stated.
	Operator string `json:"operator,omitzero"`
}

// A Requirement is what a relay must have done to count.
type Requirement string

// The requirements.
const (
	RequireServed Requirement = "served"
	RequireAck    Requirement = "ack"
)

// Counts reports whether a relay with this status counts towards the quorum.
func (p Policy) Counts(status RelayStatus) bool {
	return status == Served || status == Acked && p.Require == RequireAck
}

// Names reports whether the relay is in force.
func (p Policy) Names(url string) bool {
	return slices.ContainsFunc(p.Relays, func(r PolicyRelay) bool { return r.URL == url })
}

// Equal reports whether the two are the same policy.
func (p Policy) Equal(q Policy) bool {
	return p.Quorum == q.Quorum && p.Require == q.Require && slices.Equal(p.Relays, q.Relays)
}

// Serving returns how many of the relays would count if an acknowledgement were
// not enough.
func (p Policy) Serving(relays []Relay) int {
	return p.countWhere(relays, func(s RelayStatus) bool { return s == Served })
}

// Independent returns how many of the policy's relays can count: those with
// one operator count once.
func (p Policy) Independent() int { return p.count(func(string) bool { return true }) }

// Count returns how many of the relays count towards the quorum.
func (p Policy) Count(relays []Relay) int { return p.countWhere(relays, p.Counts) }

// Attainable returns how many would count if all that have not refused did.
func (p Policy) Attainable(relays []Relay) int {
	return p.countWhere(relays, func(s RelayStatus) bool { return s != Refused })
}

func (p Policy) countWhere(relays []Relay, ok func(RelayStatus) bool) int {
	return p.count(func(url string) bool {
		return slices.ContainsFunc(relays, func(r Relay) bool { return r.URL == url && ok(r.Status) })
	})
}

func (p Policy) count(include func(url string) bool) int {
	voices := map[PolicyRelay]bool{}
	for _, r := range p.Relays {
		if include(r.URL) {
			if r.Operator != "" {
				r.URL = ""
			}
			voices[r] = true
		}
	}
	return len(voices)
}
