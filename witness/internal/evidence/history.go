package evidence

import (
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// BatchTag is the tag of every batch's event.
var BatchTag = Tag(anchor.SourceTag(record.BatchSource))

// IsBatch reports whether the event is tagged as a batch, whether or not it can be read.
func (e *Event) IsBatch() bool {
	return e.Kind == anchor.Kind && e.Tags.FindWithValue(BatchTag[0], BatchTag[1]) != nil
}

// A History is all that some keys have published, as far as it was read. It is read
// once, and then answers queries without a request. A nil History has nothing.
type History struct {
	// ArchiveGap says why a watcher's archive, which was read into it, is not whole.
	ArchiveGap error

	lists  *Lists
	events []*Event
	index  Index
	// batches has each key's batches, and unexplained those that the lists do not explain.
	batches, unexplained map[string][]*Event
}

// NewHistory returns an empty history, for an auditor who holds these claims lists.
func NewHistory(lists *Lists) *History {
	return &History{lists: lists, batches: map[string][]*Event{}, unexplained: map[string][]*Event{}}
}

// Add takes a verified event. It returns the history's own copy of that signing.
func (h *History) Add(e *Event) *Event {
	if known := h.Signing(e.ID, e.Sig); known != nil {
		return known
	}
	h.events = append(h.events, e)
	h.index.Add(e)
	if e.IsBatch() {
		h.batches[e.PubKey] = append(h.batches[e.PubKey], e)
		if !h.lists.Explain(e) {
			h.unexplained[e.PubKey] = append(h.unexplained[e.PubKey], e)
		}
	}
	return e
}

// Signing returns the event with this id and signature, or nil.
func (h *History) Signing(id, sig string) *Event {
	for _, e := range h.index.Find(Query{ID: id}) {
		if e.Sig == sig {
			return e
		}
	}
	return nil
}

// Sort must follow the adding of events, so that no answer depends on the order in which they came.
func (h *History) Sort() {
	slices.SortFunc(h.events, Compare)
	for key := range h.batches {
		slices.SortFunc(h.batches[key], Compare)
		slices.SortFunc(h.unexplained[key], Compare)
	}
}

// Events returns all of them, oldest first. The caller must not change them.
func (h *History) Events() []*Event { return h.events }

// Find returns the events that answer a query.
func (h *History) Find(q Query) []*Event {
	switch {
	case h == nil:
		return nil
	// One batch that may hide members settles each of these. To give them all would
	// make every anchor of a long history look through every batch.
	case q.Tag == BatchTag && q.Author != "" && q.Unlisted:
		return firstMatch(h.unexplained[q.Author], q)
	case q.Tag == BatchTag && q.Author != "" && q.OneIsEnough:
		return firstMatch(h.batches[q.Author], q)
	default:
		return h.index.Find(q)
	}
}

func firstMatch(events []*Event, q Query) []*Event {
	if i := slices.IndexFunc(events, q.Matches); i >= 0 {
		return []*Event{events[i]}
	}
	return nil
}

// Holdings are the part of a [History] that one relay served.
type Holdings struct {
	History *History
	// SeenAt has the events that it served, by our clock.
	SeenAt map[*Event]time.Time
	// Read has each topic and author that it was asked for, as a query with only those
	// two fields. The value is nil if it was read to the end, and otherwise the gap.
	Read map[Query]error
	// Abandoned, if set, says why the relay is asked nothing more. It is the gap of
	// every query that Read does not cover.
	Abandoned error
}

// NewHoldings returns those of a relay that has yet to be read.
func NewHoldings(h *History) *Holdings {
	return &Holdings{History: h, SeenAt: map[*Event]time.Time{}, Read: map[Query]error{}}
}

// Covers reports whether the holdings answer a query, so that the relay need not be
// asked. It also returns that answer's gap.
func (h *Holdings) Covers(q Query) (covered bool, gap error) {
	if h == nil {
		return false, nil
	}
	if q.ID != "" && len(h.sightings(q)) > 0 {
		return true, nil
	}
	if gap, read := h.Read[Query{Topic: q.Topic, Author: q.Author}]; read {
		return true, gap
	}
	return h.Abandoned != nil, h.Abandoned
}

func (h *Holdings) sightings(q Query) (sightings []Sighting) {
	for _, e := range h.History.Find(q) {
		if at, served := h.SeenAt[e]; served {
			sightings = append(sightings, Sighting{Event: e, At: at})
		}
	}
	return sightings
}
