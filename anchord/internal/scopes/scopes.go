// Package scopes tells the operator what keeps services from acting: rivals, scopes
// that have nothing left to act on, and executions that stay unfinished. No refusal
// rests on it, since package control reads the journal for itself.
package scopes

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
)

const (
	// interval spaces the passes, so that a scope which keeps changing costs little.
	interval = time.Second
	page     = 256
	// A review reads a name's newest few anchors, and if those are not rivals, up to maxAnchors.
	fewAnchors = 4
	maxAnchors = 1000
	// overdue is how long an execution may be unfinished before the log says so, and how
	// often it says so again.
	overdue = 5 * time.Minute
)

// A Reviewer looks at each name that the index has queued.
type Reviewer struct {
	index *index.Index
	now   func() time.Time
	log   *slog.Logger

	reviewing *semaphore.Weighted
	// warnings keeps a producer that makes many rivals from flooding the log.
	warnings *rate.Limiter
}

// New returns a reviewer.
func New(x *index.Index, now func() time.Time, log *slog.Logger) *Reviewer {
	return &Reviewer{index: x, now: now, log: log, reviewing: semaphore.NewWeighted(1), warnings: rate.NewLimiter(1, 100)}
}

// Run works until ctx ends.
func (r *Reviewer) Run(ctx context.Context) {
	reminder := rate.Sometimes{Interval: overdue}
	for pause.For(ctx, interval) {
		if err := r.Review(ctx); err != nil && ctx.Err() == nil {
			r.log.Warn("scopes were not checked for rivals; will retry", "err", err)
		}
		unfinished, _, err := r.index.UnfinishedExecutions()
		if err != nil || unfinished.Count == 0 || !r.index.IsCaughtUp() || r.now().Sub(unfinished.Since()) < overdue {
			continue
		}
		reminder.Do(func() {
			oldest := unfinished.Oldest[0]
			r.log.Warn("an execution was redeemed and is still not done; see anchord list --unfinished",
				"execution", oldest.ID, "id", oldest.AnchorID, "redeemed_at", oldest.RedeemedAt, "unfinished", unfinished.Count)
		})
	}
}

// Review makes one pass over the queue. While the index is rebuilt it does nothing,
// since the index then lacks anchors.
func (r *Reviewer) Review(ctx context.Context) error {
	if !r.index.IsCaughtUp() {
		return nil
	}
	if err := r.reviewing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.reviewing.Release(1)
	for after := (index.Name{}); ; {
		reviews, err := r.index.QueuedReviews(after, page)
		if err != nil || len(reviews) == 0 {
			return err
		}
		for i := range reviews {
			if err := r.review(ctx, &reviews[i]); err != nil {
				return err
			}
		}
		if err := r.index.SaveReviews(reviews); err != nil {
			return err
		}
		for _, review := range reviews {
			r.warn(review)
		}
		after = reviews[len(reviews)-1].Name
	}
}

func (r *Reviewer) review(ctx context.Context, review *index.Review) error {
	anchors, err := r.index.Named(ctx, review.Name, fewAnchors)
	if err == nil && len(anchors) == fewAnchors && rivalsAmong(anchors) == nil {
		anchors, err = r.index.Named(ctx, review.Name, maxAnchors)
	}
	if err != nil || len(anchors) == 0 {
		return err
	}
	if rivals := rivalsAmong(anchors); rivals != nil {
		review.Contested = describe(review.Name, rivals...)
		review.Contested.Since = index.Made(rivals[1]).UTC()
		return nil
	}
	if !review.Name.IsScope() || slices.ContainsFunc(anchors, isLive) {
		return nil
	}
	last := anchors[0]
	acted, err := r.index.WasActedOn(last.Source, last.Claim.Scope)
	if !acted {
		review.Stranded = describe(review.Name, last)
		review.Stranded.Since = last.At
	}
	return err
}

func isLive(e journal.Entry) bool { return lifecycle.Live(e.Record) }

// rivalsAmong returns two live anchors that are rivals, the earlier first, or else nil.
func rivalsAmong(newestFirst []journal.Entry) []journal.Entry {
	for i, later := range newestFirst {
		for _, earlier := range newestFirst[i+1:] {
			if isLive(later) && lifecycle.IsRival(earlier.Record, later.Record) {
				return []journal.Entry{earlier, later}
			}
		}
	}
	return nil
}

func describe(name index.Name, anchors ...journal.Entry) *overview.Scope {
	claim := anchors[0].Claim
	s := &overview.Scope{Source: claim.Source}
	if name.IsScope() {
		s.Scope = claim.Scope
	} else {
		s.Series = claim.Series
		s.LeafCount = claim.Passport.LeafCount
	}
	for _, e := range anchors {
		s.Anchors = append(s.Anchors, e.AnchorID)
	}
	return s
}

func (r *Reviewer) warn(review index.Review) {
	if !review.IsNews || !r.warnings.Allow() {
		return
	}
	if s := review.Contested; s != nil {
		r.log.Warn("two anchors are rivals; supersede or cancel the one that is wrong",
			"source", s.Source, "scope", s.Name(), "id", s.Anchors[0], "rival", s.Anchors[1])
	} else if s := review.Stranded; s != nil {
		r.log.Info("a scope has nothing to act on until its next anchor is stored", "source", s.Source, "scope", s.Name(), "last", s.Anchors[0])
	}
}
