package witness

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/gather"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/policy"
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
	// Sharded has the URLs of the relays on which a crowded second was read by the
	// events' shard tag. That finds every anchor that this program signs. A signer
	// who leaves the tag off can hide one there.
	Sharded []string
}

// A Listed is one event of a [Listing], or one member of a batch.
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
// request, and the context the whole. With neither, a rate limit is waited out for
// two minutes at a time. The query's archive is not read. With its claims lists, each
// batch's members are listed too, at the batch's date.
func List(ctx context.Context, q Query, since, until time.Time) (*Listing, error) {
	trusted, err := q.Trust()
	if err != nil {
		return nil, err
	}
	if q.Offline || len(trusted.Relays) == 0 || len(trusted.Signers) == 0 {
		return nil, errors.New("name at least one relay to ask, and one signer")
	}
	opts := listOptions(ctx, q.Timeout, trusted.Relays)
	opts.Lists = (*evidence.Lists)(q.Claims)
	gatherer, err := gather.New(opts)
	if err != nil {
		return nil, err
	}
	defer gatherer.Close()
	trust := judge.NewTrust(trusted)
	selection := judge.Selection{Source: q.Source, Since: since, Until: until}
	heard, err := gatherer.Gather(ctx, func(soFar evidence.Evidence) []evidence.Query {
		return judge.ListNeeds(selection, soFar, trust, time.Now())
	})
	if err != nil {
		return nil, err
	}
	sharded := acceptShards(heard)
	judged := judge.List(selection, heard, trust, time.Now())

	l := &Listing{Untrusted: judged.Untrusted, Gaps: map[string]error{}, Sharded: sharded}
	for _, gaps := range []map[string]error{judged.Unread, judged.Batched, judged.Removed} {
		for url, gap := range gaps {
			l.Gaps[url] = errors.Join(l.Gaps[url], gap)
		}
	}
	for _, e := range judged.Anchors {
		listed := Listed{Candidate: judge.CandidateOf(e.Event), Signer: e.Signer, Rival: e.Rival}
		for _, r := range e.ServedBy {
			listed.ServedBy = append(listed.ServedBy, r.URL.String())
		}
		l.Anchors = append(l.Anchors, listed)
	}
	return l, nil
}

// listPatience outlasts the period of a limit for each minute.
const listPatience = 2 * time.Minute

func listOptions(ctx context.Context, timeout time.Duration, relays []policy.Relay) gather.Options {
	if timeout != 0 {
		return gather.Options{Relays: relays, Timeout: timeout}
	}
	if deadline, ok := ctx.Deadline(); ok {
		return gather.Options{Relays: relays, Timeout: time.Until(deadline)}
	}
	return gather.Options{Relays: relays, Timeout: DefaultTimeout, Patience: listPatience}
}

// acceptShards counts a listing of anchors as whole if it was read by shard, and
// returns the relays where that was so. A check never does, since it proves an absence.
func acceptShards(heard evidence.Evidence) (urls []string) {
	for _, r := range heard.Relays {
		for q, answer := range r.Answers {
			if q.Topic == evidence.Anchors && errors.Is(answer.Gap, relay.ErrSharded) {
				answer.Gap = nil
				r.Answers[q] = answer
				urls = append(urls, r.URL.String())
			}
		}
	}
	return slices.Compact(urls)
}
