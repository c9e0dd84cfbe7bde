package witness

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/observation"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Moment is one statement about when an anchor existed.
type Moment struct {
	// At is zero for evidence that cannot be read.
	At     time.Time  `json:"at,omitzero"`
	Source TimeSource `json:"source"`
	// Who is a key, an authority's name, or empty for the operator and for us.
	Who   string `json:"who,omitzero"`
	Relay string `json:"relay,omitzero"`
	Says  string `json:"says"`
	// Trusted is set for independent evidence that the auditor chose to trust.
	// For other such evidence, Refused says why it is not.
	Trusted bool   `json:"trusted"`
	Refused string `json:"refused,omitzero"`
	// EventID is the observation, or the event that carries the token.
	EventID string `json:"event_id,omitzero"`

	carrier *match
}

// A TimeSource is who makes a statement about time.
type TimeSource string

// The sources. Only the last two are independent of the signer and can be shown to others.
const (
	SaidBySigner    TimeSource = "signer"
	SaidByOperator  TimeSource = "operator"
	SaidByExporter  TimeSource = "exporter"
	SeenByUs        TimeSource = "us"
	SaidByWatcher   TimeSource = "watcher"
	SaidByAuthority TimeSource = "authority"
)

// An Acknowledgement is the operator's record that a relay said OK.
type Acknowledgement struct {
	URL string    `json:"url"`
	At  time.Time `json:"acked_at"`
}

// maxStrangers bounds how many events of keys that nobody named are examined.
const maxStrangers = 20

// timeline returns each statement about the subject, earliest first.
func (in *inquiry) timeline(r *Report) []Moment {
	ev := in.subject.event
	moments := []Moment{{At: ev.CreatedAt.Time().UTC(), Source: SaidBySigner, Who: ev.PubKey, Says: "claims this as created_at"}}
	for _, ack := range in.Target.acknowledgements {
		moments = append(moments, Moment{At: ack.At, Source: SaidByOperator, Relay: ack.URL, Says: "recorded the relay's OK"})
	}
	served := func(source TimeSource, relays []RelayReport) {
		for _, answer := range relays {
			if answer.Status == relay.Served {
				moments = append(moments, Moment{At: answer.SeenAt, Source: source, Relay: answer.URL, Says: "saw the relay serve it"})
			}
		}
	}
	if served(SeenByUs, r.Relays); in.Target.bundle != nil {
		served(SaidByExporter, in.Target.bundle.Relays)
	}

	strangers, tag := 0, nostr.Tag{"e", ev.ID}
	for _, m := range slices.Concat(in.survey.pool.tagged(stamp.Kind, tag), in.survey.pool.tagged(observation.Kind, tag)) {
		if !in.expects(m) && !m.inHand {
			if strangers++; strangers > maxStrangers {
				continue
			}
		}
		if m.event.Kind == stamp.Kind {
			moments = append(moments, in.readToken(m))
		} else {
			moments = append(moments, in.readObservation(m)...)
		}
	}
	for i, m := range moments {
		// Anyone can state any time, and RFC 3339 cannot write them all.
		if moments[i].At = m.At.UTC(); m.At.Unix() <= 0 || m.At.UTC().Year() > 9999 {
			moments[i].At, moments[i].Trusted = time.Time{}, false
		}
	}
	slices.SortStableFunc(moments, func(a, b Moment) int {
		if a.At.IsZero() != b.At.IsZero() {
			return b.At.Compare(a.At) // what cannot be read goes last
		}
		return a.At.Compare(b.At)
	})
	return moments
}

// expects reports whether evidence of time comes from a key that is meant to give it.
func (in *inquiry) expects(m *match) bool {
	return m.event.PubKey == in.subject.event.PubKey || in.trusts(m) || in.trustsWatcher(m.event.PubKey)
}

func (in *inquiry) trustsWatcher(key string) bool {
	return slices.ContainsFunc(in.trust.Watchers, func(k relay.PublicKey) bool { return k.String() == key })
}

// readToken does not ask who published the token: it speaks for itself.
func (in *inquiry) readToken(m *match) Moment {
	moment := Moment{Source: SaidByAuthority, Says: "a time-stamp token", EventID: m.event.ID, carrier: m}
	token, err := stamp.ReadEvent(m.event)
	var s stamp.Statement
	if err == nil {
		s, err = token.Read(in.subject.event)
	}
	if err == nil {
		moment.At, moment.Who, moment.Says = s.Bound(), s.Authority, "stamped its id and signature"
		if s.Accuracy > 0 {
			moment.Says += fmt.Sprintf(" at %s, give or take %s", s.Time.Format(time.RFC3339Nano), s.Accuracy)
		}
		err = s.Verify(in.trust.TSARoots)
	}
	if moment.Trusted = err == nil; err != nil {
		moment.Refused = err.Error()
	}
	return moment
}

func (in *inquiry) readObservation(m *match) (moments []Moment) {
	ev := in.subject.event
	moment := Moment{Source: SaidByWatcher, Who: m.event.PubKey, Says: "an observation", EventID: m.event.ID, carrier: m}
	observed, err := m.observed()
	i := slices.IndexFunc(observed, func(o observation.Observed) bool { return o.ID == ev.ID && o.Sig == ev.Sig })
	if err != nil || i < 0 {
		moment.Refused = cmp.Or(err, errors.New("it is for another event or signature")).Error()
		return []Moment{moment}
	}
	switch {
	case m.event.PubKey == ev.PubKey:
		moment.Refused = "an anchor's own signer never counts as a watcher"
	case !in.trustsWatcher(m.event.PubKey):
		moment.Refused = "you did not name this watcher"
	default:
		moment.Trusted = true
	}
	for _, seen := range observed[i].Seen {
		moment.At, moment.Relay, moment.Says = seen.At.UTC(), text.Clip(seen.Relay, 200), "saw the relay serve it"
		// One line is enough for what does not count.
		if moments = append(moments, moment); !moment.Trusted {
			break
		}
	}
	return moments
}
