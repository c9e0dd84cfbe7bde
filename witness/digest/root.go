package digest

import (
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/internal/base64text"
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
