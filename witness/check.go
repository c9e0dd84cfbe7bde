// Package witness asks relays about an anchor and reports what their answers
// can and cannot support. Each question gets its own finding; there is no
// overall "verified". No answer from a relay says anything about the leaves:
// those findings need the auditor's own manifest.
//
// The packages below this one hold the formats.
package witness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// A Query is what an auditor asks, and whom they trust.
type Query struct {
	Target Target
	// Source, if set, narrows the claims that fit the target.
	Source anchor.Source
	// Signers are the keys whose anchors count. With none, the report only
	// lists candidates.
	Signers []relay.PublicKey
	// Relays are asked in parallel. One that is named twice counts once.
	Relays []relay.URL
	// Quorum is how many must serve the event. Zero means a majority.
	Quorum int
	// Manifest, if set, is the auditor's copy of the steps.
	Manifest *manifest.Manifest
}

// DefaultTimeout bounds a check whose context has no deadline.
const DefaultTimeout = 10 * time.Second

// Check asks the relays, until the context's deadline at most. What relays do
// is never an error: it is in the report. An error means that the query is bad.
func Check(ctx context.Context, q Query) (*Report, error) {
	if err := q.normalise(); err != nil {
		return nil, err
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, DefaultTimeout)
		defer cancel()
	}
	s, err := newSurvey(ctx, q.Relays)
	if err != nil {
		return nil, err
	}
	defer s.close()

	var matches []match
	badInHand := false // such an event fails whoever signed it
	if ev := q.Target.event; ev != nil {
		matches = []match{newMatch(ev, relay.Verify(ev))}
		badInHand = matches[0].fault() != nil
	} else {
		searching, cancel := context.WithTimeout(ctx, searchTime(ctx))
		s.search(searching, q.filters())
		cancel()
		matches = q.shortlist(s)
	}

	r := newReport(q.Quorum)
	switch {
	case len(matches) == 0:
		r.Relays = s.report(nil)
		r.findNothing(q)
	case len(matches) > 1 || len(q.Signers) == 0 && !badInHand:
		r.Relays = s.report(matches)
		r.findCandidates(q, matches)
	default:
		m := matches[0]
		if !q.fitsSource(m) {
			return nil, fmt.Errorf("the target is an anchor of source %q, not %q", m.claim.Source, q.Source)
		}
		if m.forged == nil {
			s.confirm(ctx, m.event)
		}
		r.Relays = s.report(matches)
		r.findEvent(q, m)
	}
	r.findSteps(q.Manifest)
	return r, nil
}

// searchTime keeps a fifth of the time back, so that one silent relay cannot
// use up the others' chance to be asked for the event by its id.
func searchTime(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline) / 5 * 4
}

func (q *Query) normalise() error {
	var relays []relay.URL
	for _, url := range q.Relays {
		if !slices.ContainsFunc(relays, func(u relay.URL) bool { return u.String() == url.String() }) {
			relays = append(relays, url)
		}
	}
	q.Relays = relays
	switch {
	case q.Target.event == nil && len(q.filters()) == 0:
		return errors.New("there is no target to check")
	case q.Target.event == nil && len(relays) == 0:
		return errors.New("name at least one relay to ask")
	case q.Quorum < 0 || q.Quorum > len(relays):
		return fmt.Errorf("a quorum of %d cannot be met by %d distinct relays", q.Quorum, len(relays))
	case q.Quorum == 0:
		q.Quorum = len(relays)/2 + 1
	}
	return nil
}
