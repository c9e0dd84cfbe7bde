package witness_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func TestManyOverOneConnection(t *testing.T) {
	var events []*nostr.Event
	var list strings.Builder
	for i := range 300 {
		c := variant(strconv.Itoa(i))
		if c.Scope = fmt.Sprint("run/", i); i == 280 {
			c.Scope = "run/7"
		}
		ev := must(c.Sign(signer, epoch.Add(time.Duration(i/30)*time.Second)))
		if fmt.Fprintln(&list, []string{ev.ID, c.Root.String() + "  a note", ev.String()}[i%3]); i != 100 {
			events = append(events, ev)
		}
	}
	var connections atomic.Int32
	q := byRoot(holding(t, relaytest.Script{
		OnConnect: func(*relaytest.Conn) { connections.Add(1) },
		OnReq:     func(c *relaytest.Conn, sub string, f nostr.Filter) { f.Limit = min(f.Limit, 70); c.Serve(sub, f) },
	}, events...))
	q.Timeout = 2 * time.Minute
	targets, _, err := witness.ReadTargets(strings.NewReader("# anchors\n\n" + list.String()))
	var outcomes []string
	for r, checkErr := range witness.CheckAll(t.Context(), q, must(targets, err)) {
		if outcome := must(r, checkErr).Meets(witness.Witnessed, witness.History); outcome != witness.Pass {
			outcomes = append(outcomes, fmt.Sprint(300-len(targets), " ", outcome))
		}
		targets = targets[1:]
	}
	if got := fmt.Sprint(outcomes, len(targets), connections.Load()); got != "[7 fail 100 fail 280 fail] 0 1" {
		t.Errorf("outcomes other than pass, targets left, connections: %s", got)
	}

	listing := must(witness.List(t.Context(), q, epoch.Add(time.Second), epoch.Add(8*time.Second)))
	if len(listing.Anchors) != 239 || len(listing.Gaps) != 0 {
		t.Errorf("listed %d, with the gaps %v", len(listing.Anchors), listing.Gaps)
	}
	q.Relays = []relay.URL{holding(t, relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) { f.Limit = 20; c.Serve(sub, f) }}, events...)}
	listing = must(witness.List(t.Context(), q, time.Time{}, time.Time{}))
	if len(listing.Anchors) != len(events) || len(listing.Gaps) != 0 || len(listing.Sharded) != 1 {
		t.Errorf("with 30 events a second under a cap of 20: listed %d, with the gaps %v", len(listing.Anchors), listing.Gaps)
	}
}

// withoutShardTag returns the anchor as releases before that tag signed it.
func withoutShardTag(ev *nostr.Event) *nostr.Event {
	ev.Tags = slices.DeleteFunc(ev.Tags, func(tag nostr.Tag) bool { return tag[0] == "b" })
	return must(ev, signer.Sign(ev))
}

func TestACrowdedSecondOfOlderEventsNeedsNIP77(t *testing.T) {
	var events []*nostr.Event
	for i := range 520 {
		events = append(events, withoutShardTag(must(variant(strconv.Itoa(i)).Sign(signer, epoch))))
	}
	for profile, want := range map[string]error{"strfry": nil, "khatru": relay.ErrCrowded} {
		r := relaytest.Imitate(t, profile, 1)
		r.Store(events...)
		q := byRoot(must(relay.ParseURL(r.URL())))
		q.Timeout = 2 * time.Minute
		listing := must(witness.List(t.Context(), q, time.Time{}, time.Time{}))
		if gap := listing.Gaps[r.URL()]; !errors.Is(gap, want) || gap == nil && len(listing.Anchors) != len(events) {
			t.Errorf("%s: listed %d, %v", profile, len(listing.Anchors), gap)
		}
	}
}

func TestARivalCannotHideBehindShardTags(t *testing.T) {
	events := []*nostr.Event{withoutShardTag(sign(variant("x")))}
	for i := range 30 {
		harmless := claim()
		harmless.Passport.RecordSchema = strconv.Itoa(i)
		events = append(events, sign(harmless))
	}
	q := byRoot(holding(t, relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) { f.Limit = 20; c.Serve(sub, f) }}, events...))
	q.Target = witness.EventTarget(events[1])
	says(t, check(t, q), witness.History, witness.Unknown, "shard tag")
}

func TestACheckMakesFewRequests(t *testing.T) {
	events, _ := runs(20)
	root, id := must(anchor.ReadEvent(events[0])).Root.String(), anchor.IDOf(events[0]).String()
	for target, most := range map[string]int32{root: 10, id: 8} {
		var requests atomic.Int32
		q := byRoot(holding(t, relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
			requests.Add(1)
			c.Serve(sub, f)
		}}, events...))
		q.Target = must(witness.ParseTarget(target))
		says(t, check(t, q), witness.History, witness.Pass, "")
		if requests.Load() > most {
			t.Errorf("a check made %d requests, want at most %d", requests.Load(), most)
		}
	}
}

func TestABadLineIsNamed(t *testing.T) {
	for list, want := range map[string]string{
		hash + "\r\n\r\nabc\r\n": "line 3: has 3 hex",
		hash + " " + hash:        "line 1: it holds two targets",
		hash + "\r" + hash:       "line 1: it holds a carriage return",
	} {
		if _, _, err := witness.ReadTargets(strings.NewReader(list)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
