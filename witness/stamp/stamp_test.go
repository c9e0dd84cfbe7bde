package stamp_test

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"math/big"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

func event(t testing.TB, content string) *nostr.Event {
	t.Helper()
	key, err := relay.GenerateKey()
	ev := &nostr.Event{Content: content}
	if err != nil || key.Sign(ev) != nil {
		t.Fatal(err)
	}
	return ev
}

func verify(token stamp.Token, ev *nostr.Event, roots ...*x509.Certificate) error {
	s, err := token.Read(ev)
	if err != nil {
		return err
	}
	return s.Verify(roots)
}

func TestOpenSSLAndWeAgree(t *testing.T) {
	a, ev, dir := stamptest.OpenSSL(t), event(t, "a"), t.TempDir()
	token, s, err := stamp.Request(t.Context(), http.DefaultClient, a.URL, ev)
	if err = cmp.Or(err, verify(token, ev, a.Root)); err != nil || s.Bound().Sub(s.Time) != 1500*time.Millisecond {
		t.Fatalf("%+v, %v", s, err)
	}

	// What our event carries passes OpenSSL's own check, for this event only.
	key, _ := relay.GenerateKey()
	carrier, _ := token.Sign(key, ev, time.Now())
	carried, err := stamp.ReadEvent(carrier)
	if err = errors.Join(err, os.WriteFile(dir+"/token", carried, 0o600), os.WriteFile(dir+"/root", a.RootPEM(), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, subject := range []*nostr.Event{ev, event(t, "b")} {
		message, _ := hex.DecodeString(subject.ID + subject.Sig)
		out, err := exec.CommandContext(t.Context(), "openssl", "ts", "-verify", "-token_in", "-in", dir+"/token", "-CAfile", dir+"/root", "-digest", digest.Sum(message).String()).CombinedOutput()
		if (err == nil) != (subject == ev) {
			t.Errorf("openssl: %v\n%s", err, out)
		}
	}
}

func TestWhatNeverVerifies(t *testing.T) {
	ev, then := event(t, "a"), time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	good, bare := stamptest.New(t), stamptest.New(t)
	bare.Edit = func(ts *timestamp.Timestamp) { ts.AddTSACertificate = false }
	anyUse := stamptest.New(t, func(c *x509.Certificate) { c.ExtraExtensions = nil })
	young := stamptest.New(t, func(c *x509.Certificate) { c.NotBefore = then.Add(time.Hour) })
	resigned, flipped := *ev, good.Token(ev, then)
	resigned.Sig = event(t, "b").Sig
	flipped[len(flipped)-3] ^= 1
	for i, c := range []struct {
		err  error
		want string
	}{
		{verify(good.Token(event(t, "b"), then), ev, good.Root), "for another event"},
		{verify(good.Token(&resigned, then), ev, good.Root), "for another event or signature"},
		{verify(flipped, ev, good.Root), "corrupt"},
		{verify(bytes.Replace(good.Token(ev, then), []byte("20240101"), []byte("20230101"), 1), ev, good.Root), "corrupt"},
		{verify(bare.Token(ev, then), ev, bare.Root), "does not carry the certificate"},
		{verify(anyUse.Token(ev, then), ev, anyUse.Root), "not for time-stamping"},
		{verify(young.Token(ev, then), ev, young.Root), "not yet valid"},
		{verify(good.Token(ev, then), ev, bare.Root), "unknown authority"},
		{verify(good.Token(ev, then), ev), "no time-stamp root"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("case %d: got %v, want %q", i, c.err, c.want)
		}
	}
}

// The race detector is what fails this.
func TestTokensCanBeReadSideBySide(t *testing.T) {
	a, ev := stamptest.New(t), event(t, "a")
	token := a.Token(ev, time.Now())
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if err := verify(token, ev, a.Root); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestAnAnswerMustBeToThisRequest(t *testing.T) {
	replays, down := stamptest.New(t), stamptest.New(t)
	replays.Edit = func(ts *timestamp.Timestamp) { ts.Nonce = big.NewInt(7) }
	down.Down.Store(true)
	for url, want := range map[string]string{replays.URL: "nonce", down.URL: "HTTP status 503", "http://secret:secret@127.0.0.1:0/secret": "connect"} {
		_, _, err := stamp.Request(t.Context(), http.DefaultClient, url, event(t, "a"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
