package witness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// gather fills the survey with all that a group's findings need from relays,
// and settles on each inquiry's subject.
func (c *checker) gather(ctx context.Context, s *survey, group []*inquiry) {
	var asked questions
	for _, in := range group {
		in.takeFile()
		if id := in.Target.eventID; id != nil {
			asked.ids = append(asked.ids, id.String())
		}
		asked.add(in.Target.tags()...)
	}
	if filters := asked.next(authors(c.trust.Signers, nil)); len(filters) > 0 {
		// Time is kept back, so that one silent relay cannot use up the others'
		// chance to answer the questions that follow.
		searching, cancel := context.WithTimeout(ctx, c.timeout/5*3)
		s.search(searching, filters)
		cancel()
	}

	var subjects []*match
	var signedBy []string
	for _, in := range group {
		if in.settle(); in.subject != nil && in.subject.forged == nil {
			subjects, signedBy = append(subjects, in.subject), append(signedBy, in.subject.event.PubKey)
		}
	}
	keys := authors(c.trust.Signers, signedBy)
	if len(keys) > len(authors(c.trust.Signers, nil)) {
		clear(asked.done) // the search did not cover a signer whom nobody named
	}
	// Each relay goes on at its own pace from here.
	each(s.relays, func(r *surveyed) {
		s.confirm(ctx, r, subjects)
		s.followLeads(ctx, r, group, &questions{done: maps.Clone(asked.done)}, keys)
		if errors.Is(r.gap, errLate) {
			r.silences.Add(1)
		} else if r.gap == nil {
			r.silences.Store(0)
		}
	})
}

// maxRounds bounds how many links of a lineage are followed in each direction.
const maxRounds = 64

// followLeads searches one relay for what bears on the subjects, and then for
// what bears on that, until nothing new is left to ask.
func (s *survey) followLeads(ctx context.Context, r *surveyed, group []*inquiry, asked *questions, keys []string) {
	if len(keys) == 0 {
		return
	}
	filters := []nostr.Filter{{Kinds: []int{nostr.KindDeletion, kindVanish}, Authors: keys}}
	for range maxRounds {
		s.pool.mu.Lock()
		for _, in := range group {
			asked.add(in.leads()...)
		}
		s.pool.mu.Unlock()
		if filters = append(filters, asked.next(keys)...); len(filters) == 0 {
			return
		}
		s.scan(ctx, r, filters)
		filters = nil
	}
	r.note(fmt.Errorf("its line of successors is longer than the limit of %d", maxRounds))
}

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
func (q *questions) next(keys []string) (filters []nostr.Filter) {
	for ids := range slices.Chunk(q.ids, groupSize) {
		filters = append(filters, nostr.Filter{IDs: ids})
	}
	for name, values := range q.tags {
		for values := range slices.Chunk(values, groupSize) {
			filters = append(filters, nostr.Filter{Kinds: []int{anchor.Kind}, Authors: keys, Tags: nostr.TagMap{name: values}})
		}
	}
	q.ids, q.tags = nil, nil
	return filters
}
