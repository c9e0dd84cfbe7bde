package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

// HistoryQueries returns the queries for all that an audit reads whole: the signers'
// anchors and deletion requests, and the evidence of time from them and the watchers.
func HistoryQueries(t *Trust) []evidence.Query {
	queries := deletionQueries(t.keys)
	for _, key := range t.keys {
		queries = append(queries, evidence.Query{Topic: evidence.Anchors, Author: key})
	}
	if t.seeksTime() {
		for _, key := range slices.Concat(t.keys, t.watchers) {
			queries = append(queries, evidence.Query{Topic: evidence.Time, Author: key})
		}
	}
	return queries
}

// HistoryNeeds returns what must be asked before the lines of a history are judged: the
// events that deletion requests name, and the evidence of time that strangers published.
// The answers may lead to more.
func HistoryNeeds(e evidence.Evidence, t *Trust, now time.Time) []evidence.Query {
	s := newSearch(File{}, e, t, now)
	s.findHidingRequests()
	queries := s.unanswered(slices.Concat(HistoryQueries(t), s.queries))
	if !t.seeksAnyonesEvidence() {
		return queries
	}
	for _, event := range e.History.Events() {
		if event.Kind == anchor.Kind && t.HasKey(event.PubKey) {
			queries = append(queries, s.unanswered(s.timeQueries(event))...)
		}
	}
	return queries
}

// unanswered returns the queries that some relay has yet to be asked.
func (s *search) unanswered(queries []evidence.Query) []evidence.Query {
	return filter(queries, func(q evidence.Query) bool {
		return slices.ContainsFunc(s.heard.Relays, func(r evidence.Relay) bool { return !r.HasAnswered(q) })
	})
}

// findHidingRequests returns, for each operator that has one, a deletion request that
// may have removed something which we have not seen.
func (s *search) findHidingRequests() (requests []*evidence.Event) {
	for _, key := range s.trust.keys {
		keys := s.trust.keysWith(key)
		if keys[0] != key {
			continue
		}
		if request := s.findHidingRequest(keys); request != nil {
			requests = append(requests, request)
		}
	}
	return requests
}

// Coverage answers whether all that the relays hold of the signers was read, and
// nothing could have been kept out of their answers.
func Coverage(e evidence.Evidence, t *Trust, now time.Time) Finding {
	s := newSearch(File{}, e, t, now)
	var read, doubts []string
	for i, r := range e.Relays {
		if doubt := s.whyNotRead(i); doubt != "" {
			doubts = append(doubts, doubt)
		} else {
			read = append(read, r.URL.String())
		}
	}
	if len(e.Relays) == 0 {
		doubts = append(doubts, "no relay was searched")
	}
	doubts = append(doubts, s.waysToHide()...)

	keys := "The keys are " + strings.Join(t.keys, ", ") + "."
	if len(t.keys) == 1 {
		keys = "The key is " + t.keys[0] + "."
	}
	if len(doubts) == 0 {
		return finding(Pass, "All that these relays hold of the signers was read: %s.", strings.Join(read, ", ")).with(keys)
	}
	f := finding(Unknown, "Anchors may have been missed: %s.", strings.Join(doubts, "; "))
	if len(read) > 0 {
		f = f.and("These relays were read to the end: %s.", strings.Join(read, ", "))
	}
	return f.with(keys)
}

// deliveryTime is how long an honest operator's new event may take to reach every relay.
const deliveryTime = time.Minute

// whyNotRead says in a clause why a relay, given by its place, may hold more than it gave.
func (s *search) whyNotRead(place int) string {
	r := s.heard.Relays[place]
	if gap := s.gap(place, HistoryQueries(s.trust)...); gap != nil {
		return fmt.Sprintf("%s could not be read to the end (%v)", r.URL, gap)
	}
	var leftOut []*evidence.Event
	for q, answer := range r.Answers {
		for _, seen := range answer.Sightings {
			e := seen.Event
			hadTime := s.now.Sub(e.Date()).Abs() > deliveryTime // a signer can write a date to come
			if q.ID != "" && e.Kind == anchor.Kind && s.trust.HasKey(e.PubKey) && hadTime {
				leftOut = append(leftOut, e)
			}
		}
	}
	if len(leftOut) > 0 {
		return fmt.Sprintf("%s holds event %s and left it out of the signer's history, so its answers cannot be relied on", r.URL, evidence.Sorted(leftOut)[0].ID)
	}
	return ""
}

// waysToHide has a clause for each way in which an anchor may be absent from relays
// that were read to the end.
func (s *search) waysToHide() (clauses []string) {
	if gap := s.archiveGap(); gap != "" {
		clauses = append(clauses, gap)
	}
	signed := filter(s.heard.History.Events(), func(e *evidence.Event) bool { return s.trust.HasKey(e.PubKey) })
	isUnlisted := func(e *evidence.Event) bool { return e.IsBatch() && !s.hasList(e) && s.counts(e) }
	if unlisted := filter(signed, isUnlisted); len(unlisted) > 0 {
		clause := s.describeUnlisted(unlisted[0])
		clauses = append(clauses, fmt.Sprintf("%s (batches with no claims list: %d; ask the operator for the lists, and give them as --claims)", clause, len(unlisted)))
	}
	for _, request := range s.findHidingRequests() {
		all := len(s.deletionRequests(s.trust.keysWith(request.PubKey)))
		remedy := "a watcher's --archive may have what was removed"
		if !s.trusted(request) {
			remedy = "your policy does not show that the operator signed this one, so no archive makes up for it"
		}
		clauses = append(clauses, fmt.Sprintf("%s (deletion requests in all: %d; %s)", describeHiding(request), all, remedy))
	}
	if e := s.firstToExpire(signed); e != nil {
		clauses = append(clauses, describeExpiry(e))
	}
	isUnreadable := func(e *evidence.Event) bool { return e.Kind == anchor.Kind && e.Claim == nil && s.counts(e) }
	if unreadable := filter(signed, isUnreadable); len(unreadable) > 0 {
		clauses = append(clauses, fmt.Sprintf("the signer's event %s cannot be read, and could be any anchor (such events: %d)", unreadable[0].ID, len(unreadable)))
	}
	return clauses
}
