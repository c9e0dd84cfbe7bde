package relay

import (
	"context"

	"github.com/nbd-wtf/go-nostr"
)

// A Signer signs events with one key, which may be held on another machine. A [Key]
// is one. Its methods may be called concurrently.
type Signer interface {
	// Public returns the key that checks the signatures. It never waits.
	Public() PublicKey
	// SignEvent fills in the event's author, id and signature, and changes nothing
	// else. An error may pass, so the caller should keep its work and try again.
	SignEvent(ctx context.Context, ev *nostr.Event) error
}

// SignEvent is [Key.Sign], as a [Signer] has it.
func (k *Key) SignEvent(_ context.Context, ev *nostr.Event) error { return k.Sign(ev) }
