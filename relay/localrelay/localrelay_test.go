package localrelay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay/localrelay"
)

// converse starts a relay, sends each frame, and expects each reply's prefix.
func converse(t *testing.T, dir string, turns ...[]string) {
	t.Helper()
	r, err := localrelay.Start(t.Context(), dir, "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ws, _, err := websocket.Dial(t.Context(), r.URL(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, turn := range turns {
		if err := ws.Write(t.Context(), websocket.MessageText, []byte(turn[0])); err != nil {
			t.Fatal(err)
		}
		for _, want := range turn[1:] {
			if _, got, err := ws.Read(t.Context()); !strings.HasPrefix(string(got), want) {
				t.Fatalf("after %s: got %s, %v; want %s", turn[0], got, err, want)
			}
		}
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	if _, _, err := ws.Read(t.Context()); err == nil {
		t.Error("the connection outlived the relay")
	}
}

func TestBroadcastsAndKeepsEvents(t *testing.T) {
	ev := nostr.Event{Kind: 1, CreatedAt: 1, Content: "kept"}
	if err := ev.Sign(nostr.GeneratePrivateKey()); err != nil {
		t.Fatal(err)
	}
	dir, req := t.TempDir(), `["REQ","s",{"kinds":[1]}]`
	served := fmt.Sprintf(`["EVENT","s",%s]`, ev)
	converse(t, dir,
		[]string{req, `["EOSE","s"]`},
		[]string{fmt.Sprintf(`["EVENT",%s]`, ev), served, `["OK","` + ev.ID + `",true`})
	converse(t, dir, []string{req, served, `["EOSE","s"]`})
}
