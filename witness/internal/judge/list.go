package judge

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// A Selection says which of the signers' anchors to list. What is zero narrows nothing.
type Selection struct {
	Source       anchor.Source
	Since, Until time.Time
}

// A Listing is the signers' anchors, as far as the evidence shows them.
type Listing struct {
	// Anchors are oldest first. Untrusted counts those left out because their signer fails.
	Anchors   []Entry
	Untrusted int
	// Deletions are all of the signers' deletion requests.
	Deletions []Entry

	// Each of these says, by a relay's URL, why it may hold or have held anchors
	// that are not listed: it was not read to the end, it has a batch with no claims
	// list, or it has a deletion request or an event that expires.
	Unread, Batched, Removed map[string]error
}

// An Entry is one event of a listing.
type Entry struct {
	*evidence.Event
	Signer   Status
	ServedBy []policy.Relay
	// Witnessed is as in a report.
	Witnessed Finding
	// Rival is one that was listed, or would be under its source's other spelling.
	Rival *anchor.ID
}

type lister struct {
	*search
	anchorQueries, batches []evidence.Query
	anchors, requests      []*evidence.Event
	// listed are the batches of the period that have a claims list.
	listed []*evidence.Event
}

func newLister(sel Selection, e evidence.Evidence, t *Trust, now time.Time) *lister {
	l := &lister{search: newSearch(File{}, e, t, now)}
	for _, key := range t.keys {
		q := evidence.Query{Topic: evidence.Anchors, Author: key}
		if sel.Source != "" {
			q.Tag = evidence.Tag(anchor.SourceTag(sel.Source))
		}
		l.anchorQueries = append(l.anchorQueries, during(q, sel.Since, sel.Until))
	}
	for _, q := range l.batchQueries(t.keys, sel.Source) {
		q.Unlisted = false // a listing needs those that have a list too
		l.batches = append(l.batches, during(q, sel.Since, sel.Until))
	}
	l.listed = filter(l.find(l.batches...), l.hasList)
	l.anchors = l.find(l.anchorQueries...)
	l.requests = l.deletionRequests(t.keys)
	for _, e := range slices.Concat(l.anchors, l.listed, l.requests) {
		l.standing(e) // for a key that has ended, this looks up evidence of time
	}
	return l
}

// ListNeeds is [Needs] for a listing.
func ListNeeds(sel Selection, e evidence.Evidence, t *Trust, now time.Time) []evidence.Query {
	return newLister(sel, e, t, now).queries
}

// List returns the selected anchors, and what may be missing from them.
func List(sel Selection, e evidence.Evidence, t *Trust, now time.Time) *Listing {
	l := newLister(sel, e, t, now)
	l.anchors = evidence.Sorted(append(l.anchors, l.membersOf(l.listed, sel.Source)...))
	listing := &Listing{Unread: map[string]error{}, Batched: map[string]error{}, Removed: map[string]error{}}
	l.noteGaps(listing)
	allTime := sel.Since.IsZero() && sel.Until.IsZero()
	isWhole := allTime && len(listing.Unread)+len(listing.Batched)+len(listing.Removed) == 0
	lines := l.linesOf(l.bestFirst(filter(l.anchors, func(e *evidence.Event) bool { return e.Claim != nil && l.counts(e) })))
	for _, e := range l.anchors {
		switch {
		case sel.Source != "" && e.Claim != nil && e.Claim.Source != sel.Source:
			continue
		case !l.counts(e):
			listing.Untrusted++
			continue
		}
		entry := l.entry(e)
		if e.Claim != nil {
			// A link that is not listed could join two that look like rivals here.
			certain := func(other *evidence.Event) bool { return isWhole || len(lines.MissingLinks(e, other)) == 0 }
			if rivals := filter(lines.Rivals(e), certain); len(rivals) > 0 {
				entry.Rival = rivals[0].AnchorID
			}
		}
		listing.Anchors = append(listing.Anchors, entry)
	}
	for _, request := range l.requests {
		listing.Deletions = append(listing.Deletions, l.entry(request))
	}
	return listing
}

func (l *lister) entry(e *evidence.Event) Entry {
	queries := l.anchorQueries
	if e.Member != nil {
		queries = l.batches
	}
	return Entry{
		Event: e, Signer: l.standing(e).Status(), ServedBy: l.servers(e),
		Witnessed: l.quorum(l.presence([]*evidence.Event{e}, queries)),
	}
}

func (l *lister) whyNotListed(batch *evidence.Event) error {
	if l.heard.Lists == nil {
		return errors.New("the anchors in the signer's batches cannot be listed, since relays hold only each batch's root; ask for the claims lists")
	}
	return fmt.Errorf("the anchors in some batches cannot be listed: %s", l.describeUnlisted(batch))
}

func (l *lister) noteGaps(listing *Listing) {
	for _, r := range l.heard.Relays {
		for _, q := range slices.Concat(l.anchorQueries, l.batches, deletionQueries(l.trust.keys)) {
			if gap := r.Gap(q); gap != nil && listing.Unread[r.URL.String()] == nil {
				listing.Unread[r.URL.String()] = gap
			}
		}
	}
	for _, batch := range l.withoutList(l.find(l.batches...)) {
		for _, r := range l.servers(batch) {
			if listing.Batched[r.URL.String()] == nil {
				listing.Batched[r.URL.String()] = l.whyNotListed(batch)
			}
		}
	}
	if e := l.firstToExpire(slices.Concat(l.anchors, l.listed)); e != nil {
		for _, r := range l.servers(e) {
			listing.Removed[r.URL.String()] = errors.New(describeExpiry(e))
		}
	}
	for _, request := range l.requests {
		for _, r := range l.servers(request) {
			listing.Removed[r.URL.String()] = fmt.Errorf("anchors that were deleted cannot be listed, and one of the signer's keys asked for a deletion in event %s", request.ID)
		}
	}
}
