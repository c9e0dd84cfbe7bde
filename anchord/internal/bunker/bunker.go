// Package bunker signs events with a key that a remote signer holds (NIP-46). The
// daemon talks to the signer through relays, under a client key of its own.
//
// It uses go-nostr's encryption but not its NIP-46 client, which takes any well-signed
// event for the one that it asked for, and never reports an approval link.
package bunker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
)

// Config says which signer to use.
type Config struct {
	URI URI
	// ClientKey is the key by which the signer knows us.
	ClientKey *relay.Key
	// PublicKey is the key that must sign. Any other is refused.
	PublicKey relay.PublicKey
	// Kinds are those of the events that the signer is asked to permit.
	Kinds []int
	// Timeout bounds the wait for a reply. The default is ten seconds. While the signer
	// refuses, a fifth of it is the time between two tries.
	Timeout time.Duration
	Log     *slog.Logger
}

// ErrUnavailable is wrapped by every error that comes of the signer or of the way to it.
// The event is not at fault, so it should be kept and tried again.
var ErrUnavailable = errors.New("the remote signer is unavailable")

func unavailable(reason error) error { return fmt.Errorf("%w: %w", ErrUnavailable, reason) }

// A Signer is a [relay.Signer] whose key is held remotely. While that is away, each
// request fails at once, and the Signer keeps trying to reach it.
type Signer struct {
	cfg       Config
	transport *transport
	state     *state
	// slots bounds the requests that await a reply.
	slots chan struct{}
	// reconnect asks the session's loop to connect again.
	reconnect chan struct{}
	// retries gives out the turns of [Signer.AwaitRetry].
	retries *time.Ticker
	// hasSigned is set by a signature, and cleared by that loop.
	hasSigned atomic.Bool

	// open ends with Close.
	open    context.Context
	close   context.CancelFunc
	running sync.WaitGroup
}

// maxInFlight is small, since relays limit the rate of events, and a signer that wants
// approval asks a person about each request.
const maxInFlight = 4

// Start begins connecting to the signer, and returns at once.
func Start(cfg Config) (*Signer, error) {
	cfg.Timeout = cmp.Or(cfg.Timeout, 10*time.Second)
	t, err := newTransport(cfg.URI, cfg.ClientKey, cfg.Log)
	if err != nil {
		return nil, err
	}
	s := &Signer{
		cfg:       cfg,
		transport: t,
		state:     newState(cfg.Log),
		slots:     make(chan struct{}, maxInFlight),
		reconnect: make(chan struct{}, 1),
		retries:   time.NewTicker(cfg.Timeout / 5),
	}
	s.open, s.close = context.WithCancel(context.Background())
	s.running.Go(func() { t.run(s.open) })
	s.running.Go(func() { s.keepSession(s.open) })
	return s, nil
}

// Close drops the connections. It does not log out, since the URI's secret may have
// worked only once.
func (s *Signer) Close() {
	s.close()
	s.running.Wait()
}

// Public returns the key that must sign.
func (s *Signer) Public() relay.PublicKey { return s.cfg.PublicKey }

// SignEvent implements [relay.Signer]. If a person must approve the request, it waits
// for that.
func (s *Signer) SignEvent(ctx context.Context, ev *nostr.Event) error {
	release, err := s.takeSlot(ctx, ev.Kind)
	if err != nil {
		return err
	}
	wanted := *ev
	wanted.PubKey = s.cfg.PublicKey.String()
	wanted.ID = wanted.GetID()

	// The request outlives a caller who gives up, so that its approval link stays good
	// and its outcome is noted.
	outcome := make(chan error, 1)
	go func() { outcome <- s.obtainSignature(&wanted, release) }()
	select {
	case err := <-outcome:
		if err != nil {
			return unavailable(err)
		}
		*ev = wanted
		return nil
	case <-ctx.Done():
		return unavailable(cmp.Or(s.state.obstacle(ev.Kind), errors.New("time ran out before its next answer")))
	}
}

func (s *Signer) takeSlot(ctx context.Context, kind int) (release func(), err error) {
	if err := s.Available(ctx, kind); err != nil {
		return nil, err
	}
	select {
	case s.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, unavailable(errors.New("it is busy with earlier requests"))
	}
	release = sync.OnceFunc(func() { <-s.slots })
	// Those earlier requests may have found it away.
	if err := s.Available(ctx, kind); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// obtainSignature fills in the signature of an event that has its author and id.
func (s *Signer) obtainSignature(wanted *nostr.Event, releaseSlot func()) error {
	defer releaseSlot()
	session := s.state.sessionNumber()
	pending := &approval{kind: wanted.Kind}
	defer s.state.endApproval(pending)

	err := s.requestSignature(wanted, func(link string) {
		s.state.beginApproval(pending, link)
		releaseSlot() // events of other kinds need not wait for the person
	})
	switch {
	case s.open.Err() != nil:
		return errClosed
	case err == nil:
		s.hasSigned.Store(true)
		s.state.signed(wanted.Kind)
		return nil
	}
	if isUnanswered(err) {
		s.state.lost(session, err)
	}
	err = fmt.Errorf("an event of kind %d was not signed: %w", wanted.Kind, err)
	s.state.failed(wanted.Kind, err)
	// A signer that has restarted may refuse or ignore us until we connect again.
	select {
	case s.reconnect <- struct{}{}:
	default:
	}
	return err
}

var errClosed = errors.New("the daemon is stopping")

// An unsignedEvent is the parameter of sign_event.
type unsignedEvent struct {
	Kind      int             `json:"kind"`
	Content   string          `json:"content"`
	Tags      nostr.Tags      `json:"tags"`
	CreatedAt nostr.Timestamp `json:"created_at"`
}

func (s *Signer) requestSignature(wanted *nostr.Event, onApproval func(link string)) error {
	unsigned, err := json.Marshal(unsignedEvent{wanted.Kind, wanted.Content, wanted.Tags, wanted.CreatedAt})
	if err != nil {
		return err
	}
	result, err := s.transport.do(s.open, call{
		method: "sign_event", params: []string{string(unsigned)}, timeout: s.cfg.Timeout, onApproval: onApproval,
	})
	if err != nil {
		return err
	}
	wanted.Sig, err = signatureOf(result, wanted)
	return err
}

// signatureOf returns the signature in a result, if that is the very event that was wanted.
func signatureOf(result string, wanted *nostr.Event) (string, error) {
	got, err := relay.DecodeEvent([]byte(result))
	if err != nil {
		return "", errors.New("it returned something that is not a signed event")
	}
	if err := relay.Verify(got); err != nil {
		return "", fmt.Errorf("it returned a bad event: %w", err)
	}
	switch {
	case got.PubKey != wanted.PubKey:
		return "", wrongKey(got.PubKey, wanted.PubKey)
	case got.ID != wanted.ID:
		return "", errors.New("it signed another event than the one that was asked for")
	}
	return got.Sig, nil
}

func wrongKey(got, wanted string) error {
	return fmt.Errorf("it signs as %s, and signer.public_key is %s", got, wanted)
}
