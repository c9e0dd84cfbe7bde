package witness

import (
	"context"
	"errors"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
)

// A Listing is a signer's anchors, as far as some relays show them.
type Listing struct {
	// Anchors are in the order of created_at, which is the signer's claim.
	Anchors []Listed
	// Untrusted counts the events that were left out because the policy does not
	// trust their key at their date, or for their source.
	Untrusted int
	// Gaps says, by URL, why a relay may hold or have held anchors that are not
	// listed. The listing is whole only if there is none.
	Gaps map[string]error
}

// A Listed is one event of a [Listing].
type Listed struct {
	Candidate
	ServedBy []string `json:"served_by"`
	// Signer is Pass, or Unknown for an undated event of a key whose period has ended.
	Signer Status `json:"signer"`
	// Rival is set if the listing itself shows one. Only a check searches for them.
	Rival *anchor.ID `json:"rival,omitzero"`
}

// List returns the events of the query's signers and source that are dated in
// a period. A zero time leaves that end open. The query's timeout bounds each
// request, and the context the whole.
func List(ctx context.Context, q Query, since, until time.Time) (*Listing, error) {
	q.Archive = nil // a listing is of what relays hold
	c, err := newChecker(ctx, q)
	if err != nil {
		return nil, err
	}
	defer c.gatherer.Close()
	if q.Offline || len(c.trust.Relays) == 0 || len(c.trust.Signers) == 0 {
		return nil, errors.New("name at least one relay to ask, and one signer")
	}
	selection := judge.Selection{Source: q.Source, Since: since, Until: until}
	heard, err := c.gatherer.Gather(ctx, func(soFar evidence.Evidence) []evidence.Query {
		return judge.ListNeeds(selection, soFar, c.trust, time.Now())
	})
	if err != nil {
		return nil, err
	}
	judged := judge.List(selection, heard, c.trust, time.Now())

	l := &Listing{Untrusted: judged.Untrusted, Gaps: map[string]error{}}
	for _, gaps := range []map[string]error{judged.Unread, judged.Batched, judged.Removed} {
		for url, gap := range gaps {
			l.Gaps[url] = errors.Join(l.Gaps[url], gap)
		}
	}
	for _, e := range judged.Anchors {
		listed := Listed{Candidate: Candidate{AnchorID: e.AnchorID, Claim: e.Claim, Event: e.Event.Event}, Signer: e.Signer, Rival: e.Rival}
		for _, r := range e.ServedBy {
			listed.ServedBy = append(listed.ServedBy, r.URL.String())
		}
		l.Anchors = append(l.Anchors, listed)
	}
	return l, nil
}
