package relay

import (
	"regexp"
	"strings"
	"time"
)

// A Class is what a relay's answer means for the sender.
type Class string

// The classes of answer.
const (
	// Accepted is OK true. It is the relay's word, and no proof of storage.
	Accepted Class = "accepted"
	// Duplicate is OK false with "duplicate:". Only a read can confirm it.
	Duplicate Class = "duplicate"
	// RateLimited asks for a retry. The client has already slowed down.
	RateLimited Class = "rate-limited"
	// Transient is a refusal that time may cure.
	Transient Class = "transient"
	// Refused is final for this event until an operator acts.
	Refused Class = "refused"
	// Unanswered means that the outcome is unknown: the relay may or may not
	// have the event.
	Unanswered Class = "unanswered"

	// authRequired is handled inside the client and never returned.
	authRequired Class = "auth-required"
)

// An Answer is what came of sending one event to one relay.
type Answer struct {
	Class Class
	// Text is the relay's own words, cut to 512 bytes. It is untrusted.
	Text string
	// At is when we heard the answer, by our clock.
	At time.Time
	// Err says why there was no answer. It is set only for Unanswered.
	Err error
}

func unanswered(err error) Answer { return Answer{Class: Unanswered, Err: err} }

const maxText = 512

func clip(text string) string {
	if len(text) > maxText {
		text = text[:maxText]
	}
	return strings.ToValidUTF8(text, "")
}

// datedAhead matches the ways in which relays say that created_at is ahead of
// their clock: khatru and nostream, strfry, nostr-rs-relay, and rnostr.
var datedAhead = regexp.MustCompile(`(in|into|from) the future|future (date|time)|created_at.*future|created_at too late|too new|created_at.*\(\+\d+|must be older than`)

// datedBehind matches strfry's, khatru's, nostream's and rnostr's words for the opposite.
var datedBehind = regexp.MustCompile(`(?i)too old|created_at too early|in the past|must be newer than|is older than`)

// TooOld reports whether a refusal's text blames the event's age.
func TooOld(text string) bool { return datedBehind.MatchString(text) }

// classify reads the text of an OK false or a CLOSED.
func classify(text string) Class {
	// strfry puts "ERROR: " ahead of the real prefix.
	text = strings.ToLower(strings.TrimSpace(strings.TrimPrefix(text, "ERROR: ")))
	prefix, rest, found := strings.Cut(text, ":")
	if !found {
		return retryClass(text)
	}
	switch prefix {
	case "duplicate":
		return Duplicate
	case "rate-limited":
		return RateLimited
	case "auth-required":
		return authRequired
	case "blocked", "invalid", "rejected":
		// nostr-rs-relay wraps its plugins' answers in "blocked:".
		if inner := classify(rest); inner == RateLimited || inner == authRequired {
			return inner
		}
		if datedAhead.MatchString(rest) {
			return Transient
		}
		return Refused
	case "restricted", "pow", "mute", "unsupported", "deleted", "replaced":
		return Refused
	default:
		return retryClass(text)
	}
}

// retryClass is for a text without a known prefix.
func retryClass(text string) Class {
	if rateWords.MatchString(text) {
		return RateLimited
	}
	return Transient
}
