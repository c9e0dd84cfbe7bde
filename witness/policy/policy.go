// Package policy reads an auditor's policy: whom they trust, and what must be
// shown before they accept an anchor. It is specified in docs/policy.md.
//
//	quorum  = 2
//	require = ["signature", "signer", "witnessed", "history", "root"]
//
//	[[signers]]
//	key       = "npub1…"
//	not_after = 2027-01-01
//
//	[[relays]]
//	url      = "wss://relay.example"
//	operator = "example"
package policy

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Policy is what an auditor has decided ahead of any check.
type Policy struct {
	Signers []Signer
	Relays  []Relay
	// Quorum is how many independent relays must serve an event. Zero means a majority.
	Quorum int
	// Constructions are those that a passport may name. With none, any passport will do.
	Constructions []anchor.Construction
	// Require names the findings that must pass. With none, the defaults apply.
	Require []string
	// Successors says when an anchor may supersede another. Empty means [AnySuccessor].
	Successors Successors
	// ErasedUnknown leaves the finding on receipts unsettled if content was erased.
	ErasedUnknown bool

	// Watchers are trusted for when they saw an event, if WatcherQuorum of them
	// agree. Zero means one.
	Watchers      []relay.PublicKey
	WatcherQuorum int
	// TSARoots are the certificates under which time-stamp authorities are trusted.
	TSARoots []*x509.Certificate
	// Headers says which Bitcoin blocks are real. Without it, no Bitcoin proof counts.
	Headers HeaderSource
	// BitcoinMargin, if set, replaces [DefaultBitcoinMargin].
	BitcoinMargin *time.Duration
	// MaxDelay, if set, is how much later than the signer's claimed time the
	// independent bound may be.
	MaxDelay time.Duration
	// MaxGap, if set, is the longest time that an audit allows between the bounds of
	// a series' heads, and from the last of them to the end of the period.
	MaxGap time.Duration

	// Digest is the SHA-256 of the file, in UTF-8 with LF line ends, and then of
	// any roots that it takes from another file, in DER.
	Digest digest.Digest

	text []byte
}

// Text returns the policy's file as it can be handed on, with no URL's password or
// query in it. It is empty unless [Read] made the policy.
func (p *Policy) Text() []byte { return slices.Clone(p.text) }

// Successors is a rule on anchors that supersede others.
type Successors string

// The rules.
const (
	AnySuccessor  Successors = "any"
	MigrationOnly Successors = "migration" // a successor must change the construction
	NoSuccessor   Successors = "none"
)

// A Signer is a trusted key. A zero time leaves that end of its period open.
type Signer struct {
	Key                 relay.PublicKey
	NotBefore, NotAfter time.Time
	// Operator is whose key it is. The keys of one operator are judged together,
	// and so are all the keys that have none.
	Operator string
	// Sources are those that the key is trusted for, or nil for any. It is a
	// pointer so that a Signer can be compared.
	Sources *[]anchor.Source
}

// Covers reports whether t lies in the key's period.
func (s Signer) Covers(t time.Time) bool {
	return (s.NotBefore.IsZero() || !t.Before(s.NotBefore)) && (s.NotAfter.IsZero() || !t.After(s.NotAfter))
}

// A Relay is one to ask. Relays with one operator count once.
type Relay struct {
	URL      relay.URL
	Operator string
}

// Voices returns how many of the relays count, if those with one operator or
// one URL count once.
func Voices(relays []Relay) int {
	type voice struct{ operator, url string }
	voices := map[voice]bool{}
	for _, r := range relays {
		if strings.TrimSpace(r.Operator) != "" {
			voices[voice{operator: foldName(r.Operator)}] = true
		} else {
			voices[voice{url: r.URL.String()}] = true
		}
	}
	return len(voices)
}

// SameOperator reports whether two names differ only in letter case, spaces,
// invisible characters or Unicode's other spellings of one character.
func SameOperator(a, b string) bool { return foldName(a) == foldName(b) }

func foldName(name string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return r
	}, name)
	return cases.Fold().String(norm.NFKC.String(visible))
}

// Allows reports whether a passport may name this construction.
func (p *Policy) Allows(name anchor.Construction) bool {
	return len(p.Constructions) == 0 || slices.Contains(p.Constructions, name)
}

// ParseTime reads RFC 3339, a date, or Unix seconds. A time without a zone is
// in UTC, so that it means the same to everyone, and a date is its first instant.
func ParseTime(s string) (time.Time, error) {
	s = strings.TrimSpace(s)
	// Fewer digits would be a year or a date, and more would be milliseconds.
	if seconds, err := strconv.ParseUint(strings.TrimPrefix(s, "@"), 10, 63); err == nil && (s[0] == '@' && len(s) <= 11 || len(s) == 9 || len(s) == 10) {
		return time.Unix(int64(seconds), 0).UTC(), nil
	}
	normal := strings.Replace(strings.ToUpper(s), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, normal); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is not a time; write 2026-01-31T12:00:00Z, 2026-01-31, or Unix seconds", text.Quote(s))
}

// ParseEnd is [ParseTime] for the end of a period: a date is its last instant.
func ParseEnd(s string) (time.Time, error) {
	t, err := ParseTime(s)
	if _, notADate := time.Parse(time.DateOnly, strings.TrimSpace(s)); notADate == nil {
		t = t.AddDate(0, 0, 1).Add(-time.Nanosecond)
	}
	return t, err
}
