package judge

import (
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

// Relays cannot be searched for a batch's members. Claims lists and a file's proofs
// can, and a member that they show is an anchor under each event that signs its batch.
// This file turns members into such anchors, so that the findings need not tell them
// from others: findMembers for a lookup, and membersOf for whole batches.

// A memberSearch is the members that fit one query, each with the queries for its batch.
type memberSearch struct {
	members []*evidence.Member
	batches [][]evidence.Query
	// gaps has, for each relay, why its answer to one of those was not complete.
	gaps []error
}

// A memberKey is one member under one signing of its batch.
type memberKey struct {
	batch eventKey
	id    anchor.ID
}

// takeMember keeps one of the file's members, if the file has its batch and its proof holds.
func (s *search) takeMember(stated Member) {
	batches := s.batchesInFile(stated.Batch.AnchorID)
	if len(batches) == 0 {
		return
	}
	m, err := evidence.ProvenMember(stated.Claim, stated.Batch, *batches[0].Claim)
	if err != nil {
		return
	}
	s.fileMembers = append(s.fileMembers, m)
	for _, lookup := range evidence.LookupsOf(&m.Claim, m.ID) {
		s.fileLookups[lookup] = append(s.fileLookups[lookup], m)
	}
}

func (s *search) batchesInFile(id anchor.ID) []*evidence.Event {
	return s.inFile.Find(evidence.Query{Topic: evidence.Anchors, Tag: evidence.BatchTag, Batch: id})
}

// membersInFile returns the file's members that have the tag, under the file's events.
func (s *search) membersInFile(tag evidence.Tag) (events []*evidence.Event) {
	for _, m := range s.fileLookups[evidence.Lookup{Tag: tag}] {
		for _, batch := range s.batchesInFile(m.Batch) {
			events = append(events, s.under(batch, m))
		}
	}
	return events
}

// under always gives the same pointer for one member under one event.
func (s *search) under(batch *evidence.Event, m *evidence.Member) *evidence.Event {
	key := memberKey{eventKey{batch.ID, batch.Sig}, m.ID}
	if s.memberEvents[key] == nil {
		s.memberEvents[key] = m.Under(batch)
	}
	return s.memberEvents[key]
}

// findMembers returns the members that would answer a query if each had its own event.
func (s *search) findMembers(q evidence.Query) (events []*evidence.Event) {
	found := s.memberSearch(q)
	if found == nil {
		return nil
	}
	for i, m := range found.members {
		signsIt := evidence.Query{Topic: evidence.Anchors, Author: q.Author, Since: q.Since, Until: q.Until, Batch: m.Batch}
		for _, batch := range filter(s.find(found.batches[i]...), signsIt.Matches) {
			events = append(events, s.under(batch, m))
		}
	}
	return events
}

// memberSearch returns nil if no member fits the query.
func (s *search) memberSearch(q evidence.Query) *memberSearch {
	if found := s.memberSearches[q]; found != nil || q.Topic != evidence.Anchors {
		return found
	}
	lookup := evidence.Lookup{Tag: q.Tag, LeafCount: q.LeafCount}
	members := slices.Concat(s.heard.Lists.Find(lookup), s.fileLookups[lookup])
	if len(members) == 0 {
		return nil
	}
	found := &memberSearch{members: members, gaps: make([]error, len(s.heard.Relays))}
	for _, m := range members {
		// The search for all batches passes over those that have a list, so whatever it
		// brought of this one is asked for too.
		byID := evidence.Query{Topic: evidence.Anchors, Author: q.Author, Since: q.Since, Until: q.Until, Tag: evidence.Tag(anchor.IDTag(m.Batch))}
		queries := append(s.amongAllBatches(q.Author, m), byID)
		found.batches = append(found.batches, queries)
		for i := range s.heard.Relays {
			if found.gaps[i] == nil {
				found.gaps[i] = s.gap(i, queries...)
			}
		}
	}
	s.memberSearches[q] = found
	return found
}

// amongAllBatches returns the queries for a member's batch, within the search for all
// of a key's batches. There are none unless it has a list.
func (s *search) amongAllBatches(key string, m *evidence.Member) []evidence.Query {
	if !s.heard.Lists.Has(m.Batch) {
		return nil
	}
	queries := s.batchQueries([]string{key}, m.Claim.Source)
	for i := range queries {
		queries[i].Unlisted = false
		queries[i].Batch = m.Batch
	}
	return queries
}

// membersOf returns the members of each batch that has a list. A source keeps to
// its own, in any letter case.
func (s *search) membersOf(batches []*evidence.Event, source anchor.Source) (events []*evidence.Event) {
	for _, batch := range batches {
		if batch.AnchorID == nil {
			continue
		}
		for _, m := range s.heard.Lists.Members(*batch.AnchorID, source) {
			events = append(events, m.Under(batch))
		}
	}
	return events
}

// hasList reports whether a batch hides none of its members. If no relay was asked, it
// also goes by what the bundle states, which is enough for a failure and never for a pass.
func (s *search) hasList(batch *evidence.Event) bool {
	if batch.AnchorID == nil {
		return false
	}
	return s.heard.Lists.Has(*batch.AnchorID) || len(s.heard.Relays) == 0 && s.statedLists[*batch.AnchorID]
}

func (s *search) withoutList(batches []*evidence.Event) []*evidence.Event {
	return filter(batches, func(batch *evidence.Event) bool { return !s.hasList(batch) })
}

const signerBatches = "this signer batches, and relays cannot be searched for what was anchored in a batch"

// describeUnlisted says in a clause why a batch's members cannot be searched.
func (s *search) describeUnlisted(batch *evidence.Event) string {
	if s.heard.Lists == nil {
		return signerBatches
	}
	if batch.AnchorID == nil {
		return fmt.Sprintf("the batch in event %s cannot be read, so no claims list can show its members", batch.ID)
	}
	for _, refusal := range s.heard.Lists.Refusals() {
		if refusal.Batch == *batch.AnchorID {
			return fmt.Sprintf("the claims list of batch %s was refused (%v)", batch.AnchorID, refusal.Err)
		}
	}
	missing := fmt.Sprintf("no claims list was given for batch %s", batch.AnchorID)
	for _, refusal := range s.heard.Lists.Refusals() {
		if refusal.Batch == (anchor.ID{}) {
			return fmt.Sprintf("%s, unless it is one that was refused (%v)", missing, refusal.Err)
		}
	}
	return missing
}
