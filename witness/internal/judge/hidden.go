package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// An operator has two ways to keep an anchor out of a relay's complete answer:
// to put it in a batch, or to ask the relay to delete it.

const signerBatches = "this signer batches, and relays cannot be searched for what was anchored in a batch"

// mayBeHidden says why the queries may have missed an anchor of the subject's
// operator and source. It returns a clause, or "" if the search was complete.
func (c *check) mayBeHidden(queries []evidence.Query) string {
	keys := c.trust.keysWith(c.subject.PubKey)
	var batches []evidence.Query
	if c.subject.Claim != nil {
		batches = c.batchQueries(keys, c.subject.Claim.Source)
	}
	queries = slices.Concat(queries, c.copyQueries(c.event), batches, deletionQueries(keys))
	if gap := c.incomplete(queries); gap != "" {
		return gap
	}
	if c.Target.Member != nil || len(c.find(batches...)) > 0 {
		return signerBatches
	}
	if request := c.hidingRequest(keys); request != nil {
		return describeHiding(request)
	}
	return c.leftOut(c.event, queries)
}

// batchQueries ask whether any of the keys signed a batch that could hold a
// trusted claim of the source, or with none given, of any.
func (s *search) batchQueries(keys []string, source anchor.Source) (queries []evidence.Query) {
	if strings.HasPrefix(string(source), "_") { // the daemon's own are never batched
		return nil
	}
	isSource := func(listed anchor.Source) bool { return strings.EqualFold(string(listed), string(source)) }
	for _, key := range keys {
		for _, entry := range s.trust.entries[key] {
			forSource := source == "" || entry.Sources == nil || slices.ContainsFunc(*entry.Sources, isSource)
			if forSource && !s.now.Before(entry.NotBefore) {
				q := anchorsUnder(key, entry, anchor.SourceTag(record.BatchSource))
				q.OneIsEnough = true
				queries = append(queries, q)
			}
		}
	}
	return queries
}

// deletionQueries take no account of periods. Relays obey a key's requests,
// whatever the policy says of that key.
func deletionQueries(keys []string) (queries []evidence.Query) {
	for _, key := range keys {
		queries = append(queries, evidence.Query{Topic: evidence.Deletions, Author: key})
	}
	return queries
}

func (s *search) deletionRequests(keys []string) []*evidence.Event {
	return s.find(deletionQueries(keys)...)
}

// DeletedIDs returns the ids that a request of kind 5 names.
func DeletedIDs(request *nostr.Event) (ids []string) {
	if request.Kind == nostr.KindDeletion {
		for tag := range request.Tags.FindAll("e") {
			ids = append(ids, strings.ToLower(tag[1]))
		}
	}
	return ids
}

// maxDeleted bounds how many deleted events are looked up to see what they were.
const maxDeleted = 100

// hidingRequest returns a deletion request that may have removed something which
// we have not seen. A request names only an id, so it does no harm only if the
// event with that id can still be read.
func (s *search) hidingRequest(keys []string) *evidence.Event {
	requests := s.deletionRequests(keys)
	var named []evidence.Query
	for _, request := range requests {
		ids := DeletedIDs(request.Event)
		byAddress := request.Tags.Find("a") != nil
		if !s.trusted(request) || len(ids) == 0 || byAddress || len(named)+len(ids) > maxDeleted {
			return request
		}
		for _, id := range ids {
			if new(digest.Digest).UnmarshalText([]byte(id)) != nil {
				return request
			}
			named = append(named, evidence.Query{ID: id})
		}
	}
	s.find(named...)
	unread := func(id string) bool { return len(s.find(evidence.Query{ID: id})) == 0 }
	for _, request := range requests {
		if slices.ContainsFunc(DeletedIDs(request.Event), unread) {
			return request
		}
	}
	return nil
}

func describeHiding(request *evidence.Event) string {
	return fmt.Sprintf("one of the signer's keys asked relays to delete events, in event %s, and what they removed cannot be seen", request.ID)
}

// A deletion is a request, and the event of ours that it covers.
type deletion struct{ request, covered *evidence.Event }

// deletions returns the operator's requests to delete the subject or a head, in
// any signing.
func (c *check) deletions() (found []deletion) {
	if c.subject == nil || !c.counts(c.subject) {
		return c.deletionsOfMissingEvent()
	}
	requests := c.deletionRequests(c.trust.keysWith(c.subject.PubKey))
	if len(requests) == 0 {
		return nil
	}
	ours := append([]*evidence.Event{c.event}, c.copies...)
	for _, h := range c.heads {
		ours = append(ours, h.copies...)
	}
	for _, request := range requests {
		named := map[string]bool{}
		for _, id := range DeletedIDs(request.Event) {
			named[id] = true
		}
		for _, e := range ours {
			erased := request.Kind == anchor.KindVanish && request.PubKey == e.PubKey && request.CreatedAt >= e.CreatedAt
			if named[e.ID] || erased {
				found = append(found, deletion{request, e})
			}
		}
	}
	return found
}

// deletionsOfMissingEvent covers an event id that no relay has. A relay that
// obeyed a request still shows the request.
func (c *check) deletionsOfMissingEvent() (found []deletion) {
	if len(c.candidates) > 0 || c.Target.EventID == nil {
		return nil
	}
	for _, request := range c.deletionRequests(c.trust.keys) {
		if slices.Contains(DeletedIDs(request.Event), c.Target.EventID.String()) {
			found = append(found, deletion{request: request})
		}
	}
	return found
}
