package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/observation"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

// gather fills the survey with all that a group's findings need, and settles on
// each inquiry's subject. Only the archive can give an error.
func (c *checker) gather(ctx context.Context, s *survey, group []*inquiry) error {
	var asked questions
	var archiveErr error
	fromArchive := func(filters []nostr.Filter) {
		archiveErr = cmp.Or(archiveErr, s.pool.addFrom(c.query.Archive, filters))
	}
	fromArchive(c.search(ctx, s, group, &asked))

	var subjects []*match
	var signedBy []string
	for _, in := range group {
		if in.settle(); in.subject != nil && in.subject.forged == nil {
			subjects, signedBy = append(subjects, in.subject), append(signedBy, in.subject.event.PubKey)
		}
	}
	keys := authors(c.trust.Signers, signedBy)
	if len(keys) == 0 {
		return archiveErr
	} else if len(keys) > len(authors(c.trust.Signers, nil)) {
		clear(asked.done) // the search did not cover a signer whom nobody named
	}
	var heads []*match // of series that other groups may share
	for _, m := range subjects {
		if c.many && m.claim != nil && m.claim.Series != "" {
			heads, asked.done[[2]string(anchor.SeriesTag(m.claim.Series))] = append(heads, m), true
		}
	}
	trusted, anyones := c.timeFilters(subjects, keys)
	l := leads{s, group, asked.done, keys, append(trusted, nostr.Filter{Kinds: []int{nostr.KindDeletion, anchor.KindVanish}, Authors: keys})}

	// Each relay goes on at its own pace from here.
	each(s.relays, func(r *surveyed) {
		s.confirm(ctx, r, subjects)
		c.probeBatches(ctx, s, r, keys)
		c.addSameLength(ctx, s, r, heads)
		r.note(l.follow(func(filters []nostr.Filter) { s.scan(ctx, r, filters) }))
		s.glance(ctx, r, anyones)
		if errors.Is(r.gap, errLate) {
			r.silences.Add(1)
		} else if r.gap == nil {
			r.silences.Store(0)
		}
	})
	if c.query.Archive != nil {
		l.first, l.done = append(l.first, anyones...), nil
		_ = l.follow(fromArchive) // an archive makes no claim to be complete
	}
	return archiveErr
}

// search looks for the targets on the relays, and returns what it asked.
func (c *checker) search(ctx context.Context, s *survey, group []*inquiry, asked *questions) []nostr.Filter {
	// Time is kept back, so that one silent relay cannot use up the others'
	// chance to answer the questions that follow.
	ctx, cancel := context.WithTimeout(ctx, c.timeout/5*3)
	defer cancel()
	keys := authors(c.trust.Signers, nil)
	for _, in := range group {
		if in.takeFile(); c.many && in.Target.anchorID != nil {
			asked.add(anchor.IDTag(anchor.ID(*in.Target.anchorID)))
		}
	}
	// An anchor id wins over any other reading, so a long list tries that first.
	byID := asked.next(keys, groupSize)
	s.search(ctx, byID)
	for _, in := range group {
		if slices.ContainsFunc(in.shortlist(), func(m *match) bool { return in.Target.isID(m) && m.fitsSource(in.Source) && in.trusts(m) }) && c.many {
			continue
		}
		if id := in.Target.eventID; id != nil {
			asked.ids = append(asked.ids, id.String())
		}
		asked.add(in.Target.tags()...)
	}
	rest := asked.next(keys, groupSize)
	s.search(ctx, rest)
	return append(byID, rest...)
}

// timeFilters asks for the subjects' evidence of time. That of the keys which
// are meant to give it is asked for apart, so that strangers cannot bury it.
// Strangers' is worth a look for one anchor, to say why it does not count.
func (c *checker) timeFilters(subjects []*match, keys []string) (trusted, anyones []nostr.Filter) {
	f := nostr.Filter{Kinds: []int{observation.Kind, stamp.Kind}, Tags: nostr.TagMap{}, Limit: maxStrangers}
	for _, m := range subjects {
		f.Tags["e"] = append(f.Tags["e"], m.event.ID)
	}
	if len(subjects) == 0 || c.many && len(c.trust.Watchers)+len(c.trust.TSARoots) == 0 {
		return nil, nil
	}
	if !c.many {
		anyones = []nostr.Filter{f}
	}
	f.Authors = slices.Clone(keys)
	for _, watcher := range c.trust.Watchers {
		f.Authors = append(f.Authors, watcher.String())
	}
	return []nostr.Filter{f}, anyones
}

// leads are what is left to ask about a group's subjects.
type leads struct {
	survey *survey
	group  []*inquiry
	done   map[[2]string]bool
	keys   []string
	first  []nostr.Filter
}

// maxRounds bounds how many links of a lineage are followed in each direction.
const maxRounds = 64

// leadsPerFilter keeps these answers smaller than the search's. That shows them
// to be under the relay's cap, and saves reading a part of each again.
const leadsPerFilter = groupSize / 2

// follow asks for what bears on the subjects, and then for what bears on that,
// until nothing new is left to ask.
func (l leads) follow(ask func([]nostr.Filter)) error {
	asked, filters := questions{done: maps.Clone(l.done)}, slices.Clone(l.first)
	for range maxRounds {
		l.survey.pool.mu.Lock()
		for _, in := range l.group {
			asked.add(in.leads()...)
		}
		l.survey.pool.mu.Unlock()
		if filters = append(filters, asked.next(l.keys, leadsPerFilter)...); len(filters) == 0 {
			return nil
		}
		ask(filters)
		filters = nil
	}
	return fmt.Errorf("its line of successors is longer than the limit of %d", maxRounds)
}
