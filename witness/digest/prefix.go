package digest

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Prefix is the start of a digest, or all of it, as lower-case hex. It is for finding
// things and never for checking them, since anyone can make a digest that starts a given way.
type Prefix string

// minPrefix keeps the matches few: four digits fit one digest in 65,536.
const minPrefix = 4

// ParsePrefix reads a digest or its start as people copy one. Besides what [ParseRoot]
// takes, it may have quotes or punctuation around it, an ellipsis after it, and colons
// or spaces between its digits.
func ParsePrefix(s string) (Prefix, error) {
	bare := strings.TrimFunc(s, surrounds)
	if d, err := ParseRoot(bare); err == nil {
		return Prefix(d.String()), nil
	}
	digits := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(bare), "sha256:"), "0x")
	digits = strings.Join(strings.Fields(strings.ReplaceAll(digits, ":", " ")), "")
	switch {
	case strings.Trim(digits, "0123456789abcdef") != "":
		return "", fmt.Errorf("%s is not hex", text.Quote(s))
	case len(digits) < minPrefix || len(digits) > 2*len(Digest{}):
		return "", fmt.Errorf("has %d hex digits; it must have from %d to 64", len(digits), minPrefix)
	}
	return Prefix(digits), nil
}

// ParseWhole reads what [ParsePrefix] does, and refuses a digest that is shortened.
func ParseWhole(s string) (Digest, error) {
	p, err := ParsePrefix(s)
	if err != nil {
		return Parse(s) // whose error asks for 64 digits
	}
	d, whole := p.Whole()
	if !whole {
		return d, fmt.Errorf("has %d hex digits; give all 64, since a shortened id or root can be forged: anyone can make another that starts the same way", len(p))
	}
	return d, nil
}

// surrounds reports whether r may have been copied along with a digest. The class Cf
// has the invisible marks that mail and chat programs add.
func surrounds(r rune) bool {
	return unicode.IsSpace(r) || unicode.In(r, unicode.Quotation_Mark, unicode.Cf) || strings.ContainsRune("`<>()[],;.…", r)
}

// Whole returns the digest, if the prefix has all of it.
func (p Prefix) Whole() (Digest, bool) {
	d, err := Parse(string(p))
	return d, err == nil
}

// Matches reports whether d starts with the prefix. The empty prefix matches nothing.
func (p Prefix) Matches(d Digest) bool { return p != "" && strings.HasPrefix(d.String(), string(p)) }
