package record

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// Evidence cites one thing that justified a record's state.
type Evidence struct {
	Role   Role          `json:"role"`
	Ref    string        `json:"ref"`
	Digest digest.Digest `json:"digest"`
}

// A Role is the question that a piece of evidence answers.
type Role string

// The roles.
const (
	Authorization Role = "authorization" // the action was permitted
	Freshness     Role = "freshness"     // that permission still applied
	Settlement    Role = "settlement"    // what was committed, or refused
	Observation   Role = "observation"   // who saw the result
)

// Evidence cites what the relay has said and done about the event: its
// acknowledgement or refusal, and its serving or loss of the event. Anyone who
// holds the record can recompute the digests.
func (r Relay) Evidence(ev *nostr.Event) []Evidence {
	var cited []Evidence
	cite := func(role Role, kind string, facts ...string) {
		lines := append([]string{kind, r.URL, ev.ID, ev.Sig}, facts...)
		cited = append(cited, Evidence{Role: role, Ref: kind + ":" + r.URL, Digest: digest.Sum([]byte(strings.Join(lines, "\n")))})
	}
	switch {
	case r.Status == Refused:
		cite(Settlement, "refusal", r.Message)
	case r.Status == Lost:
		cite(Observation, "lost", r.LostAt.Format(time.RFC3339Nano))
	case !r.AckedAt.IsZero():
		cite(Settlement, "ack", r.AckedAt.Format(time.RFC3339Nano), r.Message)
	}
	if r.Status == Served {
		cite(Observation, "served", r.ServedAt.Format(time.RFC3339Nano))
	}
	return cited
}

// Cite returns evidence that names this very record.
func (s Stored) Cite(role Role) Evidence {
	return Evidence{Role: role, Ref: fmt.Sprintf("record:%s/%d", s.AnchorID, s.Revision), Digest: digest.Sum(s.Bytes)}
}

// Record returns the record that the evidence names, if it names one.
func (e Evidence) Record() (id anchor.ID, revision int, ok bool) {
	rest, isRecord := strings.CutPrefix(e.Ref, "record:")
	name, number, _ := strings.Cut(rest, "/")
	revision, err := strconv.Atoi(number)
	ok = isRecord && err == nil && id.UnmarshalText([]byte(name)) == nil
	return id, revision, ok
}

// Request cites the bytes of a request or call, which arrived at origin.
func Request(origin string, data []byte) Evidence {
	return Evidence{Role: Authorization, Ref: "request:" + origin, Digest: digest.Sum(data)}
}
