package relay

import (
	"errors"
	"fmt"
	"time"

	"github.com/nostranchor/nostr-anchor/relay/sleep"
)

const (
	// listenGrace is how long a relay has to answer what was sent before its
	// unasked AUTH. nostream loses such messages.
	listenGrace = 250 * time.Millisecond
	// noticeGrace is how long a relay has to answer after a notice that may be
	// the only answer it will give.
	noticeGrace = 500 * time.Millisecond
	// resendAfter is the silence after which a read is first sent again.
	resendAfter = 2 * time.Second
)

var (
	errSilence = errors.New("the relay did not answer in time")
	errWedged  = errors.New("the connection was replaced")
)

// A request is a message that awaits its answer. The session's mutex guards it,
// and is held when its functions are called.
type request struct {
	isRead bool
	resend func()
	fail   func(error)

	sent time.Time
	// quietSince is when the relay last answered a message ahead of this one, or
	// else when this one was sent. A slow relay is thus not taken for a mute one.
	quietSince time.Time
	// begun is set once a part of the answer has come.
	begun   bool
	resends int
	// notice is the latest since it was sent. A notice names no request, so it
	// may be about another.
	notice string
	// refusal is the first of those notices that relays give in place of an answer.
	refusal   *refusalError
	refusedAt time.Time
}

// track starts the clock of a request. The caller holds the mutex.
func (s *session) track(r *request) {
	r.sent = time.Now()
	r.quietSince = r.sent
	s.requests[r] = true
	select {
	case s.requested <- struct{}{}:
	default:
	}
}

// answered ends a request that the relay has answered. The caller holds the mutex.
func (s *session) answered(r *request) {
	if !s.requests[r] {
		return
	}
	delete(s.requests, r)
	now := time.Now()
	s.delay = now.Sub(r.quietSince)
	s.lastAnswer = now
	if r.isRead {
		s.lastReadAnswer = now
	}
	for other := range s.requests {
		if !other.sent.Before(r.sent) {
			other.quietSince = now
		}
	}
	s.messages.speedUp(r.sent)
}

func (s *session) onNotice(text string) {
	s.opts.Logger.Debug("relay notice", "text", text)
	why := reasonFor(text)
	if why == tooFast {
		s.messages.slowDownNow(text)
	}
	for r := range s.requests {
		if why == tooManySubscriptions && r.resends > 0 {
			continue // the resend was one too many, and the first may yet be answered
		}
		r.notice = text
		mayBeRefused := why == tooFast || r.isRead && why != otherReason
		if mayBeRefused && r.refusal == nil {
			r.refusal = &refusalError{text: text, byNotice: true}
			r.refusedAt = time.Now()
		}
	}
}

// explain adds any notice to err. Some relays give their reason only that way.
func (r *request) explain(err error) error {
	if r.notice != "" {
		return fmt.Errorf("%w; its last notice was %q", err, r.notice)
	}
	return err
}

// monitorLoop deals with silence. It sleeps while no request is open.
func (s *session) monitorLoop() error {
	for {
		select {
		case <-s.requested:
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
		for s.checkRequests() {
			if err := sleep.For(s.ctx, min(50*time.Millisecond, s.opts.Timeout/10)); err != nil {
				return err
			}
		}
	}
}

func (s *session) checkRequests() (someOpen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range s.requests {
		switch {
		case time.Since(r.quietSince) >= s.opts.Timeout:
			s.timeOut(r)
		case r.begun:
		case s.seemsRefused(r):
			delete(s.requests, r)
			r.fail(r.refusal)
		case s.seemsLost(r):
			r.resends++
			r.resend()
		}
	}
	return len(s.requests) > 0
}

func (s *session) timeOut(r *request) {
	err := r.explain(errSilence)
	delete(s.requests, r)
	r.fail(err)
	answersNothing := s.lastAnswer.Before(r.sent)
	turnsReadsAway := r.isRead && r.notice != "" && s.lastReadAnswer.Before(r.sent)
	if !r.begun && (answersNothing || turnsReadsAway) {
		s.end(fmt.Errorf("%w, since %w", errWedged, err))
	}
}

func (s *session) seemsRefused(r *request) bool {
	grace := max(noticeGrace, 2*s.delay)
	return r.refusal != nil && time.Since(r.refusedAt) >= grace && time.Since(r.quietSince) >= grace
}

func (s *session) seemsLost(r *request) bool {
	if r.resends == 0 && r.sent.Before(s.listeningSince) {
		return time.Since(s.listeningSince) >= listenGrace
	}
	// An event is left to its sender, since a second copy counts against a rate.
	wait := max(min(resendAfter, s.opts.Timeout/4), 2*s.delay)
	return r.isRead && time.Since(r.quietSince) >= wait<<r.resends
}
