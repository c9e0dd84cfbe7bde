package relay_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

func TestReconnects(t *testing.T) {
	r := relaytest.Khatru(t)
	c := dial(t, r.URL(), relay.Options{})
	lost := must(c.Connected(t.Context()))
	r.SetOnline(false)
	<-lost
	if a := c.Publish(t.Context(), note(0)); a.Class != relay.Unanswered {
		t.Errorf("while down: %+v", a)
	}
	r.SetOnline(true)
	must(c.Connected(t.Context()))
	if a := c.Publish(t.Context(), note(0)); a.Class != relay.Accepted {
		t.Errorf("once back: %+v", a)
	}
	c.Close()
	if _, err := c.Connected(t.Context()); err == nil {
		t.Error("a closed client is connected")
	}
}

func TestHangsUpOnARelayThatStopsReading(t *testing.T) {
	deaf := script{OnConnect: func(*conn) { <-t.Context().Done() }}

	pinging, _ := scripted(t, deaf, relay.Options{Timeout: brief.Timeout, PingInterval: 10 * time.Millisecond})
	<-must(pinging.Connected(t.Context()))

	writing, _ := scripted(t, deaf, relay.Options{Timeout: brief.Timeout, PingInterval: time.Hour})
	lost := must(writing.Connected(t.Context()))
	// A write blocks only once the socket's buffers are full.
	for large := (&nostr.Event{Content: strings.Repeat("x", 2<<20)}); ; {
		if a := writing.Publish(t.Context(), large); a.Class != relay.Unanswered {
			t.Fatalf("got %+v", a)
		}
		select {
		case <-lost:
			return
		default:
		}
	}
}

// With a backoff that kept growing, these connections would take half an hour.
func TestARelayThatTakesEventsBetweenDropsIsRedialledSoon(t *testing.T) {
	c, _ := scripted(t, script{OnEvent: func(c *conn, ev *nostr.Event) { c.Accept(ev); c.Drop() }}, relay.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for i := range 30 {
		lost := must(c.Connected(ctx))
		c.Publish(ctx, note(i))
		<-lost
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	target := strings.Replace(relaytest.Scripted(t, script{}).URL(), "ws", "http", 1)
	front := httptest.NewServer(http.RedirectHandler(target, http.StatusTemporaryRedirect))
	defer front.Close()
	if a := dial(t, front.URL, relay.Options{}).Publish(t.Context(), note(0)); a.Class != relay.Unanswered || !strings.Contains(a.Err.Error(), "307") {
		t.Errorf("got %+v", a)
	}
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	sent := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		sent <- password + " " + r.URL.RawQuery
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	raw := "ws://sesame1:sesame2@" + server.Listener.Addr().String() + "/?token=sesame3"

	var shown bytes.Buffer
	c := dial(t, raw, relay.Options{Logger: slog.New(slog.NewTextHandler(&shown, nil))})
	answer := c.Publish(t.Context(), note(0))
	_, infoErr := c.Info(t.Context())
	c.Close()
	_, parseErr := relay.ParseURL(raw + "#%zz")
	url := must(relay.ParseURL(raw))
	fmt.Fprintf(&shown, "%v %v %v %v %#v", answer.Err, infoErr, parseErr, url, url)

	if got := <-sent; got != "sesame2 token=sesame3" {
		t.Errorf("the relay got %q", got)
	}
	if strings.Contains(shown.String(), "sesame") || !strings.Contains(shown.String(), "cannot connect") {
		t.Errorf("shown: %s", &shown)
	}
}

func TestParseURL(t *testing.T) {
	for in, want := range map[string]string{
		"wss://relay.example":             "wss://relay.example",
		"\tWSS://Relay.Example.:443/ \n":  "wss://relay.example",
		"https://relay.example/#top":      "wss://relay.example",
		"relay.example":                   "wss://relay.example",
		"wss://u:p@relay.example/A/?k=v":  "wss://relay.example/A",
		"ws://relay.example:443":          "ws://relay.example:443",
		"http://relay.example:080":        "ws://relay.example",
		"localhost:7447":                  "ws://localhost:7447",
		"[0:0::1]:7447":                   "ws://[::1]:7447",
		"relay.example/%40a":              "wss://relay.example/@a",
		"wss://u:p%23%3F@relay.example":   "wss://relay.example",
		"wss://tok#en@relay.example":      "",
		"wss://tok?en@relay.example":      "",
		"wss://user:12#3@relay.example":   "",
		"wss://user:12?3@relay.example":   "",
		"wss://u:p@ss#word@relay.example": "",
		"wss://token/@relay.example":      "",
		"wss://tok/en@relay.example":      "",
		"ftp://relay.example":             "",
		"wss://":                          "",
		"wss://relay.example:70000":       "",
		"wss://relay.example/\x1b":        "",
		"":                                "",
	} {
		if got, err := relay.ParseURL(in); got.String() != want || (err != nil) != (want == "") {
			t.Errorf("ParseURL(%q) = %q, %v; want %q", in, got, err, want)
		}
	}
}
