package witness_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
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
	if gaps := must(witness.List(t.Context(), q, time.Time{}, time.Time{})).Gaps; !errors.Is(gaps[q.Relays[0].String()], relay.ErrCrowded) {
		t.Errorf("with 30 events a second under a cap of 20, the gaps are %v", gaps)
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
