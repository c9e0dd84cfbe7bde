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
	// History is nil unless the signers' whole histories were read. Its events count
	// whichever relay or archive they came from.
	History *History
	// Headers are those of the Bitcoin blocks that proofs name, from the auditor's source.
	Headers Headers
}

// Answers reports whether every relay and the archive have answered each of the queries.
func (e Evidence) Answers(queries []Query) bool {
	for _, q := range queries {
		if _, answered := e.Archive[q]; e.Archive != nil && !answered {
			return false
		}
		for _, r := range e.Relays {
			if !r.HasAnswered(q) {
				return false
			}
		}
	}
	return true
}

// A Relay is one that was asked, and its answers.
type Relay struct {
	policy.Relay
	Answers Answers
	// Holdings is nil unless the relay's part of the history was read.
	Holdings *Holdings
}

// Sightings returns the events of its answer to a query.
func (r *Relay) Sightings(q Query) []Sighting {
	if covered, _ := r.Holdings.Covers(q); covered {
		return r.Holdings.sightings(q)
	}
	return r.Answers[q].Sightings
}

// Gap says why its answer to a query may lack an event. A query that was never asked
// has the gap [ErrNotAsked].
func (r *Relay) Gap(q Query) error {
	if covered, gap := r.Holdings.Covers(q); covered {
		return gap
	}
	return r.Answers.To(q).Gap
}

// HasAnswered reports whether it has an answer to the query, complete or not.
func (r *Relay) HasAnswered(q Query) bool {
	if covered, _ := r.Holdings.Covers(q); covered {
		return true
	}
	_, answered := r.Answers[q]
	return answered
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
