package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// A watcher follows the daemon's confirmations. It shares the cores with the
// daemon, so it reads only subjects and headers. Each anchor must be seen by its
// id: a dropped confirmation can fail a case, but cannot shorten it.
type watcher struct {
	conn *nats.Conn
	// ctx ends, with the cause, once the load cannot succeed.
	ctx     context.Context
	fail    context.CancelCauseFunc
	records atomic.Int64

	want int
	// done is closed at the last anchor, after which the fields below are still.
	done chan struct{}

	mu           sync.Mutex
	sentAt       map[string]time.Time // anchors that are not yet complete
	delays       []time.Duration
	lastComplete time.Time
}

// watch subscribes, ready to see want anchors complete.
func watch(ctx context.Context, natsURL string, want int) (w *watcher, err error) {
	w = &watcher{want: want, done: make(chan struct{}), sentAt: make(map[string]time.Time, want)}
	w.ctx, w.fail = context.WithCancelCause(ctx)
	// A reconnection would hide the gap that the server leaves a slow consumer.
	w.conn, err = nats.Connect(natsURL, nats.NoReconnect(),
		nats.ClosedHandler(func(*nats.Conn) { w.fail(errors.New("the connection to NATS was lost")) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { w.fail(err) }))
	if err != nil {
		w.fail(err)
		return nil, fmt.Errorf("connect to the daemon: %w", err)
	}
	sub, err := w.conn.Subscribe("anchord.anchors.>", w.observe)
	if err == nil {
		err = errors.Join(sub.SetPendingLimits(-1, -1), w.conn.Flush())
	}
	if err != nil {
		w.close()
		return nil, fmt.Errorf("subscribe to confirmations: %w", err)
	}
	return w, nil
}

// expect starts the clock for anchors that are about to be requested.
func (w *watcher) expect(ids []string) {
	now := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		w.sentAt[id] = now
	}
}

func (w *watcher) observe(msg *nats.Msg) {
	w.records.Add(1)
	switch state := msg.Header.Get("Anchor-State"); state {
	case "complete":
		w.complete(msg.Subject[strings.LastIndexByte(msg.Subject, '.')+1:])
	case "failed", "rejected":
		w.fail(fmt.Errorf("an anchor is %s: %s", state, msg.Data))
	}
}

func (w *watcher) complete(id string) {
	now := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	sent, expected := w.sentAt[id]
	if !expected {
		return // a later record of a complete anchor, or one of the daemon's own
	}
	delete(w.sentAt, id)
	w.delays, w.lastComplete = append(w.delays, now.Sub(sent)), now
	if len(w.delays) == w.want {
		close(w.done)
	}
}

// wait returns nil once every anchor is complete.
func (w *watcher) wait() error {
	for {
		before := w.records.Load()
		select {
		case <-w.done:
			return context.Cause(w.ctx)
		case <-w.ctx.Done():
			w.mu.Lock()
			defer w.mu.Unlock()
			return fmt.Errorf("%d of %d anchors completed: %w", len(w.delays), w.want, context.Cause(w.ctx))
		case <-time.After(patience):
			if w.records.Load() == before {
				w.fail(fmt.Errorf("no record came for %v", patience))
			}
		}
	}
}

func (w *watcher) close() {
	w.conn.Close()
	w.fail(nil)
}
