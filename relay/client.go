// Package relay is a Nostr relay client that never reports what it did not
// hear. Silence, a timeout and a dropped connection are all "unknown", and an
// event that a relay returns counts only if its id, signature and fit to the
// filter hold.
//
// It uses go-nostr's event types but not its Relay, whose Publish reports
// success when the connection drops before any OK, and whose reader panics on
// a truncated frame.
package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/semaphore"

	"github.com/nostranchor/nostr-anchor/relay/sleep"
)

// Options configures a [Client]. The zero value works.
type Options struct {
	// Key answers NIP-42 challenges. Without one, "auth-required:" is final.
	Key *Key
	// Signer takes the place of Key, for a key that may be held elsewhere.
	Signer Signer
	// Gap is the least time between two events. Zero sends as fast as the
	// relay allows.
	Gap time.Duration
	// Timeout bounds a dial, a write, a ping, and the wait for an OK or for
	// the end of a read. Those waits begin when the relay has answered what was
	// sent before. The default is ten seconds.
	Timeout time.Duration
	// Patience bounds how long each read waits out a relay's rate limit. The
	// default is two minutes.
	Patience time.Duration
	// PingInterval is the time between pings. The default is 30 seconds.
	PingInterval time.Duration
	// Logger hears of connections, their loss, and notices.
	Logger *slog.Logger
}

// A Client keeps one connection to one relay, and reconnects until it is
// closed. Its methods may be called concurrently and share that connection.
type Client struct {
	url  URL
	opts Options
	http *http.Client
	stop context.CancelCauseFunc
	done chan struct{}
	// busy is the relay's latest request to be left alone.
	busy atomic.Pointer[busyError]

	// A relay may limit the rate of events, of reads, or of all messages together.
	events, reads, messages *pacer
	window                  *window
	// turn admits one event at a time to wait for the window and the pace. The
	// rest queue for it in order.
	turn chan struct{}

	filterLimits *filterLimits
	// largest is the size of the largest answer that a scan has had.
	largest atomic.Int64
	// probing guards onlyEvent, which names the one event of some authors and kinds.
	probing   *semaphore.Weighted
	onlyEvent string

	mu   sync.Mutex
	link link
}

// A link is the state of the connection. With neither a session nor an error,
// a dial is under way.
type link struct {
	session *session
	err     error
	changed chan struct{} // closed when the next state replaces this one
}

var errClosed = errors.New("the client is closed")

// NewClient starts connecting to the relay and returns at once.
func NewClient(url URL, opts Options) *Client {
	if opts.Signer == nil && opts.Key != nil {
		opts.Signer = opts.Key
	}
	opts.Timeout = cmp.Or(opts.Timeout, 10*time.Second)
	opts.Patience = cmp.Or(opts.Patience, 2*time.Minute)
	opts.PingInterval = cmp.Or(opts.PingInterval, 30*time.Second)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)).With("relay", url.String())
	ctx, stop := context.WithCancelCause(context.Background())
	c := &Client{
		url:  url,
		opts: opts,
		http: &http.Client{
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
			// Following a redirect would credit one relay with another's answers.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		events:       newPacer(opts.Gap),
		reads:        newPacer(0),
		messages:     newPacer(0),
		filterLimits: newFilterLimits(),
		probing:      semaphore.NewWeighted(1),
		window:       newWindow(),
		turn:         make(chan struct{}, 1),
		stop:         stop,
		done:         make(chan struct{}),
		link:         link{changed: make(chan struct{})},
	}
	go c.maintain(ctx)
	return c
}

// Close drops the connection. Calls in flight end without an answer.
func (c *Client) Close() {
	c.stop(errClosed)
	<-c.done
}

// Connected waits for a connection, and returns a channel that is closed when
// that connection ends.
func (c *Client) Connected(ctx context.Context) (lost <-chan struct{}, err error) {
	s, err := c.await(ctx, func(l link) bool {
		return l.session != nil && l.session.ctx.Err() == nil || errors.Is(l.err, errClosed)
	})
	if err != nil {
		return nil, err
	}
	return s.ctx.Done(), nil
}

// current returns the connection. It waits for a dial that is under way, but
// not for the next one.
func (c *Client) current(ctx context.Context) (*session, error) {
	return c.await(ctx, func(l link) bool { return l.session != nil || l.err != nil })
}

func (c *Client) await(ctx context.Context, settled func(link) bool) (*session, error) {
	for {
		c.mu.Lock()
		l := c.link
		c.mu.Unlock()
		if settled(l) {
			return l.session, l.err
		}
		select {
		case <-l.changed:
		case <-ctx.Done():
			return nil, fmt.Errorf("not connected: %w", context.Cause(ctx))
		}
	}
}

func (c *Client) setLink(s *session, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.link.changed)
	c.link = link{session: s, err: err, changed: make(chan struct{})}
}

// steadyAfter is how long a connection must last to reset the backoff, unless
// it was of some use. A relay that accepts connections only to drop or
// ignore them is thus tried ever more rarely.
const steadyAfter = 10 * time.Second

func (c *Client) maintain(ctx context.Context) {
	defer close(c.done)
	defer c.setLink(nil, errClosed)
	delays := reconnectDelays()
	for reported := false; ; c.setLink(nil, nil) {
		s, err := c.dial(ctx)
		if err == nil {
			c.opts.Logger.Info("relay connected")
			c.setLink(s, nil)
			began := time.Now()
			err, reported = s.run(c.learnLimits), false
			steady := time.Since(began) > steadyAfter && !errors.Is(err, errWedged)
			if steady || s.useful.Load() {
				delays.Reset()
			}
		}
		if ctx.Err() != nil {
			return
		}
		c.setLink(nil, err)
		if !reported {
			c.opts.Logger.Warn("relay unreachable; retrying", "err", err)
			reported = true
		}
		if sleep.For(ctx, max(delays.NextBackOff(), c.busyFor())) != nil {
			return
		}
	}
}

func (c *Client) dial(ctx context.Context) (*session, error) {
	dialCtx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	ws, resp, err := websocket.Dial(dialCtx, c.url.http(), c.dialOptions()) //nolint:bodyclose // Dial owns the body
	switch {
	case err == nil:
		return newSession(ctx, ws, c.opts, c.messages), nil
	case resp != nil && resp.StatusCode != http.StatusSwitchingProtocols:
		if busy := c.noteBusy(resp); busy != nil {
			return nil, fmt.Errorf("cannot connect: %w", busy)
		}
		return nil, fmt.Errorf("cannot connect: HTTP status %d in place of a WebSocket", resp.StatusCode)
	default:
		return nil, fmt.Errorf("cannot connect: %w", withoutURL(err))
	}
}
