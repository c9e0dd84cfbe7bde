package intake

import (
	"slices"
	"sync"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// A turn is a message's place behind the earlier ones that name any of its anchors.
type turn struct {
	ids   []anchor.ID
	after []*turn
	done  chan struct{}
	err   error
}

// turns keep the order of the messages that are in hand.
type turns struct {
	mu   sync.Mutex
	last map[anchor.ID]*turn
}

func (ts *turns) take(j *job) *turn {
	t := &turn{done: make(chan struct{})}
	for _, item := range j.items {
		t.ids = append(t.ids, item.ID)
		if item.Request.Supersedes != nil {
			t.ids = append(t.ids, *item.Request.Supersedes)
		}
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, id := range t.ids {
		if earlier := ts.last[id]; earlier != nil && earlier != t && !slices.Contains(t.after, earlier) {
			t.after = append(t.after, earlier)
		}
		ts.last[id] = t
	}
	return t
}

// await fails if an earlier message did. To go on would reject a successor for
// want of its predecessor.
func (t *turn) await() error {
	defer func() { t.after = nil }()
	for _, earlier := range t.after {
		<-earlier.done
		if earlier.err != nil {
			return earlier.err
		}
	}
	return nil
}

func (ts *turns) end(t *turn) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, id := range t.ids {
		if ts.last[id] == t {
			delete(ts.last, id)
		}
	}
	close(t.done)
}
