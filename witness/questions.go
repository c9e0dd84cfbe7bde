package witness

import (
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// questions turns the tags and ids that a group needs into few filters.
type questions struct {
	ids  []string
	tags nostr.TagMap
	done map[[2]string]bool
}

func (q *questions) add(tags ...nostr.Tag) {
	if q.done == nil {
		q.done = map[[2]string]bool{}
	}
	for _, tag := range tags {
		if !q.done[[2]string(tag)] {
			if q.tags == nil {
				q.tags = nostr.TagMap{}
			}
			q.done[[2]string(tag)], q.tags[tag[0]] = true, append(q.tags[tag[0]], tag[1])
		}
	}
}

// authors returns the signers' keys and the others, as a filter names them.
func authors(signers []policy.Signer, others []string) []string {
	keys := slices.Clone(others)
	for _, s := range signers {
		keys = append(keys, s.Key.String())
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// next returns the filters for what has been added since the last call. They
// name the signers, so that no number of strangers' events can fill an answer.
func (q *questions) next(keys []string, perFilter int) (filters []nostr.Filter) {
	for ids := range slices.Chunk(q.ids, perFilter) {
		filters = append(filters, nostr.Filter{IDs: ids})
	}
	for name, values := range q.tags {
		for values := range slices.Chunk(values, perFilter) {
			filters = append(filters, nostr.Filter{Kinds: []int{anchor.Kind}, Authors: keys, Tags: nostr.TagMap{name: values}})
		}
	}
	q.ids, q.tags = nil, nil
	return filters
}
