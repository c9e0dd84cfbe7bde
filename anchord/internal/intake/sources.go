package intake

import (
	"maps"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// A bad request of two bytes costs a kilobyte of storage, for good. Each is owed
// its record, so what can be bounded is how fast one source gets them.
const (
	rejectionBurst      = 10 * request.MaxItems
	rejectionsPerSecond = 100
)

// limits are what one source may use.
type limits struct {
	// room is for its jobs that come from no queue.
	room       *semaphore.Weighted
	rejections *rate.Limiter
	users      int
}

// idle reports whether new limits would be the same.
func (l *limits) idle() bool { return l.users == 0 && l.rejections.Tokens() >= rejectionBurst }

// sources holds the limits of each source that has been active lately.
type sources struct {
	mu     sync.Mutex
	limits map[anchor.Source]*limits
	// sweepAt is the size at which the idle ones are forgotten.
	sweepAt int
}

// limitsOf returns a source's limits, which last at least until they are released.
func (in *Intake) limitsOf(source string) (l *limits, release func()) {
	s := &in.sources
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limits == nil {
		s.limits = map[anchor.Source]*limits{}
	}
	if len(s.limits) >= s.sweepAt {
		maps.DeleteFunc(s.limits, func(_ anchor.Source, l *limits) bool { return l.idle() })
		s.sweepAt = 2*len(s.limits) + 64
	}
	name := filedUnder(source)
	l = s.limits[name]
	if l == nil {
		l = &limits{room: semaphore.NewWeighted(in.inHand()), rejections: rate.NewLimiter(rejectionsPerSecond, rejectionBurst)}
		s.limits[name] = l
	}
	l.users++
	return l, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		l.users--
	}
}
