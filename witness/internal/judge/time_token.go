package judge

import (
	"fmt"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

// tokenReader reads RFC 3161 time-stamp tokens.
var tokenReader = timeReader{
	kind:      stamp.Kind,
	source:    SaidByAuthority,
	party:     "time-stamp authority",
	statement: "authority's statement",
	isTrusted: func(t *Trust) bool { return len(t.TSARoots) > 0 },
	quorum:    func(*Trust) int { return 1 },
	read:      readToken,
	describe:  func(_ *Trust, bound Moment) string { return "by the time-stamp of " + bound.Who },
}

// readToken does not ask who published the token: it speaks for itself.
func readToken(s *search, timeEvent, subject *evidence.Event) []Moment {
	m := Moment{Says: "a time-stamp token"}
	token, err := stamp.ReadEvent(timeEvent.Event)
	var stated stamp.Statement
	if err == nil {
		stated, err = token.Read(subject.Event)
	}
	if err == nil {
		m = Moment{At: stated.Bound(), Who: stated.Authority, Says: "stamped its id and signature"}
		if stated.Accuracy > 0 {
			m.Says += fmt.Sprintf(" at %s, give or take %s", stated.Time.Format(time.RFC3339Nano), stated.Accuracy)
		}
		err = stated.Verify(s.trust.TSARoots)
	}
	m.Trusted = err == nil
	if err != nil {
		m.Refused = err.Error()
	}
	return []Moment{m}
}
