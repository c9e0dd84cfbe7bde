// Package board gathers what the status page, the metrics and `anchord status`
// show. It writes no record, and no read grows with the journal.
package board

import (
	"cmp"
	"context"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/attest"
	"github.com/nostranchor/nostr-anchor/anchord/internal/delivery"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/intake"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/anchord/internal/replicas"
	"github.com/nostranchor/nostr-anchor/anchord/internal/scopes"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Board reads a running daemon.
type Board struct {
	Journal   *journal.Journal
	Index     *index.Index
	Delivery  *delivery.Delivery
	Attesters []attest.Attester
	Queues    []journal.Queue
	Terms     func() lifecycle.Terms
	Signer    relay.PublicKey
	Intake    *intake.Intake
	Peers     *replicas.Peers
	Scopes    *scopes.Reviewer

	// RemoteSigner returns nil if the key is local.
	RemoteSigner func() *overview.RemoteSigner

	// Reload returns nil if there has been none.
	Reload func() *overview.Reload

	lags lagReader
}

// Figures returns what it could read, even with an error.
func (b *Board) Figures(ctx context.Context) (overview.Figures, error) {
	f, _, err := b.figures(ctx)
	return f, err
}

func (b *Board) figures(ctx context.Context) (overview.Figures, index.Tally, error) {
	now, terms := b.Journal.Now().UTC(), b.Terms()
	tally, err := b.Index.Tally()
	f := overview.Figures{
		At: now, Signer: b.Signer.String(), Quorum: terms.Policy.Quorum, Require: terms.Policy.Require,
		States: tally.States, UnfinishedSince: tally.UnfinishedSince, EventsLastHour: tally.EventsLastHour,
		Relays: b.Delivery.Health(), Completions: tally.Completions,
	}
	if err == nil {
		f.Acting, err = b.acting()
	}
	f.RemoteSigner = b.RemoteSigner()
	if reload := b.Reload(); reload != nil {
		f.Reload = *reload
	}
	f.Journal = b.journalHealth()
	f.Rebuild = b.Index.Rebuild()
	f.InputsDropped = b.Intake.Dropped()
	f.ReplicasDiffering = b.Peers.Differing()
	for _, a := range b.Attesters {
		f.Attesters = append(f.Attesters, a.Health())
	}
	for i := range f.Relays {
		f.Relays[i].Local = f.Relays[i].URL == terms.LocalRelay
		f.Relays[i].Operator = OperatorOf(terms.Policy, f.Relays[i].URL)
	}
	for _, q := range b.Queues {
		backlog, queueErr := b.Journal.Backlog(ctx, q)
		if queueErr != nil {
			return f, tally, queueErr
		}
		f.Queued += backlog.Waiting
		if f.QueuedSince.IsZero() || !backlog.Since.IsZero() && backlog.Since.Before(f.QueuedSince) {
			f.QueuedSince = backlog.Since
		}
	}
	var usageErr error
	f.Journal.Bytes, f.Journal.MaxBytes, usageErr = b.Journal.Usage(ctx)
	if usageErr == nil {
		f.Subscribers = b.lags.read(ctx, b.Journal)
	}
	return f, tally, cmp.Or(usageErr, err)
}

// OperatorOf returns who runs a relay, if the policy states that.
func OperatorOf(p record.Policy, url string) string {
	for _, r := range p.Relays {
		if r.URL == url {
			return r.Operator
		}
	}
	return ""
}

func (b *Board) acting() (a overview.Acting, err error) {
	if a.Contested, a.Stranded, err = b.Index.BlockedScopes(); err != nil {
		return a, err
	}
	a.ForScope, a.ForAnchor, err = b.Index.UnfinishedExecutions()
	return a, err
}

func (b *Board) journalHealth() (health overview.Journal) {
	health.Stream = b.Journal.Stream()
	select {
	case <-b.Journal.Scanned():
		health.Scanned = true
		health.ScannedAt = b.Journal.ScannedAt()
	default:
	}
	if loss := b.Journal.Loss(); loss.Err() != nil {
		health.LostRecords = loss.Count()
		health.Loss = loss.String()
		health.LossFoundAt = b.Journal.LossFoundAt()
		if !health.Scanned {
			health.Loss += ", and it is still being read for more"
		}
	}
	return health
}

// Overview adds the problems, and the anchors most worth a look. With an error, it
// returns what it could read.
func (b *Board) Overview(ctx context.Context) (overview.Overview, error) {
	behind := !b.catchUp(ctx)
	f, tally, err := b.figures(ctx)
	o := overview.Overview{Figures: f}
	if f.Journal.Loss != "" {
		err = nil // no record can be read, and the loss says why
	} else if err == nil {
		o.Behind = behind
		err = b.addAnchors(ctx, &o, tally)
	}
	o.Problems = overview.FindProblems(o, b.Intake.Batch.Window.Duration)
	return o, err
}

func (b *Board) addAnchors(ctx context.Context, o *overview.Overview, tally index.Tally) (err error) {
	o.UnfinishedCount, o.StuckCount = b.Index.CountUnfinished()
	if o.Unfinished, err = b.read(ctx, o.Figures, tally.Unfinished); err != nil {
		return err
	}
	if o.Recent, err = b.read(ctx, o.Figures, tally.Recent); err != nil {
		return err
	}
	oldestStuck, _, err := b.Index.Waiting(overview.StuckAnchors, "", nil, 1)
	if err != nil {
		return err
	}
	rows, err := b.read(ctx, o.Figures, oldestStuck)
	if len(rows) > 0 {
		o.StuckSince = rows[0].At
	}
	return err
}

// catchUp lets the index show what was just stored, but does not wait out a rebuild.
func (b *Board) catchUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return b.Index.Sync(ctx) == nil && b.Scopes.Review(ctx) == nil
}
