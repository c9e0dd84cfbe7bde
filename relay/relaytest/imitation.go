package relaytest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip77/negentropy"
	"github.com/nbd-wtf/go-nostr/nip77/negentropy/storage/vector"

	"github.com/nostranchor/nostr-anchor/relay/internal/limiter"
)

type filter = nostr.Filter

// An imitation answers as its profile says, one message at a time.
type imitation struct {
	profile

	mu sync.Mutex
	// subs has the open subscriptions of each connection that is listened to.
	subs map[*Conn]map[string]filter
}

// connect begins to listen to a connection, in the profile's own time.
func (m *imitation) connect(c *Conn) (disconnect func()) {
	listen := func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.subs[c] = map[string]filter{}
	}
	stop := func() bool { return false }
	if m.deafFor == 0 {
		listen()
	} else {
		stop = time.AfterFunc(m.deafFor, func() {
			listen()
			c.Send("AUTH", "a challenge")
		}).Stop
	}
	return func() {
		stop()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.subs, c)
	}
}

func allows(limit limiter.Limiter) bool { return limit == nil || limit() }

func (m *imitation) handle(c *Conn, message []jsontext.Value) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.subs[c] == nil {
		return
	}
	if !allows(m.messages) {
		c.Send("NOTICE", "rate limited")
		return
	}
	switch label := decode[string](message[0]); {
	case label == "EVENT":
		m.onEvent(c, decode[*nostr.Event](message[1]))
	case label == "REQ":
		m.onReq(c, decode[string](message[1]), decode[filter](message[2]))
	case label == "CLOSE":
		delete(m.subs[c], decode[string](message[1]))
	case label == "NEG-OPEN" && m.negentropy:
		m.onNegentropy(c, decode[string](message[1]), decode[filter](message[2]), decode[string](message[3]))
	case label == "NEG-CLOSE" && m.negentropy:
	default:
		c.Send("NOTICE", "invalid: unknown message")
	}
}

func (m *imitation) onEvent(c *Conn, ev *nostr.Event) {
	c.relay.receive(ev)
	refuse := func(text string, bound time.Time) {
		c.Send("OK", ev.ID, false, strings.Replace(text, "%d", fmt.Sprint(bound.Unix()), 1))
	}
	newest, oldest := time.Now().Add(m.maxAhead), time.Now().Add(-m.maxAge)
	switch date := ev.CreatedAt.Time(); {
	case m.maxAhead > 0 && date.After(newest):
		refuse(m.aheadText, newest)
	case m.maxAge > 0 && date.Before(oldest):
		refuse(m.ageText, oldest)
	case !allows(m.events):
		c.Send("OK", ev.ID, false, m.eventRateText)
	default:
		c.Accept(ev)
		m.broadcast(ev)
	}
}

func (m *imitation) broadcast(ev *nostr.Event) {
	for c, subs := range m.subs {
		for id, f := range subs {
			if f.Matches(ev) {
				c.Send("EVENT", id, ev)
			}
		}
	}
}

func (m *imitation) onReq(c *Conn, id string, f filter) {
	open, isOpen := m.subs[c][id]
	tagValues := 0
	for _, values := range f.Tags {
		tagValues += len(values)
	}
	switch {
	case m.refusesHighLimit && f.Limit > m.maxLimit:
		c.Send("NOTICE", fmt.Sprint("invalid: limitation.max_limit ", m.maxLimit))
	case m.ignoresRepeats && isOpen && nostr.FilterEqual(open, f):
		c.Send("NOTICE", "Subscription rejected: Duplicate subscription "+id)
	case m.maxSubscriptions > 0 && !isOpen && len(m.subs[c]) >= m.maxSubscriptions:
		c.Send("NOTICE", m.subscriptionText)
	case m.maxKinds > 0 && len(f.Kinds) > m.maxKinds:
		c.Send("CLOSED", id, fmt.Sprint("ERROR: too many kinds in filter: ", len(f.Kinds)))
	case !allows(m.filters):
		c.Send("CLOSED", id, "rate-limited: too many filters from your address")
	case m.maxTagValues > 0 && tagValues > m.maxTagValues:
		c.Send("NOTICE", "too many tag values")
		c.Send("EOSE", id)
	default:
		m.subs[c][id] = f
		events := m.matching(c.relay, f)
		for _, ev := range events[:min(len(events), cmp.Or(f.Limit, m.maxLimit), m.maxLimit)] {
			c.Send("EVENT", id, ev)
		}
		c.Send("EOSE", id)
	}
}

// matching returns the stored events in NIP-01's order: newest first, then by id.
func (m *imitation) matching(r *Relay, f filter) []*nostr.Event {
	events := slices.DeleteFunc(r.candidates(f), func(ev *nostr.Event) bool { return !m.matches(f, ev) })
	slices.SortFunc(events, func(a, b *nostr.Event) int {
		return cmp.Or(cmp.Compare(b.CreatedAt, a.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return events
}

func (m *imitation) matches(f filter, ev *nostr.Event) bool {
	if !m.matchesSubstrings {
		return f.Matches(ev)
	}
	wanted := f.Tags
	f.Tags = nil
	if !f.Matches(ev) {
		return false
	}
	text := strings.Join(slices.Concat(ev.Tags...), `","`)
	for _, values := range wanted {
		if !slices.ContainsFunc(values, func(value string) bool { return strings.Contains(text, value) }) {
			return false
		}
	}
	return true
}

// negentropyFrame is far below strfry's, so that a small test takes several rounds.
const negentropyFrame = 16 << 10

func (m *imitation) onNegentropy(c *Conn, id string, f filter, message string) {
	events := m.matching(c.relay, f)
	set := vector.New()
	for _, ev := range events[:min(len(events), cmp.Or(f.Limit, len(events)))] {
		set.Insert(ev.CreatedAt, ev.ID)
	}
	set.Seal()
	reply, err := negentropy.New(set, negentropyFrame).Reconcile(message)
	if err != nil {
		c.Send("NEG-ERR", id, "error: "+err.Error())
		return
	}
	c.Send("NEG-MSG", id, reply)
}
