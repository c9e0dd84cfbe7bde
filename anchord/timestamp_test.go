package anchord_test

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

func tsa(url string) string { return fmt.Sprintf("tsa.url = %q\n", url) }

// boundOf waits until an auditor, with only the relays, has a bound on the target.
func (r *rig) boundOf(target witness.Target, root *x509.Certificate) (report *witness.Report) {
	r.Helper()
	eventually(r.T, "the relays give a bound", func() bool {
		report = must(witness.Check(r.Context(), witness.Query{
			Target: target, Signers: []relay.PublicKey{r.info.Signer}, Relays: r.info.Relays, TSARoots: []*x509.Certificate{root},
		}))
		return report.Findings[witness.Time].Status == witness.Pass
	})
	return report
}

func targetOf(id anchor.ID) witness.Target { return must(witness.ParseTarget(id.String())) }

func TestATokenFromOpenSSLReachesTheAuditor(t *testing.T) {
	t.Parallel()
	authority := stamptest.OpenSSL(t)
	r := start(t, tsa(authority.URL)+relays(honest(t), honest(t)))
	r.submit(requestFor(1))
	bound := r.boundOf(targetOf(idOf(1)), authority.Root).ExistedBy
	var stored client.Record
	eventually(t, "both relays are recorded as serving the token", func() bool {
		stored = r.await(idOf(1), "complete served,served")
		return stored.Relays[0].TimestampStatus == record.Served && stored.Relays[1].TimestampStatus == record.Served
	})
	if !bound.Equal(stored.Timestamp.Time.Add(1500*time.Millisecond)) || strings.Contains(r.log.String(), "no time-stamp authority") {
		t.Errorf("the bound is %s, and the record has %s", bound, stored.Timestamp.Time)
	}
}

func TestAnAuthorityThatIsDownDelaysNothing(t *testing.T) {
	t.Parallel()
	authority, forgetful := stamptest.New(t), honest(t)
	authority.Down.Store(true)
	r := start(t, relays(forgetful))
	r.submit(requestFor(1))
	if !strings.Contains(r.log.String(), "no time-stamp authority") {
		t.Error("the start did not say that no authority is set")
	}

	config := "reread.interval = '200ms'\nreread.rate = '100/s'\n" + tsa(strings.Replace(authority.URL, "//", "//user:secret@", 1)) + relays(forgetful)
	r.restart(config)
	r.submit(requestFor(2))
	if !r.await(idOf(2), "complete served").AwaitsTimestamp() {
		t.Error("the anchor does not await its token")
	}
	eventually(t, "the failure is logged", func() bool { return strings.Contains(r.log.String(), "HTTP status 503") })
	r.restart(config)
	authority.Down.Store(false)
	first := r.boundOf(targetOf(idOf(2)), authority.Root).ExistedBy

	// A relay that loses both gets the same token again.
	eventually(t, "the token is recorded as served", func() bool { return r.await(idOf(2), "complete served").Relays[0].TimestampStatus == record.Served })
	forgetful.Forget()
	if again := r.boundOf(targetOf(idOf(2)), authority.Root).ExistedBy; !again.Equal(first) {
		t.Errorf("the bound moved from %s to %s", first, again)
	}
	if r.await(idOf(1), "complete served").Timestamp != nil || strings.Contains(r.log.String(), "secret") {
		t.Error("an older anchor was stamped, or the log holds the password")
	}
}

func TestAnAuthorityThatTakesOneRequestAtATime(t *testing.T) {
	t.Parallel()
	authority := stamptest.New(t)
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(authority.URL)))
	var busy atomic.Bool
	strict := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if busy.Swap(true) {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		time.Sleep(50 * time.Millisecond) // it is slow, and its refusals are quick
		busy.Store(false)
		forward.ServeHTTP(w, req)
	}))
	t.Cleanup(strict.Close)
	r := start(t, tsa(strict.URL)+relays(honest(t)))
	for _, submitted := range r.submit(arrayOf(1, 2, 3, 4)) {
		r.boundOf(targetOf(submitted.AnchorID), authority.Root)
	}
}
