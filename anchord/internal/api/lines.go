package api

import (
	"context"
	"sync"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/semaphore"

	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// An anchor's records are written one after another. So its calls wait in a line of
// their own, where they hold none of the turns that other anchors' calls need. Each
// tenant's calls then wait in another, so that it cannot take every turn.

// maxLineBytes bounds one line, so that it cannot fill its endpoint's queue.
const maxLineBytes = queueBytes / 4

var (
	errAnchorBusy = unavailable("too many calls about this anchor are waiting")
	errSourceBusy = unavailable("too many calls of this source are waiting")
)

// A lineKey has the caller's source too, so that no tenant waits behind another's calls.
type lineKey struct {
	source anchor.Source
	id     anchor.ID
}

// lineOf gives every call that names no anchor the zero id. It is refused in its turn.
func lineOf(req request) lineKey {
	var target wire.Target
	data, _ := text.Decode(req.body)
	_ = json.Unmarshal(data, &target)
	id, _ := target.ID()
	return lineKey{req.source, id}
}

func anchorLines(turns int64) *lines {
	return &lines{turns: turns, keyOf: lineOf, busy: errAnchorBusy, lines: map[lineKey]*line{}}
}

func sourceLines(turns int64) *lines {
	keyOf := func(req request) lineKey { return lineKey{source: req.source} }
	return &lines{turns: turns, keyOf: keyOf, busy: errSourceBusy, lines: map[lineKey]*line{}}
}

// lines are one endpoint's lines of one kind.
type lines struct {
	// turns is how many calls of one line are answered at once.
	turns int64
	keyOf func(request) lineKey
	// busy is the error for a call that gets no turn.
	busy error

	mu    sync.Mutex
	lines map[lineKey]*line
}

type line struct {
	turns *semaphore.Weighted
	bytes int64
}

// await returns once it is the call's turn in its line.
func (l *lines) await(ctx context.Context, req request) (leave func(), err error) {
	key, weight := l.keyOf(req), weightOf(req)
	joined := l.join(key, weight)
	if joined == nil {
		return nil, l.busy
	}
	if joined.turns.Acquire(ctx, 1) != nil {
		l.leave(key, weight)
		return nil, l.busy
	}
	return func() {
		joined.turns.Release(1)
		l.leave(key, weight)
	}, nil
}

// join returns nil if the line is full.
func (l *lines) join(key lineKey, weight int64) *line {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines[key] == nil {
		l.lines[key] = &line{turns: semaphore.NewWeighted(l.turns)}
	}
	joined := l.lines[key]
	if joined.bytes >= maxLineBytes {
		return nil
	}
	joined.bytes += weight
	return joined
}

func (l *lines) leave(key lineKey, weight int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines[key].bytes -= weight
	if l.lines[key].bytes == 0 {
		delete(l.lines, key)
	}
}
