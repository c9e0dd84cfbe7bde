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
	ws    *websocket.Conn
	opts  Options
	pacer *pacer
	// ctx ends with the connection, and its cause says why.
	ctx    context.Context
	end    context.CancelCauseFunc
	outbox chan []byte

	// useful is set once the relay has accepted an event on this connection.
	useful atomic.Bool

	limits atomic.Pointer[Limits]
	slots  *semaphore.Weighted // open subscriptions; see Limits.subscriptionWeight

	mu       sync.Mutex
	awaiting map[string][]chan okFrame // by event id
	subs     map[string]*subscription
	lastSub  int
	notice   notice
	auth     authState
}

// A notice is the latest NOTICE and the count so far.
type notice struct {
	count int
	text  string
}

func newSession(ctx context.Context, ws *websocket.Conn, opts Options, pacer *pacer) *session {
	ws.SetReadLimit(maxSkipped)
	s := &session{
		ws:       ws,
		opts:     opts,
		pacer:    pacer,
		outbox:   make(chan []byte, 64),
		slots:    semaphore.NewWeighted(subscriptionSlots),
		awaiting: map[string][]chan okFrame{},
		subs:     map[string]*subscription{},
		auth:     authState{challenged: make(chan struct{})},
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	s.limits.Store(&Limits{})
	return s
}

// run serves the connection, with one side task, and returns why it ended.
func (s *session) run(task func(*session)) error {
	var wg sync.WaitGroup
	for _, loop := range []func() error{s.readLoop, s.writeLoop, s.pingLoop} {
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
		if err := sleep(s.ctx, s.opts.PingInterval); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(s.ctx, s.opts.Timeout)
		err := s.ws.Ping(ctx)
		cancel()
		if err != nil {
			return fmt.Errorf("no answer to a ping: %w", err)
		}
	}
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

// bind returns a context that also ends with the connection.
func (s *session) bind(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.ctx, func() { cancel(context.Cause(s.ctx)) })
	return ctx, func() { stop(); cancel(nil) }
}

var errSilence = errors.New("the relay did not answer in time")

func (s *session) withTimeout(ctx context.Context) (context.Context, func()) {
	return context.WithTimeoutCause(ctx, s.opts.Timeout, errSilence)
}

func (s *session) lastNotice() notice {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.notice
}

// explain adds any notice heard since before to err. Some relays give their
// reason only that way, but a notice is tied to no request, so it is a hint.
func (s *session) explain(err error, before notice) error {
	if n := s.lastNotice(); n.count != before.count {
		return fmt.Errorf("%w; its last notice was %q", err, n.text)
	}
	return err
}
