package witness

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// A Listing is a signer's anchors, as far as some relays show them.
type Listing struct {
	// Anchors are in the order of created_at, which is the signer's claim.
	Anchors []Listed
	// Gaps says, by URL, why a relay may hold anchors that are not listed.
	Gaps map[string]error
}

// A Listed is one event of a [Listing].
type Listed struct {
	Candidate
	ServedBy []string `json:"served_by"`
}

// List returns the events of the query's signers and source that are dated in
// a period. A zero time leaves that end open. The query's timeout bounds each
// request, and the context the whole.
func List(ctx context.Context, q Query, since, until time.Time) (*Listing, error) {
	c, err := newChecker(ctx, q, nil)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if len(c.links) == 0 || len(c.trust.Signers) == 0 {
		return nil, errors.New("name at least one relay to ask, and one signer")
	}
	filter := nostr.Filter{Kinds: []int{anchor.Kind}, Authors: authors(c.trust.Signers, nil)}
	if q.Source != "" {
		tag := anchor.SourceTag(q.Source)
		filter.Tags = nostr.TagMap{tag[0]: tag[1:]}
	}
	if !since.IsZero() {
		filter.Since = new(nostr.Timestamp(max(0, since.Unix())))
	}
	if !until.IsZero() {
		filter.Until = new(nostr.Timestamp(until.Unix()))
	}
	s := newSurvey(c.links)
	s.search(ctx, []nostr.Filter{filter})

	l := &Listing{Gaps: map[string]error{}}
	for _, r := range s.gaps() {
		l.Gaps[r.URL.String()] = r.gap
	}
	for _, m := range slices.SortedFunc(maps.Values(s.pool.byID), byAge) {
		listed := Listed{Candidate: m.candidate()}
		for _, r := range s.servers(m.event) {
			listed.ServedBy = append(listed.ServedBy, r.URL.String())
		}
		if m.fitsSource(q.Source) {
			l.Anchors = append(l.Anchors, listed)
		}
	}
	return l, nil
}
