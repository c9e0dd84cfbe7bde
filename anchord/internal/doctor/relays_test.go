package doctor

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/relay"
)

func TestAnUnreachableRelayGetsAdviceThatFits(t *testing.T) {
	privateCA := httptest.NewUnstartedServer(http.NotFoundHandler())
	privateCA.Config.ErrorLog = log.New(io.Discard, "", 0)
	privateCA.StartTLS()
	defer privateCA.Close()
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "60")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer busy.Close()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()

	for address, want := range map[string]string{privateCA.URL: "SSL_CERT_FILE", busy.URL: "try again", hangsUp.URL: "set HTTPS_PROXY"} {
		var r config.Relay
		var err error
		if r.URL.URL, err = relay.ParseURL(address); err != nil {
			t.Fatal(err)
		}
		findings := Exam{}.visit(t.Context(), r).findings
		if len(findings) != 1 || !strings.Contains(findings[0].Fix, want) {
			t.Errorf("got %+v, want advice with %q", findings, want)
		}
	}
}

func TestAProxyThatIsDownIsNamed(t *testing.T) {
	proxy := httptest.NewServer(http.NotFoundHandler())
	proxy.Close()
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: proxy.Listener.Addr().String()})}
	req := httptest.NewRequestWithContext(t.Context(), http.MethodGet, proxy.URL, nil)
	resp, err := transport.RoundTrip(req)
	if err == nil {
		t.Fatal("the proxy answered", resp.Body.Close())
	}
	if advice := connectionAdvice(err); !strings.Contains(advice, "NO_PROXY") {
		t.Errorf("for %v, the advice is %q", err, advice)
	}
}
