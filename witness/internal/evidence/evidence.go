// Package evidence is the plain data between the two halves of the verifier.
// Package gather makes it by asking relays and archives, and package judge turns
// it into findings.
//
// It holds the verified events, who served each, what was asked, and whether
// each answer was complete.
package evidence

import (
	"errors"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// Evidence is what was heard in this run.
type Evidence struct {
	// Relays are in the policy's order. Offline, there are none.
	Relays []Relay
	// Archive is nil unless a watcher's archive was read. It counts as no relay.
	Archive Answers
	// Lists is nil unless the auditor gave claims lists.
	Lists *Lists
}

// A Relay is one that was asked, and its answers.
type Relay struct {
	policy.Relay
	Answers Answers
}

// Answers holds an answer to each query that was asked.
type Answers map[Query]Answer

// An Answer is what came of one query.
type Answer struct {
	Sightings []Sighting
	// Gap says why the answer may lack an event. It is nil if the answer is complete.
	Gap error
}

// A Sighting is an event that was served, with a good id and signature.
type Sighting struct {
	Event *Event
	// At is when we saw it, by our clock.
	At time.Time
}

// ErrNotAsked is the gap of a query that has no answer.
var ErrNotAsked = errors.New("it was not asked")

// To returns the answer to a query. One that was never asked is not complete.
func (a Answers) To(q Query) Answer {
	if answer, asked := a[q]; asked {
		return answer
	}
	return Answer{Gap: ErrNotAsked}
}
