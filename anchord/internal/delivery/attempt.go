package delivery

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const (
	// ackGrace is how long an acknowledgement waits for its read-back, so that the
	// two usually make one record.
	ackGrace = 250 * time.Millisecond
	// freshFor is how long a paced relay's queue may hold a record before it is read
	// again, in case the news of a cancellation is late.
	freshFor = time.Second
)

// An attempt is one try at getting one relay to serve what it is owed of one
// anchor: the anchor's event, or once that is served, its evidence of time.
type attempt struct {
	worker  *relayWorker
	session context.Context
	key     journal.Key
	lane    lane
	queued  time.Time

	// entry is the record that the attempt goes by. A resend has none until it starts.
	entry   journal.Entry
	tracked *trackedAnchor

	// wanted ends when nothing more must be sent. An answer is still awaited then.
	wanted   context.Context
	withdraw func()

	started  atomic.Bool
	inWindow bool
	// repeat asks for another attempt as soon as this one has finished.
	repeat atomic.Bool
	done   chan struct{}
}

func newAttempt(session context.Context, w *relayWorker, key journal.Key) *attempt {
	a := &attempt{worker: w, session: session, key: key, queued: time.Now(), done: make(chan struct{})}
	a.wanted, a.withdraw = context.WithCancel(session)
	return a
}

// track gives the attempt its record, and announces it to the recorder.
func (a *attempt) track(e journal.Entry, awaited bool) {
	a.entry = e
	if a.tracked == nil {
		a.tracked = a.worker.recorder.track(e, a.worker.url, awaited)
	}
}

func (a *attempt) close() {
	if a.tracked != nil {
		a.worker.recorder.untrack(a.tracked, a.worker.url)
	}
	a.withdraw()
	close(a.done)
}

func (a *attempt) enterWindow() {
	a.started.Store(true)
	a.inWindow = true
	a.worker.sending.Add(1)
}

// leaveWindow lets another event be sent while this one is read back and recorded.
func (a *attempt) leaveWindow() {
	if a.inWindow {
		a.inWindow = false
		a.worker.sending.Add(-1)
		a.worker.wake.Notify()
	}
}

func (a *attempt) run(ctx context.Context) {
	w := a.worker
	if a.wanted.Err() != nil {
		return
	}
	if a.needsRecord() {
		latest, err := w.Journal.Latest(ctx, a.key)
		if err != nil {
			a.logSetback(ctx, "cannot read an anchor that is owed; will retry", slog.Any("err", err))
			return
		}
		a.track(latest, false)
	}
	known, ok := w.statusIn(a.entry.Record)
	switch {
	case !ok || !lifecycle.Owed(a.entry.Record, known):
	case known.Status != record.Served:
		a.deliverAnchor(ctx, known)
	default:
		for _, evidence := range lifecycle.OwedEvidence(a.entry.Record, known) {
			a.deliverEvidence(ctx, evidence)
		}
	}
}

func (a *attempt) needsRecord() bool {
	return a.tracked == nil || a.worker.client.Gap() > 0 && time.Since(a.queued) > freshFor
}

func (a *attempt) deliverAnchor(ctx context.Context, known record.Relay) {
	w, ev := a.worker, a.entry.Event
	// A relay that acknowledged it earlier may only have been slow to serve it.
	if known.Status == record.Acked && a.emitIfServed(ctx, known, a.read(ctx, ev)) {
		return
	}

	answer := a.send(ctx, ev)
	for answer.Class == relay.RateLimited { // the client paces the retry
		a.complain(ctx, overview.Throttling, "relay asks us to slow down", slog.String("text", answer.Text))
		a.emit(ctx, record.Relay{URL: w.url, Status: record.Waiting, Message: answer.Text})
		answer = a.send(ctx, ev)
	}
	a.leaveWindow()

	heard := record.Relay{URL: w.url, Status: record.Waiting, Message: answer.Text}
	switch answer.Class {
	case relay.Accepted:
		heard.Status = record.Acked
		heard.AckedAt = answer.At
		a.confirm(ctx, heard)
	case relay.Duplicate:
		a.confirm(ctx, heard)
	case relay.Refused:
		w.Log.Warn("relay refused an event", "relay", w.url, "id", a.key.ID, "text", answer.Text)
		heard.Status = record.Refused
		a.emit(ctx, heard)
	case relay.Unanswered:
		// Silence is neither yes nor no, so there is nothing to record.
		if a.wanted.Err() == nil {
			a.complain(ctx, overview.Silent, "no answer from relay", slog.Any("err", answer.Err))
		}
	default:
		a.complain(ctx, overview.NotServing, "relay turned an event away for now", slog.String("text", answer.Text))
		a.emit(ctx, heard)
	}
}

// confirm reads the event back, and emits the answer to its sending whatever comes
// of that.
func (a *attempt) confirm(ctx context.Context, heard record.Relay) {
	w := a.worker
	grace := ackGrace
	if a.entry.Policy.Counts(heard.Status) {
		grace = 0
	}
	asked := time.Now()
	result := w.readBack.ask(a.entry.Event)

	var presence relay.Presence
	select {
	case presence = <-result:
		if !a.emitIfServed(ctx, heard, presence) {
			a.emit(ctx, heard)
		}
	case <-time.After(grace):
		a.emit(ctx, heard)
		presence = a.await(ctx, result)
		a.emitIfServed(ctx, heard, presence)
	}
	if presence.Status == relay.Served {
		w.meter.Read.Observe(presence.At.Sub(asked).Seconds())
	}
}

func (a *attempt) emitIfServed(ctx context.Context, heard record.Relay, presence relay.Presence) (served bool) {
	if presence.Status != relay.Served {
		a.complain(ctx, overview.NotServing, "relay did not serve an event", slog.Any("status", presence.Status), slog.Any("err", presence.Err))
		return false
	}
	a.worker.condition.served()
	heard.Status = record.Served
	heard.ServedAt = presence.At
	a.emit(ctx, heard)

	// Evidence of time follows the event that it dates.
	known, _ := a.worker.statusIn(a.entry.Record)
	if len(lifecycle.OwedEvidence(a.entry.Record, known)) > 0 {
		a.repeat.Store(true)
	}
	return true
}

func (a *attempt) deliverEvidence(ctx context.Context, evidence lifecycle.TimeEvidence) {
	w := a.worker
	answer := a.send(ctx, evidence.Event)
	for answer.Class == relay.RateLimited {
		answer = a.send(ctx, evidence.Event)
	}
	a.leaveWindow()

	taken := answer.Class == relay.Accepted || answer.Class == relay.Duplicate
	switch {
	case answer.Class == relay.Refused:
		w.Log.Warn("relay refused a "+evidence.Name, "relay", w.url, "id", a.key.ID, "text", answer.Text)
		a.emit(ctx, evidence.Result(record.Refused))
	case taken && a.read(ctx, evidence.Event).Status == relay.Served:
		w.condition.served()
		a.emit(ctx, evidence.Result(record.Served))
	case a.wanted.Err() == nil:
		a.complain(ctx, overview.NotServing, "relay does not serve a "+evidence.Name+" yet", slog.String("text", answer.Text), slog.Any("err", answer.Err))
	}
}

// send publishes an event, and counts the answer. A paced send is not timed, since
// most of that time would be our own wait.
func (a *attempt) send(ctx context.Context, ev *nostr.Event) relay.Answer {
	w := a.worker
	defer a.waitOnRelay()()
	began := time.Now()
	paced := w.client.Gap() > 0
	answer := w.client.PublishWhile(ctx, a.wanted, ev)

	answered := answer.Class != relay.Unanswered
	if answered || a.wanted.Err() == nil {
		w.meter.Answered(answer.Class)
	}
	if answered && !paced {
		w.meter.Publish.Observe(answer.At.Sub(began).Seconds())
	}
	if answer.Class == relay.Refused {
		w.condition.failed(overview.Refusing, "relay refused an event: "+answer.Text, w.Journal.Now())
	}
	return answer
}

func (a *attempt) read(ctx context.Context, ev *nostr.Event) relay.Presence {
	return a.await(ctx, a.worker.readBack.ask(ev))
}

func (a *attempt) await(ctx context.Context, result <-chan relay.Presence) relay.Presence {
	defer a.waitOnRelay()()
	return await(ctx, result)
}

// waitOnRelay tells the watchdog that the next step is the relay's, until done.
func (a *attempt) waitOnRelay() (done func()) {
	a.worker.awaitingRelay.Add(1)
	return func() {
		a.worker.steps.Add(1)
		a.worker.awaitingRelay.Add(-1)
	}
}

// emit hands a result to the recorder, and waits until it is stored.
func (a *attempt) emit(ctx context.Context, heard record.Relay) {
	w := a.worker
	stored, err := w.recorder.record(ctx, result{anchor: a.tracked, heard: heard, backlog: w.queue.len() > 0})
	if err != nil {
		w.Log.Warn("a relay's answer was not recorded; it will be asked again", "relay", w.url, "id", a.key.ID, "err", err)
		return
	}
	a.entry = stored
}

// complain shows and logs a setback that is the relay's doing, since a record keeps few of them.
func (a *attempt) complain(ctx context.Context, how overview.Condition, message string, details ...slog.Attr) {
	w := a.worker
	trouble := []string{message}
	for _, detail := range details {
		if detail.Value.Any() != nil && detail.Value.String() != "" {
			trouble = append(trouble, detail.Value.String())
		}
	}
	w.condition.failed(how, strings.Join(trouble, ": "), w.Journal.Now())
	a.logSetback(ctx, message, details...)
}

func (a *attempt) logSetback(ctx context.Context, message string, details ...slog.Attr) {
	w := a.worker
	level := slog.LevelDebug
	w.warnings.Do(func() { level = slog.LevelWarn })
	about := []slog.Attr{slog.String("relay", w.url), slog.Any("id", a.key.ID)}
	w.Log.LogAttrs(ctx, level, message, append(about, details...)...)
}
