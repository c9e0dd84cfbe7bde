package relaytest

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/relay/internal/limiter"
)

// A profile is the limits and the wording of one relay program. What is zero
// limits nothing. docs/relays.md has the same figures.
type profile struct {
	info string

	// deafFor is how long a new connection loses messages. An AUTH ends that.
	deafFor time.Duration
	// Each of these is shared by all connections, as those of one address are.
	messages, events, filters limiter.Limiter
	eventRateText             string

	maxAhead, maxAge time.Duration
	aheadText        string
	ageText          string

	maxSubscriptions int
	subscriptionText string
	// ignoresRepeats answers a REQ that repeats an open one with only a notice.
	ignoresRepeats bool

	maxKinds, maxTagValues int
	// maxLimit cuts an answer. With refusesHighLimit, asking for more gets only a notice.
	maxLimit         int
	refusesHighLimit bool
	// matchesSubstrings finds a tag's value anywhere in an event's tags.
	matchesSubstrings bool
	negentropy        bool
}

const threeYears = 94_608_000 * time.Second

func profiles(speed int) map[string]profile {
	minute := time.Minute / time.Duration(speed)
	return map[string]profile{
		// With filterValidation turned on.
		"strfry": {
			info:     `{"supported_nips": [1, 11, 77], "limitation": {"max_limit": 500, "max_subscriptions": 200}}`,
			maxAhead: 15 * time.Minute, aheadText: "invalid: created_at too late",
			maxAge: threeYears, ageText: "invalid: created_at too early",
			maxSubscriptions: 200, subscriptionText: "ERROR: too many concurrent REQs",
			maxKinds: 3, maxLimit: 500, negentropy: true,
		},
		"nostream": {
			info:     `{"supported_nips": [1, 11], "limitation": {"max_limit": 5000, "max_subscriptions": 10}}`,
			deafFor:  20 * time.Millisecond,
			messages: limiter.Decaying(240, minute),
			events:   limiter.Decaying(720, 60*minute), eventRateText: "rate-limited: slow down",
			maxAhead: 15 * time.Minute, aheadText: "rejected: created_at is more than 900 seconds in the future",
			maxSubscriptions: 10, subscriptionText: "Subscription rejected: Too many subscriptions",
			ignoresRepeats: true, maxLimit: 5000, refusesHighLimit: true,
		},
		// With its sane defaults, on eventstore's SQLite store.
		"khatru": {
			info:   `{"supported_nips": [1, 11]}`,
			events: limiter.Ticking(10, 2, 3*minute), eventRateText: "rate-limited: slow down, please",
			filters:      limiter.Ticking(100, 20, minute),
			maxTagValues: 100, maxLimit: 100, matchesSubstrings: true,
		},
		// On Postgres, whose answers are capped.
		"nostr-rs-relay": {
			info:     `{"supported_nips": [1, 11], "limitation": {"payment_required": false}}`,
			maxAhead: 30 * time.Minute, aheadText: "invalid: The event created_at field is out of the acceptable range (+1800sec) for this relay.",
			maxSubscriptions: 32, subscriptionText: "Subscription error: Maximum concurrent subscription count reached",
			maxLimit: 1000,
		},
		// Some versions cut a high limit, and others refuse it.
		"rnostr": {
			info:     `{"supported_nips": [1, 11], "limitation": {"max_limit": 300, "max_subscriptions": 20}}`,
			maxAhead: 15 * time.Minute, aheadText: "invalid: event creation date must be older than %d",
			maxAge: threeYears, ageText: "invalid: event creation date must be newer than %d",
			maxSubscriptions: 20, subscriptionText: "Number of subscriptions exceeds limit",
			maxLimit: 300, refusesHighLimit: true,
		},
	}
}

// Profiles returns the names of the relay programs that [Imitate] knows.
func Profiles() []string { return slices.Sorted(maps.Keys(profiles(1))) }

// Imitate starts a relay with the limits and the wording of one of the [Profiles].
// Its rate limits recover speed times as fast as the real one's.
func Imitate(t testing.TB, name string, speed int) *Relay {
	t.Helper()
	p, known := profiles(speed)[name]
	if !known {
		t.Fatalf("no profile is named %q", name)
	}
	return serve(t, Script{Info: p.info}, &imitation{profile: p, subs: map[*Conn]map[string]filter{}})
}
