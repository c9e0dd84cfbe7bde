package ots

import (
	"errors"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

// Kind is the Nostr kind of an event that carries a proof.
const Kind = 4266

const eventVersion = 1

type content struct {
	Version int    `json:"ots_version"`
	Proof   []byte `json:"proof"`
}

// Event returns the proof as an event that points at the anchor's, and has yet to be signed.
func (p *Proof) Event(subject *nostr.Event, at time.Time) (*nostr.Event, error) {
	data, err := strictjson.Canonical(content{eventVersion, p.Bytes()})
	if err != nil {
		return nil, err
	}
	anchorID := anchor.IDOf(subject)
	return &nostr.Event{
		Kind: Kind, CreatedAt: nostr.Timestamp(at.Unix()), Content: string(data),
		Tags: nostr.Tags{{"e", subject.ID}, {"alt", "OpenTimestamps proof for a Merkle root anchor"}, relay.ShardTag(anchorID[0])},
	}, nil
}

// ReadEvent returns the proof that an event carries. It may be of anything: see [Start.Check].
func ReadEvent(ev *nostr.Event) (*Proof, error) {
	var c content
	if err := strictjson.Unmarshal([]byte(ev.Content), "Bitcoin proof", "ots_version", eventVersion, &c); err != nil {
		return nil, err
	}
	return Parse(c.Proof)
}

// A Start is the digest that a proof starts from.
type Start struct {
	hash   opTag
	digest string
}

// Start returns the digest of what was stamped.
func (p *Proof) Start() Start { return Start{p.fileHash, string(p.root.message)} }

// StartOf returns where a proof of the event must start: the SHA-256 of its id and
// signature. No proof starts from that of an event in which those are not hex.
func StartOf(subject *nostr.Event) Start {
	sum, err := digestOf(subject)
	if err != nil {
		return Start{}
	}
	return Start{opSHA256, string(sum[:])}
}

// Check returns an error unless the proof is of the event.
func (s Start) Check(subject *nostr.Event) error {
	if s != StartOf(subject) {
		return errors.New("the proof is for another event or signature")
	}
	return nil
}

func digestOf(ev *nostr.Event) (digest.Digest, error) {
	message, err := stamp.Message(ev)
	return digest.Sum(message), err
}
