package delivery

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// How long a result waits for those of the other relays. Each wait that succeeds
// saves a record.
const (
	mergeWait = 150 * time.Millisecond
	// quorumWait applies once the results so far complete the anchor.
	quorumWait = 5 * time.Millisecond
)

// The recorder writes every record that says what a relay did. Results for one
// anchor that arrive close together make one record, so that the workers do not
// race each other for the journal.
type recorder struct {
	journal *journal.Journal
	log     *slog.Logger

	// mu guards the map, and every trackedAnchor in it.
	mu      sync.Mutex
	anchors map[anchor.ID]*trackedAnchor
}

// A trackedAnchor is one that some worker has an attempt at.
type trackedAnchor struct {
	latest   journal.Entry
	attempts int
	// awaited are the relays whose first result should come soon.
	awaited []string
	// pending is the write that new results join, if one is waiting.
	pending *pendingWrite
	// writing keeps the anchor's writes in order.
	writing sync.Mutex
}

// A pendingWrite gathers results until its timer fires.
type pendingWrite struct {
	results []record.Relay
	timer   *time.Timer
	// done is closed once stored and err are set.
	done   chan struct{}
	stored journal.Entry
	err    error
}

// A result is what one relay was heard to do about one anchor.
type result struct {
	anchor *trackedAnchor
	heard  record.Relay
	// backlog says that the worker has more to send. Fewer records then do more for
	// the delay than an early one would.
	backlog bool
}

func newRecorder(j *journal.Journal, log *slog.Logger) *recorder {
	return &recorder{journal: j, log: log, anchors: map[anchor.ID]*trackedAnchor{}}
}

// track announces a relay's attempt at an anchor. If it is awaited, the other
// relays' results wait a moment for its result.
func (r *recorder) track(e journal.Entry, url string, awaited bool) *trackedAnchor {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.anchors[e.AnchorID]
	if a == nil {
		a = &trackedAnchor{}
		r.anchors[e.AnchorID] = a
	}
	a.attempts++
	a.update(e)
	if awaited {
		a.awaited = append(a.awaited, url)
	}
	return a
}

// untrack ends what track began.
func (r *recorder) untrack(a *trackedAnchor, url string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a.stopAwaiting(url)
	a.attempts--
	if a.attempts == 0 {
		delete(r.anchors, a.latest.AnchorID)
	}
}

// record returns the anchor's latest entry once the result is stored, or turns out
// to be no news.
func (r *recorder) record(ctx context.Context, res result) (journal.Entry, error) {
	a := res.anchor
	r.mu.Lock()
	if a.pending == nil {
		w := &pendingWrite{done: make(chan struct{})}
		w.timer = time.AfterFunc(mergeWait, func() { r.flush(ctx, a, w) })
		a.pending = w
	}
	w := a.pending
	w.results = append(w.results, res.heard)
	if !res.backlog && a.reachesQuorum() {
		w.hasten(quorumWait)
	}
	a.stopAwaiting(res.heard.URL)
	r.mu.Unlock()

	<-w.done
	return w.stored, w.err
}

// flush writes the results that w has gathered by the time of its turn.
func (r *recorder) flush(ctx context.Context, a *trackedAnchor, w *pendingWrite) {
	defer close(w.done)
	a.writing.Lock()
	defer a.writing.Unlock()

	r.mu.Lock()
	a.pending = nil
	latest := a.latest
	r.mu.Unlock()

	w.stored, w.err = r.write(ctx, latest, w.results)

	r.mu.Lock()
	a.update(w.stored)
	r.mu.Unlock()
}

// write stores the record that follows from the results, if one does.
func (r *recorder) write(ctx context.Context, latest journal.Entry, results []record.Relay) (journal.Entry, error) {
	var was record.State
	e, err := r.journal.Update(ctx, latest, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		was = prev.State
		return lifecycle.Advance(prev.Stored, results, now), nil
	})
	if e.State != was {
		r.log.Info("anchor "+string(e.State), "source", e.Source, "id", e.AnchorID,
			"counted", e.Policy.Count(e.Relays), "quorum", e.Policy.Quorum)
	}
	return e, err
}

func (a *trackedAnchor) update(e journal.Entry) {
	if e.Seq > a.latest.Seq {
		a.latest = e
	}
}

// stopAwaiting lets the pending write go once no relay is awaited.
func (a *trackedAnchor) stopAwaiting(url string) {
	a.awaited = slices.DeleteFunc(a.awaited, func(awaited string) bool { return awaited == url })
	if len(a.awaited) == 0 && a.pending != nil {
		a.pending.hasten(0)
	}
}

func (a *trackedAnchor) reachesQuorum() bool {
	policy := a.latest.Policy
	return policy.Count(slices.Concat(a.latest.Relays, a.pending.results)) >= policy.Quorum
}

// hasten sets the timer anew, unless it has fired.
func (w *pendingWrite) hasten(wait time.Duration) {
	if w.timer.Stop() {
		w.timer.Reset(wait)
	}
}
