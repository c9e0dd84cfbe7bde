package relay

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr/nip42"
	"golang.org/x/sync/singleflight"
)

// authState is a session's progress in NIP-42. The session's mutex guards it.
type authState struct {
	challenge  string
	challenged chan struct{} // closed by the first challenge
	// answered is the challenge that has a verdict. Each is answered once,
	// however many requests the relay turns away.
	answered string
	verdict  error
	flight   singleflight.Group
}

const maxChallenge = 1024

func (s *session) onChallenge(challenge string) {
	if challenge == "" || len(challenge) > maxChallenge {
		return
	}
	if s.auth.challenge == "" {
		close(s.auth.challenged)
		if s.lastAnswer.IsZero() {
			s.listeningSince = time.Now()
		}
	}
	s.auth.challenge = challenge
}

// An authError is a failure to authenticate that is not mere silence.
type authError struct {
	class  Class // Refused or Transient
	reason string
}

func (e *authError) Error() string { return "cannot authenticate: " + e.reason }

// authenticate answers the relay's current challenge. It runs only when the
// relay demands it, since it tells the relay who is asking.
func (c *Client) authenticate(ctx context.Context, s *session) error {
	if c.opts.Signer == nil {
		return &authError{Refused, "no key was given"}
	}
	// Many callers share one attempt, so it runs on the session's context.
	result := s.auth.flight.DoChan("", func() (any, error) { return nil, c.answerChallenge(s) })
	select {
	case r := <-result:
		return r.Err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *Client) answerChallenge(s *session) error {
	ctx, cancel := context.WithTimeoutCause(s.ctx, s.opts.Timeout, errSilence)
	defer cancel()
	select {
	case <-s.auth.challenged:
	case <-ctx.Done():
		return fmt.Errorf("the relay demands authentication but sent no challenge: %w", context.Cause(ctx))
	}
	s.mu.Lock()
	challenge, answered, verdict := s.auth.challenge, s.auth.answered, s.auth.verdict
	s.mu.Unlock()
	if challenge == answered {
		return verdict
	}

	ev := nip42.CreateUnsignedAuthEvent(challenge, c.opts.Signer.Public().String(), c.url.String())
	if err := c.opts.Signer.SignEvent(ctx, &ev); err != nil {
		return fmt.Errorf("authenticate: %w", err)
	}
	ok, err := s.sendForOK(s.ctx, "AUTH", &ev)
	if err != nil {
		return fmt.Errorf("authenticate: %w", err)
	}
	verdict = nil
	if !ok.accepted {
		c.opts.Logger.Warn("relay refused our authentication", "text", ok.text)
		reason := fmt.Sprintf("the relay said %q", ok.text)
		if !s.refusesKey(challenge, ok.text) {
			return &authError{Transient, reason} // not remembered, so that a retry can succeed
		}
		verdict = &authError{Refused, reason}
	}
	s.mu.Lock()
	s.auth.answered, s.auth.verdict = challenge, verdict
	s.mu.Unlock()
	return verdict
}

// refusesKey reports whether a refused AUTH is about who we are. "invalid:"
// faults only that one event, as for a stale challenge or a wrong clock, and the
// next will be another.
func (s *session) refusesKey(challenge, text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	class := classify(text)
	return challenge == s.auth.challenge && class != Transient && class != RateLimited && !strings.Contains(strings.ToLower(text), "invalid:")
}
