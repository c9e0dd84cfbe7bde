package bunker

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// state is what is known of the signer. It logs each change.
type state struct {
	log *slog.Logger
	// known is closed once the first connection has succeeded, failed, or asked for approval.
	known     chan struct{}
	markKnown func()
	warnings  rate.Sometimes

	mu sync.Mutex
	// session counts the connections that have succeeded.
	session int
	// away says why there is no connection, and is nil while there is one.
	away error
	// awaySince is when it last had one, or when the daemon started.
	awaySince time.Time
	// failures has the latest failure of each kind of event since one was last signed.
	// A signer may permit one kind and refuse another.
	failures map[int]failure
	// approvals are the requests that await a person, oldest first.
	approvals []*approval
	// improved is closed, and replaced, when a request that failed may now succeed.
	improved chan struct{}
}

type failure struct {
	err error
	// since is the first of a run of failures, and at the latest.
	since, at time.Time
}

// An approval is a request that a person must approve at a link.
type approval struct {
	kind  int
	link  string
	since time.Time
}

// everyKind is the kind of an approval without which nothing is signed.
const everyKind = -1

var (
	errConnecting = errors.New("the daemon is still connecting to it")
	// The link is left out, since producers see this error.
	errAwaitsApproval = errors.New("it waits for the operator's approval")
)

func newState(log *slog.Logger) *state {
	s := &state{
		log:       log,
		known:     make(chan struct{}),
		warnings:  rate.Sometimes{Interval: time.Minute},
		away:      errConnecting,
		awaySince: time.Now(),
		failures:  map[int]failure{},
		improved:  make(chan struct{}),
	}
	s.markKnown = sync.OnceFunc(func() { close(s.known) })
	return s
}

// improve needs s.mu.
func (s *state) improve() {
	close(s.improved)
	s.improved = make(chan struct{})
}

// connected takes the outcome of a connection.
func (s *state) connected(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.markKnown()
	if err != nil {
		s.goAway(err)
		clear(s.failures) // the signer's absence explains them
		return
	}
	s.session++
	if s.away != nil {
		s.away = nil
		s.log.Info("remote signer connected")
		s.improve()
	}
}

// goAway needs s.mu.
func (s *state) goAway(reason error) {
	if s.away == nil || s.away.Error() != reason.Error() {
		s.log.Warn("the remote signer is unavailable, so new roots wait; will retry", "err", reason)
	}
	if s.away == nil {
		s.awaySince = time.Now()
	}
	s.away = reason
}

func (s *state) closed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.away = errClosed
	s.markKnown()
}

func (s *state) sessionNumber() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.session
}

// lost notes a request that got no answer, unless the signer has connected again since
// it was sent.
func (s *state) lost(session int, reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if session == s.session && s.away == nil {
		s.goAway(reason)
	}
}

func (s *state) failed(kind int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.failures[kind] = failure{err: err, since: cmp.Or(s.failures[kind].since, now), at: now}
	if s.away == nil {
		s.warnings.Do(func() { s.log.Warn("the remote signer did not sign; will retry", "err", err) })
	}
}

func (s *state) signed(kind int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, wasFailing := s.failures[kind]; wasFailing {
		delete(s.failures, kind)
		s.improve()
	}
}

func (s *state) beginApproval(a *approval, link string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a.link = link
	a.since = time.Now()
	s.approvals = append(s.approvals, a)
	s.log.Warn("the remote signer waits for your approval; open the link only if it is your signer's", "link", link)
	s.markKnown()
}

// endApproval does nothing for one that never began.
func (s *state) endApproval(a *approval) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.approvals, a); i >= 0 {
		s.approvals = slices.Delete(s.approvals, i, i+1)
		s.improve()
	}
}

// An outlook is what a request for one kind of event can expect.
type outlook struct {
	// obstacle, if set, is why none should be sent.
	obstacle error
	// failing is set if the last one failed.
	failing bool
	// improved is closed when that may have changed for the better.
	improved <-chan struct{}
}

func (s *state) outlook(kind int) outlook {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := outlook{obstacle: s.away, improved: s.improved}
	_, o.failing = s.failures[kind]
	holdsUp := func(a *approval) bool { return a.kind == kind || a.kind == everyKind }
	if slices.ContainsFunc(s.approvals, holdsUp) {
		o.obstacle = errAwaitsApproval
	}
	return o
}

func (s *state) obstacle(kind int) error { return s.outlook(kind).obstacle }

// failureShownFor ends the report of a failure that nothing has repeated. Work that
// waits for a signature repeats it much sooner.
const failureShownFor = time.Minute

// trouble returns what the operator should know, or nil.
func (s *state) trouble() (approvalLink string, since time.Time, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(s.approvals) > 0:
		return s.approvals[0].link, s.approvals[0].since, errAwaitsApproval
	case s.away != nil:
		return "", s.awaySince, s.away
	}
	for _, kind := range slices.Sorted(maps.Keys(s.failures)) {
		if f := s.failures[kind]; time.Since(f.at) < failureShownFor {
			return "", f.since, f.err
		}
	}
	return "", time.Time{}, nil
}
