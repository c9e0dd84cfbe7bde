package bunker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/relay"
)

// heartbeat is the time between two checks of a signer that seems to be there.
const heartbeat = time.Minute

// keepSession connects, and does so again whenever the signer fails, until ctx ends.
func (s *Signer) keepSession(ctx context.Context) {
	defer s.state.closed()
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond),
		backoff.WithMaxInterval(longestPause),
		backoff.WithMaxElapsedTime(0),
	)
	// A slow dial must not use up the short wait for the first reply.
	dialling, cancel := context.WithTimeout(ctx, s.cfg.Timeout)
	s.transport.awaitLink(dialling)
	cancel()
	for {
		err := s.connect(ctx)
		if ctx.Err() != nil {
			return
		}
		select {
		case <-s.reconnect: // it was asked for before this connection
		default:
		}
		s.state.connected(err)
		if err == nil {
			began := time.Now()
			s.awaitFailure(ctx)
			if s.hasSigned.Swap(false) || time.Since(began) > heartbeat {
				pauses.Reset()
			}
		}
		if !pause.For(ctx, min(pauses.NextBackOff(), longestPause)) {
			return
		}
	}
}

// awaitFailure returns once a request or a heartbeat has failed, or ctx has ended.
func (s *Signer) awaitFailure(ctx context.Context) {
	for {
		select {
		case <-s.reconnect:
			return
		case <-ctx.Done():
			return
		case <-time.After(heartbeat):
		}
		if s.checkKey(ctx) != nil {
			return
		}
	}
}

// connect introduces the client key, and checks which key the signer holds.
//
// Only the second decides. A signer that knows the client key already may refuse or
// ignore a secret that has been used, so the wait for its answer to that is short.
func (s *Signer) connect(ctx context.Context) error {
	uri := s.cfg.URI
	_, connectErr := s.askAboutSession(ctx, call{
		method: "connect", params: []string{uri.Peer.String(), *uri.secret, permissions(s.cfg.Kinds)}, timeout: s.cfg.Timeout * 3 / 10,
	})
	if isUndelivered(connectErr) || errors.Is(connectErr, errNotApproved) {
		return connectErr
	}
	err := s.checkKey(ctx)
	if _, refused := errors.AsType[refusalError](connectErr); refused && err != nil {
		return fmt.Errorf("%w; then %w", connectErr, err)
	}
	return err
}

func permissions(kinds []int) string {
	list := []string{"get_public_key"}
	for _, kind := range kinds {
		list = append(list, fmt.Sprint("sign_event:", kind))
	}
	return strings.Join(list, ",")
}

func (s *Signer) checkKey(ctx context.Context) error {
	result, err := s.askAboutSession(ctx, call{method: "get_public_key", timeout: s.cfg.Timeout})
	if err != nil {
		return err
	}
	key, err := relay.ParsePublicKey(result)
	switch {
	case err != nil:
		return errors.New("its answer to get_public_key is not a public key")
	case key != s.cfg.PublicKey:
		return wrongKey(key.String(), s.cfg.PublicKey.String())
	}
	return nil
}

// askAboutSession makes a call whose wait for approval holds up events of every kind.
func (s *Signer) askAboutSession(ctx context.Context, c call) (result string, err error) {
	pending := &approval{kind: everyKind}
	defer s.state.endApproval(pending)
	c.onApproval = func(link string) { s.state.beginApproval(pending, link) }
	return s.transport.do(ctx, c)
}
