package relay

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"
)

// DecodeEvent reads an untrusted event. Unlike go-nostr's decoder it requires
// every NIP-01 member and ignores others. It does not call [Verify].
func DecodeEvent(data []byte) (*nostr.Event, error) {
	var e struct {
		ID        *string          `json:"id"`
		PubKey    *string          `json:"pubkey"`
		CreatedAt *nostr.Timestamp `json:"created_at"`
		Kind      *uint16          `json:"kind"`
		Tags      *nostr.Tags      `json:"tags"`
		Content   *string          `json:"content"`
		Sig       *string          `json:"sig"`
	}
	if err := json.Unmarshal(data, &e); err != nil {
		return nil, fmt.Errorf("not a Nostr event: %w", err)
	}
	if e.ID == nil || e.PubKey == nil || e.CreatedAt == nil || e.Kind == nil || e.Tags == nil || e.Content == nil || e.Sig == nil {
		return nil, errors.New("not a Nostr event: it needs id, pubkey, created_at, kind, tags, content and sig")
	}
	return &nostr.Event{
		ID: *e.ID, PubKey: *e.PubKey, CreatedAt: *e.CreatedAt, Kind: int(*e.Kind),
		Tags: packed(*e.Tags), Content: *e.Content, Sig: *e.Sig,
	}, nil
}

// packed drops the room that the decoder left for growth, since an audit holds every event.
func packed(tags nostr.Tags) nostr.Tags {
	values := slices.Concat(tags...)
	for i, tag := range tags {
		if len(tag) > 0 {
			tags[i] = values[:len(tag):len(tag)]
			values = values[len(tag):]
		}
	}
	return slices.Clone(tags)
}

// Verify checks that the event's id is the hash of its contents and that its
// author signed that id.
func Verify(ev *nostr.Event) error {
	if !isLowerHex(ev.PubKey, 32) || !isLowerHex(ev.Sig, 64) {
		return errors.New("the event's pubkey and sig are not lower-case hex of 32 and 64 bytes")
	}
	if id := eventID(ev); ev.ID != hex.EncodeToString(id[:]) {
		return errors.New("the event's id is not the hash of its contents")
	}
	if ok, err := ev.CheckSignature(); err != nil || !ok {
		return errors.New("the event's signature is not its author's")
	}
	return nil
}

func eventID(ev *nostr.Event) [32]byte { return sha256.Sum256(ev.Serialize()) }

func isLowerHex(s string, bytes int) bool {
	return len(s) == 2*bytes && strings.Trim(s, "0123456789abcdef") == ""
}

func sameEvent(a, b *nostr.Event) bool {
	return a.ID == b.ID && a.Sig == b.Sig && a.PubKey == b.PubKey && a.CreatedAt == b.CreatedAt &&
		a.Kind == b.Kind && a.Content == b.Content && slices.EqualFunc(a.Tags, b.Tags, slices.Equal)
}
