package relay

import (
	"slices"
	"strconv"
	"time"

	"github.com/nbd-wtf/go-nostr"
)

// A closedID is a subscription id that may be used again. If the relay dropped
// its CLOSE, a REQ under that id replaces the subscription, and so none leaks.
type closedID struct {
	id     string
	filter nostr.Filter
	at     time.Time
}

const (
	// idRest is how long an id is left alone. khatru handles each message on its
	// own goroutine, so a CLOSE can overtake a REQ that follows it closely.
	idRest       = time.Second
	maxClosedIDs = 10
)

// takeID returns an id, and its last filter if it had one. It prefers the latest
// to be closed, whose CLOSE a relay that has begun to drop messages has missed.
func (s *session) takeID() (string, *nostr.Filter) {
	for i, closed := range slices.Backward(s.closedIDs) {
		if time.Since(closed.at) >= idRest {
			s.closedIDs = slices.Delete(s.closedIDs, i, i+1)
			return closed.id, &closed.filter
		}
	}
	return s.newID(), nil
}

func (s *session) newID() string {
	s.lastID++
	return strconv.Itoa(s.lastID)
}

func (s *session) releaseID(id string, filter nostr.Filter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.closedIDs) == maxClosedIDs {
		s.closedIDs = slices.Delete(s.closedIDs, 0, 1)
	}
	s.closedIDs = append(s.closedIDs, closedID{id, filter, time.Now()})
}
