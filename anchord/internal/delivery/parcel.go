package delivery

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A parcel is one anchor on its way to relays. The couriers share a new
// anchor's parcel, so that their answers seldom race for the journal, and those
// that arrive during one write make the next record together.
type parcel struct {
	key journal.Key
	// began is the record that delivery started from. It never changes.
	began record.Record

	mu    sync.Mutex
	heard []record.Relay // not yet recorded

	writing sync.Mutex
	latest  journal.Entry
}

func newParcel(e journal.Entry) *parcel {
	return &parcel{key: journal.KeyOf(e.Record), began: e.Record, latest: e}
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
