package digest

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/btcsuite/btcd/btcutil/base58"

	"github.com/nostranchor/nostr-anchor/witness/internal/base64text"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// ParseRoot reads a root as [Parse] does, or in base64, as logs publish theirs.
// It need not guess, since 32 bytes are 64 hex digits and 43 of base64.
func ParseRoot(s string) (Digest, error) {
	b, err := base64text.Decode(strings.TrimSpace(s))
	// Hex that has lost some digits may also be base64, and is surely a mistake.
	isHex := strings.Trim(strings.TrimPrefix(strings.TrimSpace(s), "0x"), "0123456789abcdefABCDEF") == ""
	if err != nil || len(b) != len(Digest{}) || isHex {
		return Parse(s)
	}
	return Digest(b), nil
}

// maxBase58 is the length of the largest digest. Decoding longer text is slow.
const maxBase58 = 44

// ParseBase58 reads a digest in Bitcoin's base58 alphabet, as Solana's tools write one.
// About one such text in 80 is also base64, so the caller must know which is meant.
func ParseBase58(s string) (Digest, error) {
	digits := strings.TrimSpace(s)
	isASCII := !strings.ContainsFunc(digits, func(r rune) bool { return r > unicode.MaxASCII })
	if isASCII && len(digits) <= maxBase58 {
		if b := base58.Decode(digits); len(b) == len(Digest{}) {
			return Digest(b), nil
		}
	}
	return Digest{}, fmt.Errorf("%s is not 32 bytes in base58", text.Quote(s))
}
