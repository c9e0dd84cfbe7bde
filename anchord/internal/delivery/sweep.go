package delivery

import (
	"context"
	"math/bits"
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// A sweep queues what the index says that a relay is owed. Retries back off by the
// anchor's age, which needs no state for each anchor: every 2^n seconds, a sweep of
// level n takes the anchors that are less than 2^(n+2) seconds old.
const (
	// fullSweepLevel takes anchors of any age, so 2^9 seconds is the longest wait.
	fullSweepLevel = 9
	// busySweepLevel is the lowest that runs while the queue has work. The index then
	// lags, and most of what it says is owed has just been delivered.
	busySweepLevel = 3
	// sweepPage is how many of one source's resends are queued at a time.
	sweepPage = 128
)

// A sweeper keeps one worker's lanes of resends filled.
type sweeper struct {
	worker *relayWorker
	// low says that a lane of resends is running out.
	low *pause.Signal

	mu sync.Mutex
	// requested are the sources that need a full sweep, as their anchors were
	// left out of the queue.
	requested map[anchor.Source]bool
}

// A sourceSweep is the sweep of one source's anchors.
type sourceSweep struct {
	scan *index.OwedScan
	// nextSince, if set, is where a sweep that fell due meanwhile is to begin.
	nextSince *time.Time
}

func newSweeper(w *relayWorker) *sweeper {
	return &sweeper{worker: w, low: pause.NewSignal(), requested: map[anchor.Source]bool{}}
}

// request asks for a full sweep of one source, within a second.
func (s *sweeper) request(source anchor.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requested[source] = true
}

func (s *sweeper) takeRequests() map[anchor.Source]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	requested := s.requested
	s.requested = map[anchor.Source]bool{}
	return requested
}

// noteTaken is told of each attempt that leaves the queue.
func (s *sweeper) noteTaken(l lane) {
	if l.kind == resends && s.worker.queue.lenOf(l) == sweepPage/2 {
		s.low.Notify()
	}
}

// run sweeps until the session ends. It begins with a full sweep.
func (s *sweeper) run(session context.Context) {
	sweeps := map[anchor.Source]*sourceSweep{}
	for second := uint(0); session.Err() == nil; {
		if s.beginSweeps(session, sweeps, bits.TrailingZeros(second)) == nil {
			second++
		}
		for next := time.Now().Add(time.Second); session.Err() == nil && time.Until(next) > 0; {
			s.refill(sweeps)
			s.low.Wait(session, time.Until(next))
		}
	}
}

// beginSweeps begins those that are due at this level.
func (s *sweeper) beginSweeps(session context.Context, sweeps map[anchor.Source]*sourceSweep, level int) error {
	w := s.worker
	full := level >= fullSweepLevel
	requested := s.takeRequests()
	if full || len(requested) > 0 {
		// What the index has not read yet would wait for the next full sweep.
		if err := w.Index.Sync(session); err != nil {
			for source := range requested {
				s.request(source)
			}
			return err
		}
	}
	retriesDue := level >= busySweepLevel || w.queue.len() == 0
	for _, source := range w.Index.SourcesOwed(w.url) {
		switch {
		case full || requested[source]:
			s.begin(sweeps, source, time.Time{})
		case retriesDue:
			s.begin(sweeps, source, w.Journal.Now().Add(-time.Second<<(level+2)))
		}
	}
	return nil
}

// begin sweeps a source's anchors from a date on, once its present sweep has ended.
func (s *sweeper) begin(sweeps map[anchor.Source]*sourceSweep, source anchor.Source, since time.Time) {
	switch present := sweeps[source]; {
	case present == nil:
		var until time.Time
		if !since.IsZero() {
			// An event that is dated ahead would otherwise be young for a long time.
			until = s.worker.Journal.Now()
		}
		sweeps[source] = &sourceSweep{scan: s.worker.Index.Owed(s.worker.url, source, since, until)}
	case present.nextSince == nil || since.Before(*present.nextSince):
		present.nextSince = &since
	}
}

// refill takes each sweep on until its lane is full or it has ended.
func (s *sweeper) refill(sweeps map[anchor.Source]*sourceSweep) {
	w := s.worker
	for source, sweep := range sweeps {
		for !sweep.scan.Done() && w.queue.lenOf(lane{source, resends}) < sweepPage {
			for _, key := range sweep.scan.Next(sweepPage) {
				w.resend(key)
			}
		}
		if !sweep.scan.Done() {
			continue
		}
		delete(sweeps, source)
		if sweep.nextSince != nil {
			s.begin(sweeps, source, *sweep.nextSince)
		}
	}
}
