package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/observation"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// observationReader reads what watchers say that they saw.
var observationReader = timeReader{
	kind:      observation.Kind,
	source:    SaidByWatcher,
	party:     "watcher",
	statement: "watcher's statement",
	isTrusted: func(t *Trust) bool { return len(t.Watchers) > 0 },
	quorum:    func(t *Trust) int { return t.WatcherQuorum },
	read:      readObservation,
	describe:  describeSighting,
}

func readObservation(s *search, timeEvent, subject *evidence.Event) (moments []Moment) {
	t := s.trust
	m := Moment{Who: timeEvent.PubKey, Says: "an observation"}
	i := slices.IndexFunc(timeEvent.Observed, func(o observation.Observed) bool { return o.ID == subject.ID && o.Sig == subject.Sig })
	if timeEvent.Malformed != nil || i < 0 {
		m.Refused = cmp.Or(timeEvent.Malformed, errors.New("it is for another event or signature")).Error()
		return []Moment{m}
	}
	switch {
	case t.Operator(timeEvent.PubKey) == t.Operator(subject.PubKey):
		m.Refused = "an anchor's own signer never counts as a watcher, under any of its keys"
	case !slices.Contains(t.watchers, timeEvent.PubKey):
		m.Refused = "you did not name this watcher"
	default:
		m.Trusted = true
	}
	m.Says = "saw the relay serve it"
	for _, seen := range timeEvent.Observed[i].Seen {
		m.At = seen.At
		m.Relay = text.Clip(seen.Relay, 200)
		moments = append(moments, m)
		if !m.Trusted { // one line is enough for what does not count
			break
		}
	}
	return moments
}

func describeSighting(t *Trust, bound Moment) string {
	if t.WatcherQuorum > 1 {
		return fmt.Sprintf("by when %d trusted watchers had seen it", t.WatcherQuorum)
	}
	return "when watcher " + text.Clip(bound.Who, 12) + " saw it"
}
