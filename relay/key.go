package relay

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/btcsuite/btcd/btcec/v2"
	"github.com/btcsuite/btcd/btcec/v2/schnorr"
	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip19"
)

// A PublicKey is a BIP-340 x-only key: an event's author.
type PublicKey [32]byte

// ParsePublicKey reads a key as hex or as an npub. Its errors never repeat
// the input, which may be a secret pasted in the wrong place.
func ParsePublicKey(s string) (PublicKey, error) {
	if strings.Contains(strings.ToLower(s), "nsec1") {
		return PublicKey{}, errors.New("that is a secret key; give the public key, as hex or an npub")
	}
	b, ok := decodeKey(s, "npub")
	if !ok {
		return PublicKey{}, errors.New("a public key is 64 hex digits or an npub")
	}
	if _, err := schnorr.ParsePubKey(b[:]); err != nil {
		return PublicKey{}, errors.New("not a public key: no point of secp256k1 has that value")
	}
	return b, nil
}

// String returns the key as lower-case hex, the form that events carry.
func (p PublicKey) String() string { return hex.EncodeToString(p[:]) }

// A Key is a secret key. It prints as its public key.
type Key struct {
	secret *btcec.PrivateKey
	public PublicKey
}

// GenerateKey returns a new random key.
func GenerateKey() (*Key, error) {
	secret, err := btcec.NewPrivateKey()
	if err != nil {
		return nil, fmt.Errorf("generate key: %w", err)
	}
	return newKey(secret), nil
}

// ParseKey reads a secret key as hex or as an nsec, ignoring the space around
// it. Its errors never repeat the input.
func ParseKey(s string) (*Key, error) {
	b, ok := decodeKey(s, "nsec")
	if !ok {
		return nil, errors.New("a secret key is 64 hex digits or an nsec")
	}
	// PrivKeyFromBytes would silently reduce a value that is out of range.
	var scalar btcec.ModNScalar
	if overflow := scalar.SetBytes(&b); overflow != 0 || scalar.IsZero() {
		return nil, errors.New("the secret key is outside the range of secp256k1")
	}
	return newKey(btcec.PrivKeyFromScalar(&scalar)), nil
}

func newKey(secret *btcec.PrivateKey) *Key {
	return &Key{secret: secret, public: PublicKey(schnorr.SerializePubKey(secret.PubKey()))}
}

// decodeKey reads 32 bytes as hex, or as bech32 with the given prefix.
func decodeKey(s, prefix string) (key [32]byte, ok bool) {
	s = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "nostr:")
	if strings.HasPrefix(s, prefix+"1") {
		_, value, err := nip19.Decode(s)
		if s, ok = value.(string); err != nil || !ok {
			return key, false
		}
	}
	b, err := hex.DecodeString(strings.TrimPrefix(s, "0x"))
	if err != nil || len(b) != len(key) {
		return key, false
	}
	return [32]byte(b), true
}

// Public returns the key that checks k's signatures.
func (k *Key) Public() PublicKey { return k.public }

// String returns the public key, so that logging a Key leaks nothing.
func (k *Key) String() string { return k.public.String() }

// SecretHex returns the secret itself, for writing a key file.
func (k *Key) SecretHex() string { return hex.EncodeToString(k.secret.Serialize()) }

// Sign fills in the event's author, id and signature.
func (k *Key) Sign(ev *nostr.Event) error {
	ev.PubKey = k.public.String()
	id := eventID(ev)
	// Without the option, the library verifies what it has just signed, at three
	// times the cost. Every relay and auditor does that anyway.
	sig, err := schnorr.Sign(k.secret, id[:], schnorr.FastSign())
	if err != nil {
		return fmt.Errorf("sign event: %w", err)
	}
	ev.ID, ev.Sig = hex.EncodeToString(id[:]), hex.EncodeToString(sig.Serialize())
	return nil
}
