package relay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/relay/sleep"
)

const (
	// maxFrame is twice the largest frame that common relays accept.
	maxFrame = 1 << 20
	// maxSkipped bounds a larger event that is passed over without hanging up.
	maxSkipped = 64 << 20

	// A relay may send this many bytes that answer nothing before we hang up,
	// so that a flood cannot take the processor from other relays. A frame
	// counts as at least minStrayCost.
	strayBurst     = 8 << 20
	strayPerSecond = 256 << 10
	minStrayCost   = 1 << 10
)

// A session is one WebSocket connection.
type session struct {
	ws   *websocket.Conn
	opts Options
	// messages is the client's pacer of that name.
	messages *pacer
	// ctx ends with the connection, and its cause says why.
	ctx    context.Context
	end    context.CancelCauseFunc
	outbox chan []byte

	// useful is set once the relay has accepted an event or finished an answer.
	useful atomic.Bool

	// document is empty until documented is closed, and may stay so.
	document   atomic.Pointer[document]
	documented chan struct{}
	slots      *semaphore.Weighted // open subscriptions; see Limits.subscriptionWeight
	// readOneAtATime is set once the relay has refused a subscription as one too many.
	readOneAtATime atomic.Bool
	// requested wakes monitorLoop.
	requested chan struct{}

	mu        sync.Mutex
	requests  map[*request]bool
	awaiting  map[string][]*exchange // by event id
	subs      map[string]*subscription
	lastID    int
	closedIDs []closedID
	auth      authState

	lastAnswer, lastReadAnswer time.Time
	// delay is how long the latest answer took, once those ahead of it had come.
	delay time.Duration
	// listeningSince is the time of an AUTH that came before any answer.
	listeningSince time.Time
}

func newSession(ctx context.Context, ws *websocket.Conn, opts Options, messages *pacer) *session {
	ws.SetReadLimit(maxSkipped)
	s := &session{
		ws:         ws,
		opts:       opts,
		messages:   messages,
		documented: make(chan struct{}),
		requested:  make(chan struct{}, 1),
		requests:   map[*request]bool{},
		outbox:     make(chan []byte, 64),
		slots:      semaphore.NewWeighted(subscriptionSlots),
		awaiting:   map[string][]*exchange{},
		subs:       map[string]*subscription{},
		auth:       authState{challenged: make(chan struct{})},
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	s.document.Store(&document{})
	return s
}

// run serves the connection, with one side task, and returns why it ended.
func (s *session) run(task func(*session)) error {
	var wg sync.WaitGroup
	for _, loop := range []func() error{s.readLoop, s.writeLoop, s.pingLoop, s.monitorLoop} {
		wg.Go(func() { s.end(fmt.Errorf("connection lost: %w", loop())) })
	}
	wg.Go(func() { task(s) })
	wg.Wait()
	_ = s.ws.CloseNow()
	return context.Cause(s.ctx)
}

func (s *session) readLoop() error {
	stray := rate.NewLimiter(strayPerSecond, strayBurst)
	for {
		frame, size, err := s.readFrame()
		if err != nil {
			return err
		}
		if !s.dispatch(frame) && !stray.AllowN(time.Now(), max(size, minStrayCost)) {
			return errors.New("the relay floods us with frames that answer nothing")
		}
	}
}

// writeLoop is the only writer. A cancelled write closes a WebSocket, so no
// caller's context may reach one.
func (s *session) writeLoop() error {
	for {
		select {
		case frame := <-s.outbox:
			ctx, cancel := context.WithTimeout(s.ctx, s.opts.Timeout)
			err := s.ws.Write(ctx, websocket.MessageText, frame)
			cancel()
			if err != nil {
				return err
			}
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
}

func (s *session) pingLoop() error {
	for {
		if err := sleep.For(s.ctx, s.opts.PingInterval); err != nil {
			return err
		}
		sent := time.Now()
		ctx, cancel := context.WithTimeout(s.ctx, s.opts.Timeout)
		err := s.ws.Ping(ctx)
		cancel()
		// At a slow relay, a ping waits behind our other messages.
		if err != nil && !s.hasAnsweredSince(sent) {
			return fmt.Errorf("no answer to a ping: %w", err)
		}
	}
}

func (s *session) hasAnsweredSince(t time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastAnswer.After(t)
}

func (s *session) send(ctx context.Context, message ...any) error {
	frame, err := json.Marshal(message)
	if err != nil {
		return fmt.Errorf("encode %v: %w", message[0], err)
	}
	select {
	case s.outbox <- frame:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// trySend queues a message unless the outbox is full.
func (s *session) trySend(message ...any) bool {
	frame, err := json.Marshal(message)
	if err != nil {
		return false
	}
	select {
	case s.outbox <- frame:
		return true
	default:
		return false
	}
}

// bind returns a context that also ends with the connection.
func (s *session) bind(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.ctx, func() { cancel(context.Cause(s.ctx)) })
	return ctx, func() { stop(); cancel(nil) }
}
