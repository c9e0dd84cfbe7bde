package witness

import (
	"context"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/internal/audit"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/headers"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/ots"
)

// gather asks the relays, and then the source of Bitcoin headers. Each has its own
// timeout, so a source that is silent spoils no search.
func (c *checker) gather(ctx context.Context, cases []judge.Case) (evidence.Evidence, error) {
	known := evidence.Headers{}
	for {
		heard, err := c.gatherEvents(ctx, cases, known)
		if err != nil || !c.headers.Fill(ctx, known, c.neededHeaders(cases, heard)) {
			return heard, err
		}
		// A block can show that an ended key signed in time, which makes more events matter.
		if heard.Answers(c.needs(cases, heard)) {
			return heard, nil
		}
	}
}

func (c *checker) neededHeaders(cases []judge.Case, heard evidence.Evidence) (heights []uint32) {
	now := time.Now()
	for _, one := range cases {
		heights = append(heights, judge.NeededHeaders(one, heard, c.trust, now)...)
	}
	return heights
}

// addHeaders gives an audit the headers that its history's proofs name, now and after
// each further question to the relays. The source may be nil.
func addHeaders(ctx context.Context, a *audit.Audit, source *headers.Source) {
	if source == nil {
		return
	}
	a.Heard.Headers = evidence.Headers{}
	fill := func() { source.Fill(ctx, a.Heard.Headers, judge.HeightsIn(a.Heard.History.Events(), a.Trust)) }
	fill()
	askRelays := a.Ask
	a.Ask = func(queries []evidence.Query) {
		askRelays(queries)
		fill()
	}
}

// BitcoinProof returns the best OpenTimestamps proof of the report's event, or nil. That
// is the one that gave the earliest bound, or else the signer's, which may be pending or false.
func (r *Report) BitcoinProof() *ots.Proof { return r.basis().BitcoinProof() }
