package delivery

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A parcel is one anchor on its way to relays. The couriers share a new
// anchor's parcel, so that their answers seldom race for the journal, and those
// that arrive together make one record.
type parcel struct {
	key journal.Key
	// began is the record that delivery started from. It never changes.
	began record.Record

	mu    sync.Mutex
	heard []record.Relay // not yet recorded
	// awaited are the relays that should answer soon. together is closed once they
	// have, and enough once those that have would complete the anchor.
	awaited          []string
	together, enough chan struct{}

	writing sync.Mutex
	latest  journal.Entry
}

func newParcel(e journal.Entry) *parcel {
	return &parcel{key: journal.KeyOf(e.Record), began: e.Record, latest: e}
}

// How long an answer waits for those of the other relays. Each wait that
// succeeds saves a record, and only the first can put off a completion.
const (
	completionLinger = 5 * time.Millisecond
	linger           = 150 * time.Millisecond
)

// await must be called before the parcel is shared.
func (p *parcel) await(relays []string) {
	if len(relays) > 1 {
		p.awaited, p.together, p.enough = relays, make(chan struct{}), make(chan struct{})
	}
}

// answered stops anyone from waiting for the relay.
func (p *parcel) answered(url string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.awaited, url); i >= 0 {
		if p.awaited = slices.Delete(p.awaited, i, i+1); len(p.awaited) == 0 {
			close(p.together)
		}
	}
}

// gather adds one relay's news, and gives the others a moment to add theirs. With
// a backlog, fewer records do more for the delay than an early one would.
func (p *parcel) gather(ctx context.Context, news record.Relay, backlog bool) {
	p.mu.Lock()
	before := p.began.Policy.Count(p.heard)
	p.heard = append(p.heard, news)
	enough := p.enough
	if quorum := p.began.Policy.Quorum; enough != nil && before < quorum && p.began.Policy.Count(p.heard) >= quorum {
		close(enough)
		p.enough = nil
	}
	p.mu.Unlock()
	if p.answered(news.URL); p.together == nil {
		return
	}
	wait := time.NewTimer(linger)
	defer wait.Stop()
	if backlog {
		enough = nil
	} else if enough == nil {
		wait.Reset(completionLinger)
	}
	for {
		select {
		case <-enough:
			enough = nil
			wait.Reset(completionLinger)
			continue
		case <-p.together:
		case <-wait.C:
		case <-ctx.Done():
		}
		return
	}
}

func (p *parcel) current() record.Record {
	p.writing.Lock()
	defer p.writing.Unlock()
	return p.latest.Record
}

// record returns once the news is stored, or turns out to be none.
func (p *parcel) record(ctx context.Context, j *journal.Journal, log *slog.Logger, news ...record.Relay) error {
	p.mu.Lock()
	p.heard = append(p.heard, news...)
	p.mu.Unlock()

	p.writing.Lock()
	defer p.writing.Unlock()
	p.mu.Lock()
	heard := p.heard
	p.heard = nil
	p.mu.Unlock()
	if len(heard) == 0 {
		return nil // another courier has recorded it
	}

	var was record.State
	e, err := j.Update(ctx, p.latest, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		was = prev.State
		return lifecycle.Advance(prev.Stored, heard, now), nil
	})
	if p.latest = e; e.State != was {
		log.Info("anchor "+string(e.State), "source", e.Source, "id", e.AnchorID,
			"counted", e.Policy.Count(e.Relays), "quorum", e.Policy.Quorum)
	}
	return err
}
