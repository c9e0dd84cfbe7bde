package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// An Execution is a service's one act for a scope. Its token has been redeemed.
type Execution struct {
	// ID depends only on the service's name, the source and the scope. Give it to the
	// system that you act on, as the idempotency key.
	ID string
	// Record is the first complete record of the anchor to act on.
	Record Record
	// Resumed means that an earlier call may have acted, in part or in whole.
	Resumed bool
}

// executionID hashes what producers chose, so that the id is short and plain enough for
// other systems' idempotency keys. It must never change, or every scope is acted on again.
func executionID(service string, source anchor.Source, scope string) string {
	return service + "/" + digest.Sum([]byte(string(source)+"\n"+scope)).String()
}

// ErrSkip is what a handler returns if it will never act for this scope. The execution
// is then marked done, and skipped.
var ErrSkip = errors.New("the handler skips this scope")

// Later returns what a handler returns to be called again after a wait. The execution
// is unfinished meanwhile. A restart or another replica may shorten the wait.
func Later(wait time.Duration) error { return laterError{max(wait, atOnce)} }

type laterError struct{ wait time.Duration }

func (e laterError) Error() string {
	return fmt.Sprint("the handler asks to be called again in ", e.wait)
}

const (
	// atOnce is the shortest wait. A wait of zero means that nothing is left to do.
	atOnce = time.Millisecond
	// The waits after a failure double from the first of these to the second.
	firstRetry = 250 * time.Millisecond
	lastRetry  = time.Minute
	// stepTimeout is how long a daemon that has died can hold up an execution.
	stepTimeout = 10 * time.Second
)

func backoff(attempts uint64) time.Duration { return min(firstRetry<<min(attempts-1, 10), lastRetry) }

// attempt takes one anchor as far as it can. It returns how long to wait before the
// next attempt, or zero if none is needed.
func (r *replica) attempt(ctx context.Context, rec Record, attempts uint64) (wait time.Duration) {
	if strings.HasPrefix(string(rec.Source), "_") || r.Wants != nil && !r.Wants(rec) {
		return 0
	}
	if rec.Claim.Scope == "" {
		r.Logger.Warn("an anchor is passed over, since it has no scope", "source", rec.Source, "id", rec.AnchorID)
		return 0
	}
	err := r.execute(ctx, Execution{ID: executionID(r.Name, rec.Source, rec.Claim.Scope), Record: rec})
	if later, ok := errors.AsType[laterError](err); ok {
		return later.wait
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		return atOnce // for another replica, or the next run
	}
	level := slog.LevelWarn
	if errors.Is(err, errOtherAnchor) {
		level = slog.LevelDebug
	}
	wait = backoff(attempts)
	r.Logger.Log(ctx, level, "a scope will be tried again", "source", rec.Source, "scope", rec.Claim.Scope, "id", rec.AnchorID, "in", wait, "err", err)
	return wait
}

// errOtherAnchor is for an anchor whose scope's execution is unfinished on another. That
// one's own record drives the execution, and any trouble is logged for it.
var errOtherAnchor = errors.New("the execution is under way on another anchor of the scope")

// execute returns nil if nothing is left to do for the anchor. A crash at any step
// leaves its record unacknowledged, and the refusal that the next attempt gets says
// how far this one came.
func (r *replica) execute(ctx context.Context, e Execution) error {
	err := r.redeem(ctx, e)
	refusal, refused := errors.AsType[*record.Error](err)
	switch {
	case refused && isUnfinishedOn(refusal, e.Record.AnchorID):
		e.Resumed = true
	case refused:
		return r.afterRefusal(ctx, e, refusal)
	case err != nil:
		return err
	}
	err = r.handle(ctx, e)
	if err != nil && !errors.Is(err, ErrSkip) {
		return fmt.Errorf("handler: %w", err)
	}
	return r.markDone(ctx, e.Record.AnchorID, record.Done{ExecutionID: e.ID, Skipped: err != nil})
}

func (r *replica) redeem(ctx context.Context, e Execution) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	token, _, err := r.client.UseOnceForScope(ctx, e.Record.AnchorID, e.ID, 0)
	if err == nil {
		_, err = r.client.Redeem(ctx, e.Record.AnchorID, e.ID, token)
	}
	return err
}

func isDone(refusal *record.Error) bool { return refusal.Done != nil && *refusal.Done }

func isUnfinishedOn(refusal *record.Error, id anchor.ID) bool {
	return refusal.AnchorID != nil && *refusal.AnchorID == id && !isDone(refusal)
}

// afterRefusal returns nil if the refusal is final.
func (r *replica) afterRefusal(ctx context.Context, e Execution, refusal *record.Error) error {
	switch {
	case isDone(refusal), refusal.Code == record.CodeSuperseded:
		return nil
	case refusal.Code == record.CodeAlreadyRedeemed:
		return fmt.Errorf("%w: %w", errOtherAnchor, refusal)
	case refusal.Code == record.CodeRival, refusal.Code == record.CodeWrongState:
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		if latest, err := r.client.Status(ctx, e.Record.AnchorID); err == nil && lifecycle.Ended(latest.Record) {
			return nil
		}
	}
	return fmt.Errorf("%s: %w", refusal.Code, refusal)
}

// doneAttempts is how often a replica tries to record an act, before it leaves that to
// the next attempt, which calls the handler again.
const doneAttempts = 5

// markDone tries once even after ctx has ended, since the act has happened.
func (r *replica) markDone(ctx context.Context, id anchor.ID, done record.Done) error {
	for attempts := uint64(1); ; attempts++ {
		marking, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
		_, err := r.client.done(marking, id, done)
		cancel()
		if err == nil || attempts == doneAttempts || !pause.For(ctx, backoff(attempts)) {
			return err
		}
	}
}
