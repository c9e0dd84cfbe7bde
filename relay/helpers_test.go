package relay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"go.uber.org/goleak"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/fiatjaf/khatru.(*expirationManager).start"))
}

type (
	script = relaytest.Script
	conn   = relaytest.Conn
)

var key = must(relay.GenerateKey())

// brief is for tests in which only the timeout can end the call.
var brief = relay.Options{Timeout: 300 * time.Millisecond}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func note(n int) *nostr.Event {
	ev := &nostr.Event{Kind: 1, CreatedAt: 1_700_000_000, Tags: nostr.Tags{}, Content: fmt.Sprint("note <é\u2028> ", n)}
	return must(ev, key.Sign(ev))
}

func dial(t *testing.T, url string, opts relay.Options) *relay.Client {
	t.Helper()
	c := relay.NewClient(must(relay.ParseURL(url)), opts)
	t.Cleanup(c.Close)
	return c
}

// scripted returns a client that is connected to a new scripted relay.
func scripted(t *testing.T, s script, opts relay.Options) (*relay.Client, *relaytest.Relay) {
	t.Helper()
	r := relaytest.Scripted(t, s)
	c := dial(t, r.URL(), opts)
	must(c.Connected(t.Context()))
	return c, r
}
