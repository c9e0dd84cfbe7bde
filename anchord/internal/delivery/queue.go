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

// A fairQueue gives out one attempt from each lane in turn. Within a lane, the
// first in is the first out.
type fairQueue struct {
	mu    sync.Mutex
	lanes map[lane][]*attempt
	// turns lists the lanes that are not empty, the next one first.
	turns []lane
	size  int
}

func newFairQueue() *fairQueue { return &fairQueue{lanes: map[lane][]*attempt{}} }

func (q *fairQueue) push(l lane, a *attempt) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.lanes[l]) == 0 {
		q.turns = append(q.turns, l)
	}
	q.lanes[l] = append(q.lanes[l], a)
	q.size++
}

// pop returns nil if the queue is empty.
func (q *fairQueue) pop() *attempt {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.turns) == 0 {
		return nil
	}
	l := q.turns[0]
	q.turns = q.turns[1:]
	waiting := q.lanes[l]
	a := waiting[0]
	waiting[0] = nil // or the array would keep its record alive
	q.size--

	if len(waiting) == 1 {
		delete(q.lanes, l)
	} else {
		q.lanes[l] = waiting[1:]
		q.turns = append(q.turns, l)
	}
	return a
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
