package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A search is the judge's only way to the evidence. It gives the events that
// answer a query, and notes the query.
//
// So what was asked for other targets cannot change a finding, and the notes are
// both what the gatherer must ask and what a bundle must keep.
type search struct {
	heard evidence.Evidence
	file  File
	trust *Trust
	now   time.Time

	// queries are those that were looked up, in order, and found has their events.
	queries []evidence.Query
	found   map[evidence.Query][]*evidence.Event
	// served says when a relay was first seen to serve an event.
	served map[serving]time.Time

	foundByID   evidence.Index
	inFile      evidence.Index
	statedGaps  map[evidence.Query]string
	statedLists map[anchor.ID]bool
	timeByEvent map[eventKey]*timeEvidence
	// statements, if set, remembers what was read of each piece of evidence of time.
	statements map[statementKey][]Moment

	// fileMembers are those whose proofs hold, and fileLookups finds them.
	fileMembers    []*evidence.Member
	fileLookups    map[evidence.Lookup][]*evidence.Member
	memberSearches map[evidence.Query]*memberSearch
	memberEvents   map[memberKey]*evidence.Event
}

type serving struct {
	relay   int
	eventID string
}

func newSearch(file File, heard evidence.Evidence, t *Trust, now time.Time) *search {
	s := &search{
		heard: heard, file: file, trust: t, now: now,
		found: map[evidence.Query][]*evidence.Event{}, served: map[serving]time.Time{},
		statedGaps: map[evidence.Query]string{}, statedLists: map[anchor.ID]bool{}, timeByEvent: map[eventKey]*timeEvidence{},
		fileLookups:    map[evidence.Lookup][]*evidence.Member{},
		memberSearches: map[evidence.Query]*memberSearch{}, memberEvents: map[memberKey]*evidence.Event{},
	}
	for _, e := range file.Signed {
		s.inFile.Add(e)
	}
	for _, m := range file.Members {
		s.takeMember(m)
	}
	for _, batch := range file.Asked.Listed {
		s.statedLists[batch] = true
	}
	for _, stated := range file.Asked.Searches {
		for _, answer := range stated.Answers {
			if answer.Gap != "" && answer.Relay != "" {
				s.statedGaps[withOrWithoutLists(stated.Query)] = answer.Relay
			}
		}
	}
	return s
}

// withOrWithoutLists makes the two ways of asking for batches the same, since a
// bundle's author may have had claims lists that its reader lacks.
func withOrWithoutLists(q evidence.Query) evidence.Query {
	q.OneIsEnough = false
	q.Unlisted = false
	return q
}

// find returns the events that answer any of the queries, oldest first, from the
// relays, the archive and the file. Known members of batches are among them.
func (s *search) find(queries ...evidence.Query) (events []*evidence.Event) {
	for _, q := range queries {
		if _, known := s.found[q]; !known {
			s.queries = append(s.queries, q)
			s.found[q] = s.collect(q)
			s.keepIfByID(q)
		}
		events = append(events, s.found[q]...)
		events = append(events, s.foundByID.Find(q)...)
		events = append(events, s.findMembers(q)...)
	}
	return evidence.Sorted(events)
}

// allLookedUp reports whether find has been given each of the queries.
func (s *search) allLookedUp(queries []evidence.Query) bool {
	for _, q := range queries {
		if _, known := s.found[q]; !known {
			return false
		}
	}
	return true
}

// keepIfByID lets an event that was fetched by its id answer other queries too. A
// relay may serve a rival when asked for it, and leave it out of a search.
func (s *search) keepIfByID(q evidence.Query) {
	if q.ID == "" {
		return
	}
	for _, e := range s.found[q] {
		s.foundByID.Add(e)
	}
}

func (s *search) collect(q evidence.Query) []*evidence.Event {
	events := append(s.inFile.Find(q), s.heard.History.Find(q)...)
	for _, seen := range s.heard.Archive[q].Sightings {
		events = append(events, seen.Event)
	}
	for i, r := range s.heard.Relays {
		for _, seen := range r.Sightings(q) {
			events = append(events, seen.Event)
			if _, known := s.served[serving{i, seen.Event.ID}]; !known {
				s.served[serving{i, seen.Event.ID}] = seen.At
			}
		}
	}
	if q.Unlisted {
		events = slices.DeleteFunc(events, s.heard.Lists.Explain)
	}
	return evidence.Sorted(events)
}

// gap returns the first reason why a relay, given by its place, may have an anchor
// that fits one of the queries and was not found. That may be a member of a batch.
func (s *search) gap(relay int, queries ...evidence.Query) error {
	for _, q := range queries {
		if gap := s.heard.Relays[relay].Gap(q); gap != nil {
			return gap
		}
		if members := s.memberSearches[q]; members != nil && members.gaps[relay] != nil {
			return members.gaps[relay]
		}
	}
	return nil
}

// serves reports whether a relay, given by its place, served the event.
func (s *search) serves(relay int, e *evidence.Event) bool {
	_, served := s.served[serving{relay, e.ID}]
	return served
}

// servers returns the relays that served the event.
func (s *search) servers(e *evidence.Event) (relays []policy.Relay) {
	for i, r := range s.heard.Relays {
		if s.serves(i, e) {
			relays = append(relays, r.Relay)
		}
	}
	return relays
}

// gapInAnswers says why a relay's answer to one of the queries was not complete. If
// no relay was asked, it goes by what the bundle states. It returns a clause, or
// "" if no gap is known, which is enough for a failure and never for a pass.
func (s *search) gapInAnswers(queries []evidence.Query) string {
	for i, r := range s.heard.Relays {
		if gap := s.gap(i, queries...); gap != nil {
			return fmt.Sprintf("%s could not be searched to the end (%v)", r.URL, gap)
		}
	}
	for _, q := range queries {
		if url, stated := s.statedGaps[withOrWithoutLists(q)]; stated && len(s.heard.Relays) == 0 {
			return fmt.Sprintf("the bundle says that %s could not be searched to the end", text.Clip(url, 200))
		}
	}
	return ""
}

// whyIncomplete says why the queries' answers cannot show that an event does not
// exist. It returns a clause, or "" if every relay was heard to answer them in full.
func (s *search) whyIncomplete(queries []evidence.Query) string {
	if gap := s.archiveGap(); gap != "" {
		return gap
	}
	if gap := s.bundleGap(); gap != "" {
		return gap
	}
	if len(s.heard.Relays) == 0 {
		return "no relay was searched"
	}
	return s.gapInAnswers(queries)
}

// leftOut names a relay that served the event, yet left it out of an answer that
// should hold it. That answer may lack others too, whatever the relay said.
func (s *search) leftOut(e *evidence.Event, queries []evidence.Query) string {
	isEvent := func(seen evidence.Sighting) bool { return seen.Event.ID == e.ID }
	for i, r := range s.heard.Relays {
		if !s.serves(i, e) {
			continue
		}
		for _, q := range queries {
			mayOmit := q.OneIsEnough || q.Unlisted
			if q.Matches(e) && !mayOmit && !slices.ContainsFunc(r.Sightings(q), isEvent) {
				return fmt.Sprintf("%s holds this anchor and left it out of a search, so its answers cannot be relied on", r.URL)
			}
		}
	}
	return ""
}

func (s *search) archiveGap() string {
	var gap error
	if s.heard.History != nil {
		gap = s.heard.History.ArchiveGap
	}
	for _, q := range s.queries {
		gap = cmp.Or(gap, s.heard.Archive[q].Gap)
	}
	if gap == nil {
		return ""
	}
	return fmt.Sprintf("the watcher's archive is not whole (%v)", gap)
}

// bundleGap names an event or a member that was taken out of a bundle, or damaged in it.
func (s *search) bundleGap() string {
	for _, stated := range s.file.Asked.Searches {
		for _, answer := range stated.Answers {
			for _, id := range answer.EventIDs {
				if len(s.inFile.Find(evidence.Query{ID: id})) == 0 {
					return fmt.Sprintf("the bundle is not whole (it lacks event %s, which it says was found)", text.Clip(id, 64))
				}
			}
		}
	}
	for _, id := range s.file.Asked.Members {
		if len(s.membersInFile(evidence.Tag(anchor.IDTag(id)))) == 0 {
			return fmt.Sprintf("the bundle is not whole (it lacks anchor %s, which it says was found in a batch)", id)
		}
	}
	return ""
}

// gaps lists the first gap of each relay and file, for the report.
func (s *search) gaps() (gaps []Gap) {
	add := func(in, clause string) {
		if clause != "" {
			gaps = append(gaps, Gap{In: in, Detail: "Events may have been missed, because " + clause + "."})
		}
	}
	for _, r := range s.heard.Relays {
		if gap := s.firstGap(r); gap != nil {
			add(r.URL.String(), fmt.Sprintf("it could not be searched to the end (%v)", gap))
		}
	}
	add("archive", s.archiveGap())
	add("bundle", s.bundleGap())
	add("claims", s.claimsGap())
	return gaps
}

// claimsGap names a batch that was searched for, and that the given lists do not cover.
func (s *search) claimsGap() string {
	for _, q := range filter(s.queries, func(q evidence.Query) bool { return q.Unlisted }) {
		if unlisted := s.withoutList(s.found[q]); len(unlisted) > 0 {
			return s.describeUnlisted(unlisted[0])
		}
	}
	return ""
}

// firstGap passes over the queries that strangers can spoil.
func (s *search) firstGap(r evidence.Relay) error {
	for _, q := range s.queries {
		if gap := r.Gap(q); gap != nil && !q.OpenToStrangers() {
			return gap
		}
	}
	return nil
}
