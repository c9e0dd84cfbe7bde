// Package stamp gets and verifies RFC 3161 time-stamp tokens over anchors, and
// defines the event that carries one. It is specified in docs/time.md.
package stamp

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Kind is the Nostr kind of an event that carries a token.
const Kind = 4264

const version = 1

// MaxBytes bounds a token, so that its event fits every common relay.
const MaxBytes = 32 << 10

// A Token is an RFC 3161 TimeStampToken, in DER or BER.
type Token []byte

// Message returns what a token covers: the event's id and then its signature,
// 96 bytes. The id alone would not show that the event had been signed.
func Message(ev *nostr.Event) ([]byte, error) { return hex.DecodeString(ev.ID + ev.Sig) }

type content struct {
	Version int   `json:"timestamp_version"`
	Token   Token `json:"token"`
}

// Sign returns the token as an event that points at the anchor's.
func (t Token) Sign(key *relay.Key, subject *nostr.Event, at time.Time) (*nostr.Event, error) {
	ev, err := t.Event(subject, at)
	if err != nil {
		return nil, err
	}
	return ev, key.Sign(ev)
}

// Event returns the event that [Token.Sign] signs, for a [relay.Signer] to sign.
func (t Token) Event(subject *nostr.Event, at time.Time) (*nostr.Event, error) {
	data, err := strictjson.Canonical(content{version, t})
	if err != nil {
		return nil, err
	}
	anchorID := anchor.IDOf(subject)
	ev := &nostr.Event{
		Kind: Kind, CreatedAt: nostr.Timestamp(at.Unix()), Content: string(data),
		Tags: nostr.Tags{{"e", subject.ID}, {"alt", "RFC 3161 time-stamp token for a Merkle root anchor"}, relay.ShardTag(anchorID[0])},
	}
	return ev, nil
}

// ReadEvent returns the token that an event carries, unverified.
func ReadEvent(ev *nostr.Event) (Token, error) {
	var c content
	err := strictjson.Unmarshal([]byte(ev.Content), "time-stamp", "timestamp_version", version, &c)
	return c.Token, err
}

// A Statement is what a token says.
type Statement struct {
	// Authority is the subject of the certificate that signed it.
	Authority string
	Time      time.Time
	Accuracy  time.Duration

	nonce        *big.Int
	certificates *certificates
}

// Bound returns the latest time that the statement allows.
func (s Statement) Bound() time.Time { return s.Time.Add(s.Accuracy) }

// Read checks that the token is whole and covers the event. Anyone can make
// such a token: see [Statement.Verify].
func (t Token) Read(ev *nostr.Event) (s Statement, err error) {
	s, stamped, err := t.open()
	if err != nil {
		return Statement{}, err
	}
	message, err := Message(ev)
	if err != nil || !stamped.covers(message) {
		return Statement{}, errors.New("the token is for another event or signature")
	}
	return s, nil
}

// open checks the token's signature, and returns what was signed.
func (t Token) open() (Statement, imprint, error) {
	if len(t) > MaxBytes {
		return Statement{}, imprint{}, fmt.Errorf("the token is longer than the limit of %d bytes", MaxBytes)
	}
	signed, err := parseSignedData(t)
	if err != nil {
		return Statement{}, imprint{}, err
	}
	carried, err := signed.findCertificates()
	if err != nil {
		return Statement{}, imprint{}, err
	}
	err = signed.checkSignature(carried.signer)
	if err != nil {
		return Statement{}, imprint{}, err
	}
	s, stamped, err := parseInfo(signed.content)
	if err != nil {
		return Statement{}, imprint{}, err
	}
	s.Authority = text.Clip(carried.signer.Subject.String(), 200)
	s.certificates = carried
	return s, stamped, nil
}

// corrupt clips the cause, since a parser's error may repeat its input.
func corrupt(cause error) error {
	return fmt.Errorf("the token is corrupt: %s", text.Clip(cause.Error(), 120))
}
