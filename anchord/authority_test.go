package anchord_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

func TestAnAuthorityThatIsDownIsSeen(t *testing.T) {
	t.Parallel()
	authority := stamptest.New(t)
	authority.Down.Store(true)
	r := start(t, tsa(authority.URL)+relays(honest(t)))
	r.submit(requestsFor(0, 3))
	r.shows("/metrics", `anchord_attester_up{kind="rfc3161"} 0`, `anchord_attester_waiting_anchors{kind="rfc3161"} 3`, "anchord_attester_oldest_wait_seconds")
	r.shows("/", "3, the oldest for", "HTTP status 503")
	opts := r.options()
	opts.NATSURL = r.info.NATSURL
	r.examine(opts, false, "time-stamps fail .* is unavailable: HTTP status 503", `time-stamps fail anchors that await a token: 3, the oldest for \d+ s; .*503`)

	authority.Down.Store(false)
	r.shows("/metrics", `anchord_attester_up{kind="rfc3161"} 1`, `anchord_attester_waiting_anchors{kind="rfc3161"} 0`)
	opts.AskAuthority = true
	r.examine(opts, false, "time-stamps pass .* gave a token dated")
}

func TestATokenThatCannotBeReadIsKept(t *testing.T) {
	t.Parallel()
	authority := stamptest.New(t)
	var asked atomic.Int32
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(authority.URL)))
	forward.ModifyResponse = func(resp *http.Response) error {
		asked.Add(1)
		body := must(io.ReadAll(resp.Body))
		body[len(body)-1] ^= 1 // the end of the signature
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return nil
	}
	garbling := httptest.NewServer(forward)
	t.Cleanup(garbling.Close)
	config := tsa(garbling.URL) + relays(honest(t))
	r := start(t, config)
	submitted := r.submit(requestsFor(0, 3))
	file := func(n int) string { return r.dataFile("unread-tokens/" + idOf(n).String() + ".der") }
	for n := range submitted {
		eventually(t, "the token is kept", func() bool { _, err := os.Stat(file(n)); return err == nil })
	}
	r.shows("/", "is kept in")
	if n := asked.Load(); n != 3 {
		t.Errorf("the authority was asked %d times", n)
	}
	opts := r.options()
	opts.AskAuthority = true
	r.examine(opts, false, "time-stamps fail .* gave no token that can be used")

	// A token that has become readable, as it might by an upgrade, is used.
	r.stop()
	then := time.Now().Truncate(time.Second)
	must(0, os.WriteFile(file(1), authority.Token(submitted[1].Event, then), 0o600))
	r.start()
	eventually(t, "the anchor has it", func() bool { return r.await(idOf(1), "complete served").Timestamp.Time.Equal(then) })
}
