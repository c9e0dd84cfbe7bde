package attest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/anchord/internal/calendar"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
)

// bitcoin gets OpenTimestamps proofs, in two steps that run side by side:
//
//  1. ots_submit.go gives a window of anchors to the calendars, and stores a pending
//     proof in each anchor's record.
//  2. ots_upgrade.go asks, for hours or days, for the path to a block. It then stores
//     the finished proof as an event, and has that delivered.
//
// All that must last is in the records, so any daemon of the journal can take either step.
type bitcoin struct {
	Config
	window time.Duration
	// submitTo are the first of allowed. No other server is ever asked anything.
	submitTo, allowed []*calendar.Calendar

	newAnchor, newWindow *pause.Signal

	// trouble says why the latest window was not submitted.
	trouble    atomic.Pointer[string]
	notAllowed atomic.Pointer[string]
	warnings   rate.Sometimes
}

// NewOTS returns the attester for some OpenTimestamps calendars.
func NewOTS(cfg Config, settings config.OTS) Attester {
	b := &bitcoin{
		Config:    cfg,
		window:    settings.Window.Duration,
		newAnchor: pause.NewSignal(),
		newWindow: pause.NewSignal(),
		warnings:  rate.Sometimes{Interval: time.Minute},
	}
	for _, url := range settings.Allowed() {
		b.allowed = append(b.allowed, calendar.New(url))
	}
	b.submitTo = b.allowed[:len(settings.Calendars)]
	return b
}

func (b *bitcoin) Notify() { b.newAnchor.Notify() }

func (b *bitcoin) Run(ctx context.Context) {
	var steps sync.WaitGroup
	if len(b.submitTo) > 0 {
		steps.Go(func() { b.submitWindows(ctx) })
	}
	steps.Go(func() { b.upgradeWindows(ctx) })
	steps.Wait()
	for _, c := range b.allowed {
		c.Close()
	}
}

func (b *bitcoin) Health() overview.Attester {
	proofs := &overview.Bitcoin{}
	proofs.Pending, proofs.PendingSince = b.Index.PendingBacklog()
	for _, c := range b.allowed {
		trouble, since := c.Trouble()
		proofs.Calendars = append(proofs.Calendars, overview.Calendar{URL: c.URL.String(), Trouble: trouble, TroubleSince: since})
	}
	if named := b.notAllowed.Load(); named != nil && proofs.Pending > 0 {
		proofs.NotAllowed = *named
	}
	health := overview.Attester{Kind: "ots", Bitcoin: proofs}
	health.Waiting, health.WaitingSince = b.Index.UnsubmittedBacklog()
	if trouble := b.trouble.Load(); trouble != nil && health.Waiting > 0 {
		health.Trouble = *trouble
	}
	return health
}

func (b *bitcoin) warnOf(c *calendar.Calendar, err error) {
	b.warnings.Do(func() {
		b.Log.Warn("a calendar failed; will retry, and `anchord doctor` says what to do", "calendar", c.URL, "err", err)
	})
}

// latestIf reads the anchors' records, and keeps those for which the index is still right.
func (b *bitcoin) latestIf(ctx context.Context, keys []journal.Key, wanted func(journal.Entry) bool) (entries []journal.Entry, err error) {
	for _, key := range keys {
		e, err := b.Journal.Latest(ctx, key)
		if err != nil {
			return nil, err
		}
		if wanted(e) {
			entries = append(entries, e)
		}
	}
	return entries, nil
}
