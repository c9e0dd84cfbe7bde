package anchor

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Claim is a producer's statement that a root was built in a certain way.
// Everything in it is public.
type Claim struct {
	Source   Source        `json:"source"`
	Root     digest.Digest `json:"root"`
	Passport Passport      `json:"passport"`
	// Scope names exactly one thing, such as a workflow or a run.
	Scope string `json:"scope,omitzero"`
	// Series names a log that is anchored again as it grows.
	Series string `json:"series,omitzero"`
	// Supersedes is the claim of the same source that this one succeeds.
	Supersedes *ID `json:"supersedes,omitzero"`
}

// maxName bounds a scope and a series, in bytes.
const maxName = 512

// Validate reports whether the claim may be signed as it stands.
func (c Claim) Validate() error {
	if err := c.Source.Validate(); err != nil {
		return err
	}
	if err := checkText(c.Scope, maxName); err != nil {
		return strictjson.In("scope", err)
	}
	if err := checkText(c.Series, maxName); err != nil {
		return strictjson.In("series", err)
	}
	if c.Series != "" && c.Passport.LeafCount == 0 {
		return errors.New("series: needs leaf_count in the passport, to say which head this is")
	}
	return strictjson.In("passport", c.Passport.validate())
}

// Canonical returns the claim's RFC 8785 form: the bytes that are signed. It
// fails only for text that is not UTF-8, which [Claim.Validate] refuses.
func (c Claim) Canonical() ([]byte, error) { return strictjson.Canonical(c) }

// ID returns the anchor id. It fails only where [Claim.Canonical] does.
func (c Claim) ID() (ID, error) {
	canonical, err := c.Canonical()
	if err != nil {
		return ID{}, err
	}
	return ID(digest.Sum(canonical)), nil
}

// Contests reports whether two claims bind different lists to one scope, or to
// one series at one length, under sources that differ at most in letter case.
// They are rivals if one operator signed both and no line of Supersedes joins them.
func (c Claim) Contests(other Claim) bool {
	sameScope := c.Scope != "" && c.Scope == other.Scope
	sameHead := c.Series != "" && c.Series == other.Series && c.Passport.LeafCount == other.Passport.LeafCount
	return (sameScope || sameHead) && strings.EqualFold(string(c.Source), string(other.Source)) && c.bindsAnotherList(other)
}

// One root does not make one list. Its leaves may leave most of a step out, other
// rules read it as other steps, and some trees give it for lists of two lengths.
func (c Claim) bindsAnotherList(other Claim) bool {
	p, q := c.Passport, other.Passport
	switch {
	case c.Root != other.Root, p.Rules != q.Rules, p.LeafRule != q.LeafRule, p.Encoding != q.Encoding:
		return true
	case p.LeafCount != 0 && q.LeafCount != 0 && p.LeafCount != q.LeafCount:
		return true
	case p.ManifestDigest != nil && q.ManifestDigest != nil:
		return *p.ManifestDigest != *q.ManifestDigest
	default: // a count alone and a digest alone each pass a list, and nothing makes it the same one
		return p.bindsOnlyCount() && q.bindsOnlyDigest() || p.bindsOnlyDigest() && q.bindsOnlyCount()
	}
}

func (p Passport) bindsOnlyCount() bool  { return p.LeafCount != 0 && p.ManifestDigest == nil }
func (p Passport) bindsOnlyDigest() bool { return p.LeafCount == 0 && p.ManifestDigest != nil }

// An ID is the SHA-256 of a claim's canonical form. The same claim is the same
// anchor for ever.
type ID digest.Digest

// ParseID reads an id in any spelling that [digest.Parse] takes.
func ParseID(s string) (ID, error) {
	d, err := digest.Parse(s)
	return ID(d), err
}

// String returns the id as lower-case hex.
func (id ID) String() string { return digest.Digest(id).String() }

// MarshalText returns the id as lower-case hex.
func (id ID) MarshalText() ([]byte, error) { return digest.Digest(id).MarshalText() }

// UnmarshalText accepts only what MarshalText writes.
func (id *ID) UnmarshalText(data []byte) error { return (*digest.Digest)(id).UnmarshalText(data) }

// A Source names a producer. It is safe to use as a token of a NATS subject.
// Those that start with "_" are the daemon's own.
type Source string

var sourceForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// ParseSource reads a producer's name. It refuses the daemon's own.
func ParseSource(s string) (Source, error) {
	if strings.HasPrefix(s, "_") {
		return "", fmt.Errorf(`source: %s is reserved; sources that start with "_" are the daemon's own`, text.Quote(s))
	}
	if err := Source(s).Validate(); err != nil {
		return "", err
	}
	return Source(s), nil
}

// Validate reports whether s has a source's form. It allows the daemon's own.
func (s Source) Validate() error {
	if sourceForm.MatchString(strings.TrimPrefix(string(s), "_")) {
		return nil
	}
	return fmt.Errorf(`source: %s must be 1 to 64 ASCII letters, digits, "_" or "-", starting with a letter or digit`, text.Quote(string(s)))
}

// checkText keeps out what Nostr implementations escape differently, and would
// therefore hash to different event ids.
func checkText(s string, limit int) error {
	if len(s) > limit {
		return fmt.Errorf("is %d bytes long; the limit is %d", len(s), limit)
	}
	if !utf8.ValidString(s) {
		return errors.New("is not valid UTF-8")
	}
	for _, r := range s {
		if unicode.IsControl(r) {
			return fmt.Errorf("holds the control character %U", r)
		}
	}
	return nil
}
