package delivery

import (
	"sync"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// A lane is one line in a queue. Each source has one for its new anchors and one
// for its resends, so that an old backlog does not delay a new anchor either.
type lane struct {
	source anchor.Source
	kind   laneKind
}

type laneKind int

const (
	newAnchors laneKind = iota
	resends
)

// A fairQueue gives out one attempt from each lane in each round. A lane that was
// empty goes ahead of those with a backlog, unless it has had its turn in this round.
// Within a lane, the first in is the first out.
type fairQueue struct {
	mu    sync.Mutex
	lanes map[lane][]*attempt
	// Each lane that is not empty is in one of these, which are taken in this order.
	newcomers, thisRound, nextRound []lane
	hadTurn                         map[lane]bool
	size                            int
}

func newFairQueue() *fairQueue {
	return &fairQueue{lanes: map[lane][]*attempt{}, hadTurn: map[lane]bool{}}
}

func (q *fairQueue) push(l lane, a *attempt) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case len(q.lanes[l]) > 0: // it has its place
	case q.hadTurn[l]:
		q.nextRound = append(q.nextRound, l)
	default:
		q.newcomers = append(q.newcomers, l)
	}
	q.lanes[l] = append(q.lanes[l], a)
	q.size++
}

// pop returns nil if the queue is empty.
func (q *fairQueue) pop() *attempt {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size == 0 {
		clear(q.hadTurn)
		return nil
	}
	l := q.takeTurn()
	waiting := q.lanes[l]
	a := waiting[0]
	waiting[0] = nil // or the array would keep its record alive
	q.size--

	if len(waiting) == 1 {
		delete(q.lanes, l)
	} else {
		q.lanes[l] = waiting[1:]
		q.nextRound = append(q.nextRound, l)
	}
	return a
}

// takeTurn needs q.mu, and a queue that is not empty.
func (q *fairQueue) takeTurn() lane {
	if len(q.newcomers) == 0 && len(q.thisRound) == 0 {
		q.thisRound = q.nextRound
		q.nextRound = nil
		clear(q.hadTurn)
	}
	from := &q.newcomers
	if len(q.newcomers) == 0 {
		from = &q.thisRound
	}
	l := (*from)[0]
	*from = (*from)[1:]
	q.hadTurn[l] = true
	return l
}

func (q *fairQueue) len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.size
}

func (q *fairQueue) lenOf(l lane) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.lanes[l])
}
