package witness_test

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/ots/otstest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

func carrierOf(publisher *relay.Key, ev *nostr.Event, answer func(digest []byte) []byte) *nostr.Event {
	window := must(ots.NewWindow([]*nostr.Event{ev}))
	sum := window.Digest()
	carrier := must(must(window.Proof(0, answer(sum[:]))).Event(ev, epoch))
	return must(carrier, publisher.Sign(carrier))
}

// mined returns the event of a proof, in a new block that is dated some time after the epoch.
func mined(chain *otstest.Chain, publisher *relay.Key, ev *nostr.Event, after time.Duration) *nostr.Event {
	return carrierOf(publisher, ev, func(digest []byte) []byte {
		_, answer := chain.Mine(digest, epoch.Add(after))
		return answer
	})
}

func headersFile(t *testing.T, data []byte) policy.HeaderSource {
	t.Helper()
	name := filepath.Join(t.TempDir(), "headers")
	must(0, os.WriteFile(name, data, 0o600))
	return must(policy.ParseHeaderSource(policy.BitcoinHeaders, name))
}

// serverOf returns a source whose URL has the secret "sesame" in each place where one can be.
func serverOf(t *testing.T, kind policy.HeaderSourceKind, handle http.HandlerFunc) policy.HeaderSource {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return must(policy.ParseHeaderSource(kind, strings.Replace(server.URL, "//", "//sesame:sesame@", 1)+"/sesame/?key=sesame"))
}

func esploraOf(headers []byte) http.HandlerFunc {
	answers := map[string]string{}
	for height := range len(headers) / 80 {
		header := evidence.Header(headers[80*height:])
		answers[fmt.Sprint("/sesame/block-height/", height)] = header.Hash()
		answers["/sesame/block/"+header.Hash()+"/header"] = hex.EncodeToString(header[:])
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if answer, known := answers[r.URL.Path]; known {
			_, _ = fmt.Fprintln(w, answer)
		} else {
			http.NotFound(w, r)
		}
	}
}

func TestWhichBitcoinProofsCount(t *testing.T) {
	ev, chain := sign(claim()), &otstest.Chain{}
	good, late := mined(chain, signer, ev, time.Hour), mined(chain, signer, ev, 48*time.Hour)
	thirdParty, ofAnother := mined(chain, stranger, ev, 0), mined(chain, signer, sign(variant("x")), 0)
	source := headersFile(t, chain.Headers())
	beyond := mined(chain, signer, ev, 0)
	corrupt := signed(signer, ots.Kind, epoch, nostr.Tag{"e", ev.ID})
	ofAnother.Tags = corrupt.Tags
	must(0, signer.Sign(ofAnother))
	for name, c := range map[string]struct {
		evidence []*nostr.Event
		status   witness.Status
		detail   string
	}{
		"the signer's":       {[]*nostr.Event{good, corrupt}, witness.Pass, "by Bitcoin block 1: that block is dated 2023-11-14T23:13:20Z, and a margin of 3 hours"},
		"a third party's":    {[]*nostr.Event{late, thirdParty}, witness.Pass, "by Bitcoin block 3"},
		"a late one":         {[]*nostr.Event{late}, witness.Fail, "did not provably exist"},
		"a header is absent": {[]*nostr.Event{late, beyond}, witness.Unknown, "no block at that height"},
		"another chain's":    {[]*nostr.Event{mined(&otstest.Chain{}, signer, ev, 0)}, witness.Unknown, "does not lead to block 1"},
		"another event's":    {[]*nostr.Event{ofAnother}, witness.Unknown, "for another event"},
		"a pending one":      {[]*nostr.Event{carrierOf(signer, ev, otstest.NewCalendar(t, chain).Promise)}, witness.Unknown, "it is pending"},
		"a stranger's lie":   {[]*nostr.Event{mined(&otstest.Chain{}, stranger, ev, 0)}, witness.Unchecked, "No independent evidence"},
	} {
		t.Run(name, func(t *testing.T) {
			q := byRoot(honest(t, append(c.evidence, ev)...))
			q.Headers, q.Before = source, epoch.Add(4*time.Hour)
			r := check(t, q)
			says(t, r, witness.Time, c.status, c.detail)
			says(t, r, witness.Witnessed, witness.Pass, "")
		})
	}
}

func TestSourcesOfHeaders(t *testing.T) {
	ev, chain := sign(claim()), &otstest.Chain{}
	q := byRoot(honest(t, ev, mined(chain, signer, ev, time.Hour)))
	header := evidence.Header(chain.Headers()[80:])
	damaged := chain.Headers()
	damaged[80+75] = 0x1d // a target that no test could meet
	answering := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, body, status)
		}
	}
	for detail, source := range map[string]policy.HeaderSource{
		"by Bitcoin block 1: that": serverOf(t, policy.Esplora, esploraOf(chain.Headers())),
		"by Bitcoin block 1":       headersFile(t, fmt.Appendf(nil, "\ufeff# mine\r\n\r\n1\t%X # a block\r\n", header[:])),
		"its own target":           headersFile(t, damaged),
		"not that of its API":      serverOf(t, policy.Esplora, esploraOf(nil)),
		"not a block's hash":       serverOf(t, policy.Esplora, answering(200, "<html>sesame")),
		"its block's hash":         serverOf(t, policy.Esplora, answering(200, header.Hash())),
		"HTTP status 302":          serverOf(t, policy.Esplora, answering(302, "")),
		"no block at that height":  serverOf(t, policy.BitcoinRPC, answering(500, `{"result": null, "error": {"code": -8, "message": "sesame"}}`)),
		"with error -28":           serverOf(t, policy.BitcoinRPC, answering(500, `{"result": null, "error": {"code": -28, "message": "sesame"}}`)),
		"not JSON-RPC":             serverOf(t, policy.BitcoinRPC, answering(200, "sesame")),
		"EOF":                      serverOf(t, policy.BitcoinRPC, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	} {
		q.Headers = source
		r := check(t, q)
		status := witness.Unknown
		if strings.HasPrefix(detail, "by") {
			status = witness.Pass
		}
		says(t, r, witness.Time, status, detail)
		if all := string(must(json.Marshal([]any{r, must(r.Bundle(false))}))); strings.Contains(all, "sesame") {
			t.Errorf("a secret is in %s", all)
		}
	}
}

func TestAPolicyIsHandedOnWithoutItsSecrets(t *testing.T) {
	for _, line := range []string{
		`bitcoin_rpc = "http://me:sesame@node.example:8332"`,
		`esplora = "https://node.example/sesame/api"`,
		`esplora = "https://node.example?key=sesame"`,
		"# bitcoin_rpc = 'http://me:sesame@node.example'\nbitcoin_headers = 'headers'",
	} {
		p := readPolicy("signers = [{key = %q}]\n[time]\nbitcoin_margin = '0s'\n%s", signer, line)
		again := readPolicy("%s", p.Text())
		if strings.Contains(string(p.Text())+p.Headers.String(), "sesame") || again.Headers.String() != p.Headers.String() || again.Margin() != 0 {
			t.Errorf("%s is handed on as\n%s", line, p.Text())
		}
	}
	for _, line := range []string{`bitcoin_rpc = "http://me:12/sesame@node"`, `bitcoin_rpc = "me:sesame@node"`, "esplora = 'http://a'\nbitcoin_rpc = 'http://me:sesame@b'"} {
		if _, err := policy.Read(strings.NewReader(fmt.Sprintf("signers = [{key = %q}]\n[time]\n%s", signer, line))); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s gives %v", line, err)
		}
	}
}

func TestAMissingHeaderMakesNoGapInASeries(t *testing.T) {
	chain := &otstest.Chain{}
	var events []*nostr.Event
	// The middle head's block is the last, so that a file can lack it alone.
	for _, day := range []int{0, 2, 1} {
		c := claim()
		c.Scope, c.Series = "", "log"
		c.Passport = must(anchor.BuiltIn(anchor.RFC6962))
		c.Passport.LeafCount = uint64(day + 1)
		ev := sign(c)
		events = append(events, ev, mined(chain, signer, ev, time.Duration(day)*24*time.Hour))
	}
	relays := byRoot(honest(t, events...)).Relays
	audit := func(maxGap string, headers []byte) map[witness.Outcome]int {
		p := readPolicy("[[signers]]\nkey = %q\n[[relays]]\nurl = %q\n[time]\nmax_gap = %q", signer, relays[0], maxGap)
		p.Headers = headersFile(t, headers)
		return must(witness.Audit(t.Context(), witness.AuditQuery{Policy: p, Until: epoch.Add(52 * time.Hour), Timeout: time.Minute})).Counts
	}
	if counts := audit("25h", chain.Headers()); counts[witness.RowMet] != 3 {
		t.Errorf("with every header: %v", counts)
	}
	if counts := audit("23h", chain.Headers()); counts[witness.RowLate] != 2 {
		t.Errorf("with real gaps: %v", counts)
	}
	if counts := audit("25h", chain.Headers()[:3*80]); counts[witness.RowUnsettled] != 2 || counts[witness.RowLate] > 0 {
		t.Errorf("without one header: %v", counts)
	}
}
