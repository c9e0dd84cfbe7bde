// Package relaytest provides relays on loopback for tests: a real one, a
// scripted one that misbehaves on demand, and imitations of the common ones.
package relaytest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay/localrelay"
)

// Khatru starts a real relay that lasts as long as the test.
func Khatru(t testing.TB) *localrelay.Relay {
	t.Helper()
	r, err := localrelay.Start(t.Context(), t.TempDir(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

// A Script says how a scripted relay behaves. Where a function is nil, the
// relay is honest. The functions run on the connection's read loop.
type Script struct {
	OnConnect func(c *Conn)
	OnEvent   func(c *Conn, ev *nostr.Event)
	OnAuth    func(c *Conn, ev *nostr.Event)
	OnReq     func(c *Conn, sub string, filter nostr.Filter)
	OnClose   func(c *Conn, sub string)
	// OnNegOpen takes a request of NIP-77, which is otherwise ignored.
	OnNegOpen func(c *Conn, sub string)
	// OnCount takes a request of NIP-45, which is otherwise ignored.
	OnCount func(c *Conn, sub string, filter nostr.Filter)
	// Info is the NIP-11 document. Without one, the relay answers 404.
	Info string
}

// A Relay follows a [Script].
type Relay struct {
	url    string
	script Script
	// imitation, if set, takes the place of the script's functions.
	imitation *imitation
	memory
}

// Scripted starts a relay that lasts as long as the test.
func Scripted(t testing.TB, script Script) *Relay {
	t.Helper()
	return serve(t, script, nil)
}

func serve(t testing.TB, script Script, imitation *imitation) *Relay {
	t.Helper()
	r := &Relay{script: script, imitation: imitation}
	r.byID, r.acked, r.served, r.conns = map[string]*nostr.Event{}, map[string]bool{}, map[string]bool{}, map[*Conn]bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case req.Header.Get("Upgrade") != "":
			if ws, err := websocket.Accept(w, req, nil); err == nil {
				(&Conn{relay: r, ws: ws, ctx: t.Context()}).serve()
			}
		case script.Info != "":
			_, _ = w.Write([]byte(script.Info))
		default:
			http.NotFound(w, req)
		}
	}))
	t.Cleanup(server.Close)
	r.url = "ws://" + server.Listener.Addr().String()
	return r
}

// URL returns the relay's ws:// address.
func (r *Relay) URL() string { return r.url }

// A Conn is one client's connection to a scripted relay.
type Conn struct {
	relay *Relay
	ws    *websocket.Conn
	ctx   context.Context
}

// Send writes the elements as one JSON array, and reports whether it could.
func (c *Conn) Send(elements ...any) bool {
	frame, err := json.Marshal(elements)
	if err != nil {
		panic(err)
	}
	c.relay.remember(elements)
	return c.SendRaw(string(frame))
}

// SendRaw writes any text as one frame, and reports whether it could.
func (c *Conn) SendRaw(frame string) bool {
	return c.ws.Write(c.ctx, websocket.MessageText, []byte(frame)) == nil
}

// Drop cuts the connection without a closing handshake.
func (c *Conn) Drop() { _ = c.ws.CloseNow() }

// Accept stores the event and says so, as an honest relay does.
func (c *Conn) Accept(ev *nostr.Event) {
	c.relay.Store(ev)
	c.Send("OK", ev.ID, true, "")
}

// Serve answers a REQ as an honest relay does, last stored first.
func (c *Conn) Serve(sub string, filter nostr.Filter) {
	sent := 0
	for _, ev := range c.relay.candidates(filter) {
		if sent < filter.Limit && filter.Matches(ev) {
			c.Send("EVENT", sub, ev)
			sent++
		}
	}
	c.Send("EOSE", sub)
}

func (c *Conn) serve() {
	defer c.Drop()
	if !c.relay.admit(c) {
		return
	}
	c.ws.SetReadLimit(-1)
	handle := c.handle
	if m := c.relay.imitation; m != nil {
		disconnect := m.connect(c)
		defer disconnect()
		handle = func(message []jsontext.Value) { m.handle(c, message) }
	}
	if c.relay.script.OnConnect != nil {
		c.relay.script.OnConnect(c)
	}
	for {
		_, data, err := c.ws.Read(c.ctx)
		if err != nil {
			return
		}
		handle(decode[[]jsontext.Value](data))
	}
}

func (c *Conn) handle(message []jsontext.Value) {
	script := c.relay.script
	switch decode[string](message[0]) {
	case "EVENT":
		ev := decode[*nostr.Event](message[1])
		c.relay.receive(ev)
		if script.OnEvent == nil {
			script.OnEvent = (*Conn).Accept
		}
		script.OnEvent(c, ev)
	case "REQ":
		if script.OnReq == nil {
			script.OnReq = (*Conn).Serve
		}
		script.OnReq(c, decode[string](message[1]), decode[nostr.Filter](message[2]))
	case "AUTH":
		if script.OnAuth != nil {
			script.OnAuth(c, decode[*nostr.Event](message[1]))
		}
	case "NEG-OPEN":
		if script.OnNegOpen != nil {
			script.OnNegOpen(c, decode[string](message[1]))
		}
	case "COUNT":
		if script.OnCount != nil {
			script.OnCount(c, decode[string](message[1]), decode[nostr.Filter](message[2]))
		}
	case "CLOSE":
		if script.OnClose != nil {
			script.OnClose(c, decode[string](message[1]))
		}
	}
}

// decode panics on a malformed message: that is a fault in the client under test.
func decode[T any](data []byte) (v T) {
	if err := json.Unmarshal(data, &v); err != nil {
		panic(err)
	}
	return v
}
