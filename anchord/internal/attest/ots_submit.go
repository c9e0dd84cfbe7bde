package attest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/calendar"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const (
	// maxWindow bounds the records that are held in memory. A full window does not wait.
	maxWindow = 4096
	// stragglerWait is how long the other calendars have, once one has answered.
	stragglerWait = 5 * time.Second
)

var (
	errNoCalendar = errors.New("no calendar took the latest window")
	errStraggler  = errors.New("it was over " + stragglerWait.String() + " slower than another calendar")
)

func (b *bitcoin) submitWindows(ctx context.Context) {
	for ctx.Err() == nil {
		submitted, err := b.submitWindow(ctx)
		if err != nil {
			b.trouble.Store(new(err.Error()))
			pause.For(ctx, min(b.window, longestWait))
			continue
		}
		b.trouble.Store(nil)
		switch {
		case submitted == 0:
			// The bound also finds what another daemon left.
			b.newAnchor.Wait(ctx, longestWait)
		case submitted < maxWindow:
			pause.For(ctx, b.window)
		}
	}
}

// submitWindow covers the oldest anchors that await a calendar. If the daemon crashes
// before it has stored all of their proofs, the rest go into the next window.
func (b *bitcoin) submitWindow(ctx context.Context) (submitted int, err error) {
	if err := b.Index.Sync(ctx); err != nil {
		return 0, err
	}
	entries, err := b.latestIf(ctx, b.Index.Unsubmitted(maxWindow), journal.Entry.AwaitsCalendar)
	if err != nil || len(entries) == 0 {
		return 0, err
	}
	events := make([]*nostr.Event, len(entries))
	places := map[anchor.ID]int{}
	for i, e := range entries {
		events[i] = e.Event
		places[e.AnchorID] = i
	}
	window, err := ots.NewWindow(events)
	if err != nil {
		return 0, err
	}
	answers := fitting(window, b.submit(ctx, window))
	if len(answers) == 0 {
		return 0, errNoCalendar
	}

	defer b.newWindow.Notify()
	submittedAt := b.Journal.Now().UTC()
	return len(entries), b.Journal.UpdateAll(ctx, entries, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		proof, err := window.Proof(places[prev.AnchorID], answers...)
		if err != nil {
			return nil, err
		}
		pending := record.OTS{Window: window.Digest(), SubmittedAt: submittedAt, Pending: proof.Bytes()}
		return lifecycle.KeepPendingProof(prev.Record, pending, now), nil
	})
}

// submit asks all the calendars at once, and returns the good answers.
func (b *bitcoin) submit(ctx context.Context, window *ots.Window) [][]byte {
	asking, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	hasPromise := func(answer []byte) error {
		proof, err := window.Proof(0, answer)
		if err == nil && (len(proof.Promises()) == 0 || len(proof.Blocks()) > 0) {
			return errors.New("the answer is not a pending proof")
		}
		return err
	}

	answers := make([][]byte, len(b.submitTo))
	var requests sync.WaitGroup
	for i, c := range b.submitTo {
		requests.Go(func() {
			answer, err := c.Submit(asking, window.Digest(), hasPromise)
			if err == nil {
				answers[i] = answer
				time.AfterFunc(stragglerWait, func() { stop(errStraggler) })
			} else if ctx.Err() == nil && !errors.Is(err, calendar.ErrResting) {
				b.warnOf(c, err)
			}
		})
	}
	requests.Wait()
	return slices.DeleteFunc(answers, func(answer []byte) bool { return answer == nil })
}

// fitting leaves out an answer that would take the proofs past a limit together with
// the others. No path in a window is longer than that of its first event.
func fitting(window *ots.Window, answers [][]byte) (kept [][]byte) {
	for _, answer := range answers {
		if _, err := window.Proof(0, append(kept, answer)...); err == nil {
			kept = append(kept, answer)
		}
	}
	return kept
}
