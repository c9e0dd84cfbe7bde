// Package digest is the 32-byte value behind roots, tree nodes and ids.
package digest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Digest is 32 bytes, written as lower-case hex.
type Digest [32]byte

// Sum returns the SHA-256 of data.
func Sum(data []byte) Digest { return sha256.Sum256(data) }

// Parse reads a digest as people write one: hex in either case, with or
// without a "0x" or "sha256:" prefix and space around it.
func Parse(s string) (Digest, error) {
	digits := strings.ToLower(strings.TrimSpace(s))
	digits = strings.TrimPrefix(strings.TrimPrefix(digits, "sha256:"), "0x")
	var d Digest
	if strings.Trim(digits, "0123456789abcdef") != "" {
		return d, fmt.Errorf("%s is not hex; it must be 64 hex digits", text.Quote(s))
	}
	if len(digits) != hex.EncodedLen(len(d)) {
		return d, fmt.Errorf("has %d hex digits; it must have 64", len(digits))
	}
	_, err := hex.Decode(d[:], []byte(digits))
	return d, err
}

// String returns the digest as lower-case hex.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// MarshalText returns the digest as lower-case hex.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// AppendText is MarshalText with no allocation. A record has dozens of digests.
func (d Digest) AppendText(b []byte) ([]byte, error) { return hex.AppendEncode(b, d[:]), nil }

// UnmarshalText accepts only what MarshalText writes, since signed and stored
// formats have one spelling. Use [Parse] for what people type.
func (d *Digest) UnmarshalText(data []byte) error {
	var parsed Digest
	if len(data) != hex.EncodedLen(len(parsed)) || bytes.ContainsAny(data, "ABCDEF") {
		return errNotLowerHex
	}
	if _, err := hex.Decode(parsed[:], data); err != nil {
		return errNotLowerHex
	}
	*d = parsed
	return nil
}

var errNotLowerHex = errors.New("not 64 lower-case hex digits")
