package evidence

import (
	"hash/maphash"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// An Index answers queries from events that are in memory. The zero value is empty.
type Index struct {
	// lists are found by the hash of their key, which is far smaller than the key. Two
	// that share a hash do no harm, since each event is then held to the query.
	lists map[uint64][]*Event
}

var listSeed = maphash.MakeSeed()

func (x *Index) list(key listKey) []*Event { return x.lists[maphash.Comparable(listSeed, key)] }

// A listKey names one list of an index. An event is on several.
type listKey struct {
	id   string
	kind int
	tag  Tag
	// byLength is set for the lists that divide a series' heads by their length.
	// Those that cannot be read are under zero.
	byLength  bool
	leafCount uint64
}

// Add puts an event in the index.
func (x *Index) Add(e *Event) {
	x.addTo(listKey{id: e.ID}, e)
	x.addTo(listKey{kind: e.Kind}, e)
	var leafCount uint64
	if e.Claim != nil {
		leafCount = e.Claim.Passport.LeafCount
	}
	for _, tag := range e.Tags {
		if len(tag) < 2 || len(tag[0]) != 1 {
			continue
		}
		x.addTo(listKey{tag: Tag(tag)}, e)
		if Tag(tag).NamesSeries() {
			x.addTo(listKey{tag: Tag(tag), byLength: true, leafCount: leafCount}, e)
		}
	}
}

func (x *Index) addTo(key listKey, e *Event) {
	if x.lists == nil {
		x.lists = map[uint64][]*Event{}
	}
	hash := maphash.Comparable(listSeed, key)
	list := x.lists[hash]
	if len(list) == 0 || list[len(list)-1] != e { // an event may repeat a tag
		x.lists[hash] = append(list, e)
	}
}

// Find returns the events that match the query.
func (x *Index) Find(q Query) []*Event {
	if x.lists == nil {
		return nil
	}
	var events []*Event
	switch {
	case q.ID != "":
		events = slices.Clone(x.list(listKey{id: q.ID}))
	case q.Batch != anchor.ID{}:
		events = slices.Clone(x.list(listKey{tag: Tag(anchor.IDTag(q.Batch))}))
	case q.LeafCount != 0:
		unreadable := listKey{tag: q.Tag, byLength: true}
		sameLength := listKey{tag: q.Tag, byLength: true, leafCount: q.LeafCount}
		events = slices.Concat(x.list(unreadable), x.list(sameLength))
	case q.Tag != Tag{}:
		events = slices.Clone(x.list(listKey{tag: q.Tag}))
	default:
		for _, kind := range q.Topic.Kinds() {
			events = append(events, x.list(listKey{kind: kind})...)
		}
	}
	return slices.DeleteFunc(events, func(e *Event) bool { return !q.Matches(e) })
}
