package bunker

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	peerHex  = "7e7e9c42a91bfef19fa929e5fda1b72e0ebc1a4c1141673e2794234d86addf4e"
	peerNpub = "npub10elfcs4fr0l0r8af98jlmgdh9c8tcxjvz9qkw038js35mp4dma8qzvjptg"
	goodURI  = "bunker://" + peerHex + "?relay=wss%3A%2F%2Fone.example&relay=wss%3A%2F%2Ftwo.example%2F&secret=sesame%2B1"
)

func TestOrdinarySpellingsOfAURI(t *testing.T) {
	for name, spelling := range map[string]string{
		"as specified":   goodURI,
		"CRLF and a BOM": "\ufeff" + goodURI + "\r\n\r\n",
		"quoted":         ` "` + goodURI + "\"\n",
		"not encoded":    "bunker://" + peerHex + "/?secret=sesame%2b1&relay=wss://one.example&relay=wss://two.example&relay=wss://ONE.example/",
		"an npub":        strings.NewReplacer(peerHex, peerNpub, "bunker", "BUNKER").Replace(goodURI),
	} {
		file := filepath.Join(t.TempDir(), "bunker")
		if err := os.WriteFile(file, []byte(spelling), 0o600); err != nil {
			t.Fatal(err)
		}
		uri, err := ReadURI(file)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if got := fmt.Sprint(uri.Peer, uri.Relays, " ", *uri.secret); got != peerHex+" [wss://one.example wss://two.example] sesame+1" {
			t.Errorf("%s: got %s", name, got)
		}
		if printed := fmt.Sprintf("%v %+v %#v", uri, uri, uri); strings.Contains(printed, "sesame") {
			t.Errorf("%s: printing shows the secret: %s", name, printed)
		}
	}
}

func TestBadURIsAreRefusedWithoutTheirSecret(t *testing.T) {
	for _, c := range []struct{ uri, want string }{
		{"", "not a signer's URI"},
		{"sesame", "not a signer's URI"},
		{strings.Replace(goodURI, "bunker", "nostrconnect", 1), "ask the signer for its bunker:// URI"},
		{goodURI + "\n" + goodURI, "one URI, on one line"},
		{"bunker://sesame?relay=wss://one.example", "the key after bunker://"},
		{"bunker://" + peerHex + "?secret=sesame", "names no relay"},
		{"bunker://" + peerHex + "?relay=ftp://sesame", "the URI's relay 1"},
		{goodURI + "%sesame", "percent-encoded"},
		{goodURI + strings.Repeat("&relay=wss://one.example", 7), "names 9 relays; the limit is 8"},
	} {
		_, err := ParseURI(c.uri)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q: got %v, want %q", c.uri, err, c.want)
		}
	}
}

func TestAURIThatOthersCanReadIsRefused(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("permissions are not checked there")
	}
	file := filepath.Join(t.TempDir(), "bunker")
	if err := os.WriteFile(file, []byte(goodURI), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(file, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadURI(file); err == nil || !strings.Contains(err.Error(), "chmod 600") {
		t.Errorf("got %v", err)
	}
}
