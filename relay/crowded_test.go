package relay_test

import (
	"encoding/hex"
	"errors"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/dgraph-io/badger/v4"
	badgerstore "github.com/fiatjaf/eventstore/badger"
	"github.com/fiatjaf/khatru"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

// crowd signs events that all have one date. The tags may depend on their number.
func crowd(n, kind int, tags func(i int) nostr.Tags) (events []*nostr.Event) {
	for i := range n {
		ev := &nostr.Event{Kind: kind, CreatedAt: 1_750_000_000, Content: strconv.Itoa(i), Tags: tags(i)}
		events = append(events, must(ev, key.Sign(ev)))
	}
	return events
}

func untagged(int) nostr.Tags  { return nostr.Tags{} }
func sharded(i int) nostr.Tags { return nostr.Tags{relay.ShardTag(byte(i))} }

func TestACrowdedSecondIsReadThroughNarrowerFilters(t *testing.T) {
	t.Parallel()
	oneShard := func(int) nostr.Tags { return sharded(7) }
	for name, c := range map[string]struct {
		events []*nostr.Event
		// want is nil if all are found for certain.
		want     error
		foundAll bool
	}{
		"by kind":           {append(crowd(25, 1, untagged), crowd(25, 2, untagged)...), nil, true},
		"by shard":          {crowd(100, 1, sharded), relay.ErrSharded, true},
		"with no tags":      {crowd(40, 1, untagged), relay.ErrCrowded, false},
		"with some tags":    {append(crowd(40, 1, sharded), crowd(1, 1, untagged)...), relay.ErrCrowded, true},
		"with a full shard": {crowd(40, 1, oneShard), relay.ErrCrowded, false},
	} {
		found, err := count(t, cappedRelay(t, 30, c.events), nostr.Filter{Kinds: []int{1, 2}})
		sameDoubt := errors.Is(err, c.want) && errors.Is(err, relay.ErrSharded) == errors.Is(c.want, relay.ErrSharded)
		if !sameDoubt || c.foundAll != (found == len(c.events)) {
			t.Errorf("%s: found %d of %d, %v", name, found, len(c.events), err)
		}
	}
}

func TestOnePartOfAFilterShowsNoCapOnAnother(t *testing.T) {
	t.Parallel()
	events := append(crowd(1, 1, untagged), crowd(2, 5, untagged)...)
	if found, err := count(t, cappedRelay(t, 500, events), nostr.Filter{Kinds: []int{1, 2, 4, 5}}); found != 3 || err != nil {
		t.Errorf("found %d, %v", found, err)
	}
}

// khatruWithNIP77 starts a real khatru that holds the events.
func khatruWithNIP77(t *testing.T, events []*nostr.Event) (url string) {
	t.Helper()
	quiet := func(o badger.Options) badger.Options { return o.WithLogger(nil) }
	store := &badgerstore.BadgerBackend{Path: t.TempDir(), BadgerOptionsModifier: quiet}
	must(0, store.Init())
	t.Cleanup(store.Close)
	for _, ev := range events {
		must(0, store.SaveEvent(t.Context(), ev))
	}
	k := khatru.NewRelay()
	k.Negentropy = true
	k.QueryEvents = append(k.QueryEvents, store.QueryEvents)
	server := httptest.NewServer(k)
	t.Cleanup(server.Close)
	return server.URL
}

func TestOlderEventsAreListedByNIP77(t *testing.T) {
	t.Parallel()
	events := crowd(1020, 1, untagged)
	strfry := relaytest.Imitate(t, "strfry", 1)
	strfry.Store(events...)

	verifier := &relay.Verifier{}
	for name, c := range map[string]*relay.Client{"strfry": dial(t, strfry.URL(), patient), "khatru": dial(t, khatruWithNIP77(t, events), patient)} {
		found := 0
		err := c.Scan(t.Context(), allNotes, verifier, func(relay.Sighting) { found++ })
		if found != len(events) || err != nil {
			t.Errorf("%s: found %d, %v", name, found, err)
		}
	}
}

func TestAListThatMayBeShortProvesNothing(t *testing.T) {
	t.Parallel()
	events := crowd(50, 1, untagged)
	list := func(events ...*nostr.Event) string {
		message := "61000002" + hex.EncodeToString([]byte{byte(len(events))})
		for _, ev := range events {
			message += ev.ID
		}
		return message
	}
	for name, c := range map[string]struct {
		label, text string
		want        error
	}{
		"whole":             {"NEG-MSG", list(events...), nil},
		"empty":             {"NEG-MSG", list(), relay.ErrCrowded},
		"capped higher":     {"NEG-MSG", list(events[10:]...), relay.ErrCrowded},
		"capped as a page":  {"NEG-MSG", list(events[20:]...), relay.ErrCrowded},
		"with a missing id": {"NEG-MSG", list(append(events, note(1))...), relay.ErrCrowded},
		"malformed":         {"NEG-MSG", "61000002ffffffff7f", relay.ErrCrowded},
		"refused":           {"NEG-ERROR", "blocked: no", relay.ErrCrowded},
	} {
		client, r := scripted(t, script{
			Info:      `{"supported_nips": [77]}`,
			OnReq:     func(c *conn, sub string, f nostr.Filter) { f.Limit = 30; c.Serve(sub, f) },
			OnNegOpen: func(conn *conn, sub string) { conn.Send(c.label, sub, c.text) },
		}, patient)
		r.Store(events...)
		if name == "capped higher" { // which shows only against another event
			newer := &nostr.Event{Kind: 1, CreatedAt: events[0].CreatedAt + 1}
			r.Store(must(newer, key.Sign(newer)))
		}
		if _, err := count(t, client, allNotes); !errors.Is(err, c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
