package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// An operator has three ways to keep an anchor out of a relay's complete answer:
// to put it in a batch whose claims list the auditor lacks, to ask the relay to delete
// it, or to let it expire.

// whyAbsenceIsUnproven says why the queries may have missed an anchor of the subject's
// operator and source. It returns a clause, or "" if the search was complete.
func (c *check) whyAbsenceIsUnproven(queries []evidence.Query) string {
	queries = slices.Concat(queries, c.ownCopyQueries(), c.ownBatchQueries(), deletionQueries(c.ownKeys()))
	if gap := c.whyIncomplete(queries); gap != "" {
		return gap
	}
	if reason := c.whyHidden(queries); reason != "" {
		return reason
	}
	if c.member != nil {
		queries = append(queries, c.amongAllBatches(c.event.PubKey, c.subject.Member)...)
	}
	return c.leftOut(c.event, queries)
}

// whyLinkMayExist says why an anchor that the queries did not find could still join
// two rivals, or returns "". Unlike a pass, a failure needs no relay to be asked.
func (c *check) whyLinkMayExist(links []evidence.Query) string {
	if len(links) == 0 {
		return ""
	}
	if gap := c.gapInAnswers(slices.Concat(links, c.ownBatchQueries(), deletionQueries(c.ownKeys()))); gap != "" {
		return gap
	}
	return c.whyHidden(links)
}

// whyHidden says which of the three ways the subject's operator has used, or returns "".
func (c *check) whyHidden(queries []evidence.Query) string {
	batches := c.find(c.ownBatchQueries()...)
	if c.member != nil {
		batches = append(batches, c.event)
	}
	if unlisted := c.withoutList(batches); len(unlisted) > 0 {
		return c.describeUnlisted(unlisted[0])
	}
	if request := c.findHidingRequest(c.ownKeys()); request != nil {
		return describeHiding(request)
	}
	if e := c.firstToExpire(append(c.find(queries...), c.event)); e != nil {
		return describeExpiry(e)
	}
	return ""
}

func (c *check) ownBatchQueries() []evidence.Query {
	if c.subject.Claim == nil {
		return nil
	}
	return c.batchQueries(c.ownKeys(), c.subject.Claim.Source)
}

// ownKeys returns every key of the subject's operator.
func (c *check) ownKeys() []string { return c.trust.keysWith(c.subject.PubKey) }

// firstToExpire returns an event that tells relays when to drop it. The daemon
// makes none, and others like it may be gone already.
func (s *search) firstToExpire(events []*evidence.Event) *evidence.Event {
	for _, e := range events {
		if e.Tags.Find("expiration") != nil && s.counts(e) {
			return e
		}
	}
	return nil
}

func describeExpiry(e *evidence.Event) string {
	return fmt.Sprintf("the signer set event %s to expire, and events that have expired cannot be seen", e.ID)
}

// batchQueries ask whether any of the keys signed a batch that could hold a
// trusted claim of the source, or with none given, of any. With claims lists, they
// ask for each such batch that has none.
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
				q.OneIsEnough = s.heard.Lists == nil
				q.Unlisted = s.heard.Lists != nil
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

// findHidingRequest returns a deletion request that may have removed something which
// we have not seen. A request names only an id, so it does no harm only if the
// event with that id can still be read.
func (s *search) findHidingRequest(keys []string) *evidence.Event {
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
	requests := c.deletionRequests(c.ownKeys())
	if len(requests) == 0 {
		return nil
	}
	ours := append([]*evidence.Event{c.event}, c.copies...)
	for _, h := range c.heads {
		ours = append(ours, h.copies...)
	}
	// One event is enough for each request, and one that can fail the check is best.
	certain, others := newDeletable(filter(ours, c.faultIsCertain)), newDeletable(ours)
	for _, request := range requests {
		if covered := cmp.Or(certain.coveredBy(request), others.coveredBy(request)); covered != nil {
			found = append(found, deletion{request, covered})
		}
	}
	return found
}

// deletable arranges some events by the two ways in which a request names them.
type deletable struct{ byID, oldestByKey map[string]*evidence.Event }

func newDeletable(events []*evidence.Event) deletable {
	d := deletable{byID: map[string]*evidence.Event{}, oldestByKey: map[string]*evidence.Event{}}
	for _, e := range events {
		if d.byID[e.ID] == nil { // several heads may share a batch's event
			d.byID[e.ID] = e
		}
		if oldest := d.oldestByKey[e.PubKey]; oldest == nil || e.CreatedAt < oldest.CreatedAt {
			d.oldestByKey[e.PubKey] = e
		}
	}
	return d
}

// coveredBy returns one of the events that a request asks to delete, or nil.
func (d deletable) coveredBy(request *evidence.Event) *evidence.Event {
	if oldest := d.oldestByKey[request.PubKey]; request.Kind == anchor.KindVanish && oldest != nil && oldest.CreatedAt <= request.CreatedAt {
		return oldest
	}
	for _, id := range DeletedIDs(request.Event) {
		if e := d.byID[id]; e != nil {
			return e
		}
	}
	return nil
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
