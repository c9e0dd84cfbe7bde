package intake

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

const (
	// share is the weight in hand below which a source may go ahead of the consumer.
	share = request.MaxItems
	// maxEarlyWeight bounds the early tasks that are under way, and maxEarlyTasks
	// those that are remembered until the consumer delivers their message.
	maxEarlyWeight = 8 * share
	maxEarlyTasks  = 1 << 15
)

// A position names a queued message. The time tells it from a later one with the
// same sequence, as after a server's store was put back.
type position struct {
	seq    uint64
	stored int64
}

// A task is a queued message that has been started.
type task struct {
	*turn
	at      position
	subject string
	weight  int64
	// early is set if it was started before the consumer delivered it.
	early bool
}

// A schedule sees to it that each message is started once, whether the consumer or
// the look-ahead comes to it first, and that each source's start in order.
type schedule struct {
	// waiting is set while the consumer waits for room, and deep while many
	// messages are behind its last. Either calls for the look-ahead.
	waiting, deep atomic.Bool
	active        chan struct{}

	order turns

	mu sync.Mutex
	// reached is the highest sequence that the consumer has started.
	reached     uint64
	early       map[position]*task
	earlyWeight int64
	// The rest are by subject. inHand is the weight of the tasks under way, cursor
	// is the last early task, and failed is an early task that only the consumer
	// may try again.
	inHand         map[string]int64
	cursor, failed map[string]uint64
}

func newSchedule() *schedule {
	return &schedule{
		active: make(chan struct{}, 1),
		order:  turns{last: map[anchor.ID]*turn{}},
		early:  map[position]*task{},
		inHand: map[string]int64{},
		cursor: map[string]uint64{},
		failed: map[string]uint64{},
	}
}

// wake tells the look-ahead that the consumer is at work. It never blocks.
func (s *schedule) wake() {
	select {
	case s.active <- struct{}{}:
	default:
	}
}

// delivered returns the task of a message from the consumer, and whether the
// look-ahead had already started it.
func (s *schedule) delivered(at position, subject string, j *job, weight int64) (t *task, early bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reached = max(s.reached, at.seq)
	t, early = s.early[at]
	if early {
		delete(s.early, at)
		return t, true
	}
	return s.start(at, subject, j, weight), false
}

// startEarly returns nil if the consumer has come to the message meanwhile, or an
// earlier one of its source has failed.
func (s *schedule) startEarly(at position, subject string, j *job, weight int64) *task {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at.seq <= s.reached || s.failed[subject] > s.reached {
		return nil
	}
	t := s.start(at, subject, j, weight)
	t.early = true
	s.early[at] = t
	s.earlyWeight += weight
	s.cursor[subject] = at.seq
	return t
}

func (s *schedule) start(at position, subject string, j *job, weight int64) *task {
	s.inHand[subject] += weight
	return &task{turn: s.order.take(j), at: at, subject: subject, weight: weight}
}

func (s *schedule) end(t *task, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inHand[t.subject] -= t.weight
	if s.inHand[t.subject] == 0 {
		delete(s.inHand, t.subject)
	}
	if t.early {
		s.earlyWeight -= t.weight
	}
	if t.early && err != nil {
		delete(s.early, t.at)
		s.failed[t.subject] = max(s.failed[t.subject], t.at.seq)
	}
	t.err = err
	s.order.end(t.turn)
	t.ids = nil // an early task is remembered for long
}

// mayGoAhead returns the sequence after which a source's next early task lies,
// and whether it may have one now.
func (s *schedule) mayGoAhead(subject string) (after uint64, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	hasRoom := s.earlyWeight < maxEarlyWeight && len(s.early) < maxEarlyTasks
	ok = hasRoom && s.inHand[subject] < share && s.failed[subject] <= s.reached
	return max(s.cursor[subject], s.reached), ok
}

// forgetPassed drops what is behind the consumer. Such messages went to another daemon.
func (s *schedule) forgetPassed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	passed := func(_ string, seq uint64) bool { return seq <= s.reached }
	maps.DeleteFunc(s.cursor, passed)
	maps.DeleteFunc(s.failed, passed)
	maps.DeleteFunc(s.early, func(at position, _ *task) bool { return at.seq <= s.reached })
}
