// Package observation defines the event in which a watcher states what relays
// served it, and when. It is specified in docs/time.md.
//
//	{"observation_version": 1, "events": [{"id": "0494…", "sig": "7be1…",
//	 "seen": [{"relay": "wss://a.example", "at": "2026-03-02T09:00:04.118Z"}]}]}
package observation

import (
	"errors"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// Kind is the Nostr kind of an observation.
const Kind = 4263

const version = 1

// An Observed is one event, with this very signature, and who served it.
type Observed struct {
	ID   string `json:"id"`
	Sig  string `json:"sig"`
	Seen []Seen `json:"seen"`
}

// A Seen says that a relay served the event no later than At, by the watcher's clock.
type Seen struct {
	Relay string    `json:"relay"`
	At    time.Time `json:"at"`
}

type content struct {
	Version int        `json:"observation_version"`
	Events  []Observed `json:"events"`
}

// Sign returns the observation, dated no earlier than anything in it.
func Sign(key *relay.Key, events []Observed) (*nostr.Event, error) {
	data, err := strictjson.Canonical(content{version, events})
	if err != nil {
		return nil, err
	}
	ev := &nostr.Event{Kind: Kind, Content: string(data), Tags: nostr.Tags{{"alt", "A watcher saw relays serve these Merkle root anchors"}}}
	for _, o := range events {
		ev.Tags = append(ev.Tags, nostr.Tag{"e", o.ID})
		for _, seen := range o.Seen {
			ev.CreatedAt = max(ev.CreatedAt, nostr.Timestamp(seen.At.Unix()))
		}
	}
	return ev, key.Sign(ev)
}

// Read returns what an observation states. It does not check the signature.
func Read(ev *nostr.Event) ([]Observed, error) {
	var c content
	if err := strictjson.Unmarshal([]byte(ev.Content), "observation", "observation_version", version, &c); err != nil {
		return nil, err
	}
	for _, o := range c.Events {
		// A missing time would otherwise read as the year 1.
		if len(o.Seen) == 0 || slices.ContainsFunc(o.Seen, func(s Seen) bool { return s.Relay == "" || s.At.Unix() <= 0 || s.At.Unix() > int64(ev.CreatedAt) }) {
			return nil, errors.New("not a good observation: each sighting needs a relay, and a time no later than its created_at")
		}
	}
	return c.Events, nil
}
