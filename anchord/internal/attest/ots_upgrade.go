package attest

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/calendar"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// finishAtOnce is how many finished proofs are signed and then stored together.
const finishAtOnce = 64

// upgradeWait returns how long to leave a window of some age before asking about it
// again. It follows from the age alone, so a restart does not begin the waits anew.
func upgradeWait(age time.Duration) time.Duration {
	const overdue = 7 * 24 * time.Hour
	wait := min(max(2*age, time.Second), time.Hour)
	if age > overdue {
		wait = 24 * time.Hour
	}
	// A calendar is left alone after a failure. If windows kept in step, one that it
	// always fails on would keep it from ever being asked about the others.
	return wait - rand.N(wait/4)
}

// An upgradeSchedule has the time at which each window is next asked about. A window
// that it lacks is asked about at once.
type upgradeSchedule map[index.Window]time.Time

func (b *bitcoin) upgradeWindows(ctx context.Context) {
	schedule := upgradeSchedule{}
	for wait := time.Second; ctx.Err() == nil; {
		err := b.upgradeDue(ctx, schedule)
		if err == nil {
			wait = time.Second
			b.newWindow.Wait(ctx, schedule.untilNext())
			continue
		}
		// The journal or the signer is away, which is reported elsewhere.
		b.Log.Debug("pending proofs cannot be finished now", "err", err)
		pause.For(ctx, wait)
		wait = min(2*wait, longestWait)
	}
}

// untilNext is bounded, so that another daemon's windows are found too.
func (s upgradeSchedule) untilNext() time.Duration {
	wait := longestWait
	for _, due := range s {
		wait = min(wait, time.Until(due))
	}
	return wait
}

func (b *bitcoin) upgradeDue(ctx context.Context, schedule upgradeSchedule) error {
	if err := b.Index.Sync(ctx); err != nil {
		return err
	}
	pending := map[index.Window]bool{}
	for _, w := range b.Index.PendingWindows() {
		pending[w] = true
		if time.Now().Before(schedule[w]) {
			continue
		}
		if err := b.upgradeWindow(ctx, w); err != nil {
			return err
		}
		schedule[w] = time.Now().Add(upgradeWait(b.Journal.Now().Sub(w.SubmittedAt)))
	}
	for w := range schedule {
		if !pending[w] {
			delete(schedule, w)
		}
	}
	return nil
}

// upgradeWindow asks about one of the window's proofs, since they all have the same promises.
func (b *bitcoin) upgradeWindow(ctx context.Context, w index.Window) error {
	keys := b.Index.PendingIn(w)
	if len(keys) == 0 {
		return nil
	}
	first, err := b.Journal.Latest(ctx, keys[0])
	if err != nil || !first.AwaitsBlock() {
		return err
	}
	sample, err := ots.Parse(first.OTS.Pending)
	if err != nil {
		b.Log.Error("a stored proof cannot be read; check who may write the journal", "id", first.AnchorID, "err", err)
		return nil
	}
	upgrades := b.askForUpgrades(ctx, sample)
	if len(upgrades) == 0 {
		return nil
	}
	for keys := range slices.Chunk(keys, finishAtOnce) {
		if err := b.finish(ctx, keys, upgrades); err != nil {
			return err
		}
	}
	return nil
}

// An upgrade is a calendar's path from a commitment to a block.
type upgrade struct{ commitment, answer []byte }

func (b *bitcoin) askForUpgrades(ctx context.Context, sample *ots.Proof) (upgrades []upgrade) {
	asking, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var mu sync.Mutex
	var requests sync.WaitGroup
	for _, promise := range sample.Promises() {
		for _, c := range b.calendarsFor(promise) {
			requests.Go(func() {
				if answer, ok := b.askForUpgrade(asking, c, sample, promise); ok {
					time.AfterFunc(stragglerWait, func() { stop(errStraggler) })
					mu.Lock()
					defer mu.Unlock()
					upgrades = append(upgrades, upgrade{promise.Commitment, answer})
				}
			})
		}
	}
	requests.Wait()
	return upgrades
}

// calendarsFor returns the allowed calendar that a promise names. If it names another,
// those that were given the window are asked, since one may only have a second name.
func (b *bitcoin) calendarsFor(promise ots.Promise) []*calendar.Calendar {
	for _, c := range b.allowed {
		if c.URL.Is(promise.Calendar) {
			return []*calendar.Calendar{c}
		}
	}
	b.notAllowed.Store(&promise.Calendar)
	return b.submitTo
}

func (b *bitcoin) askForUpgrade(ctx context.Context, c *calendar.Calendar, sample *ots.Proof, promise ots.Promise) (answer []byte, ok bool) {
	answer, err := c.Upgrade(ctx, promise.Commitment, func(answer []byte) error {
		extended, err := sample.Extend(promise.Commitment, answer)
		if err == nil && len(extended.Blocks()) == 0 {
			return calendar.ErrNotYet
		}
		return err
	})
	if err != nil && ctx.Err() == nil && !errors.Is(err, calendar.ErrNotYet) && !errors.Is(err, calendar.ErrResting) {
		b.warnOf(c, err)
	}
	return answer, err == nil
}

// A finishedProof is signed, and not yet stored.
type finishedProof struct {
	carrier *nostr.Event
	height  uint32
}

// finish stores each proof's event before any relay gets it, as with an anchor's.
func (b *bitcoin) finish(ctx context.Context, keys []journal.Key, upgrades []upgrade) error {
	entries, err := b.latestIf(ctx, keys, journal.Entry.AwaitsBlock)
	if err != nil {
		return err
	}
	finished := map[anchor.ID]finishedProof{}
	for _, e := range entries {
		proof := upgraded(e.Record, upgrades)
		if proof == nil {
			continue
		}
		carrier, err := proof.Event(e.Event, b.Journal.Now())
		if err != nil {
			return err
		}
		if err := b.Key.SignEvent(ctx, carrier); err != nil {
			return err
		}
		finished[e.AnchorID] = finishedProof{carrier, proof.Blocks()[0].Height}
	}
	err = b.Journal.UpdateAll(ctx, entries, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		proof, ok := finished[prev.AnchorID]
		if !ok {
			return nil, nil
		}
		return lifecycle.FinishProof(prev.Record, proof.carrier, proof.height, now), nil
	})
	// After an error, some may have been stored all the same. A sweep finds any that are missed here.
	stored, _ := b.latestIf(ctx, keys, func(e journal.Entry) bool { return e.OTS != nil && e.OTS.Event != nil })
	for _, e := range stored {
		b.Deliver(e)
	}
	return err
}

// upgraded returns a record's proof with each upgrade that fits it, or nil if none does.
// The other calendars' promises stay in it, in case the one that answered was wrong.
func upgraded(r record.Record, upgrades []upgrade) *ots.Proof {
	proof, err := ots.Parse(r.OTS.Pending)
	if err != nil {
		return nil
	}
	for _, u := range upgrades {
		if extended, err := proof.Extend(u.commitment, u.answer); err == nil {
			proof = extended
		}
	}
	if len(proof.Blocks()) == 0 {
		return nil
	}
	return proof
}
