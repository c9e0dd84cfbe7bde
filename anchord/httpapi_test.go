package anchord_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/anchord/internal/httpapi"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

func TestTheOpenAPIFileHasExactlyTheRoutes(t *testing.T) {
	t.Parallel()
	doc, _ := openAPI()
	described := map[string][]string{}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			var query []string
			for _, p := range operation.Parameters {
				if p.Value.In == openapi3.ParameterInQuery {
					query = append(query, p.Value.Name)
				}
			}
			described[method+" "+path] = query
		}
	}
	if served := httpapi.Routes(); !maps.EqualFunc(described, served, slices.Equal) {
		t.Errorf("the file has\n%v\nand the daemon\n%v", described, served)
	}
}

func TestHTTPAloneAnchorsFetchesEvidenceAndActsOnce(t *testing.T) {
	t.Parallel()
	for name, batch := range map[string]string{"single": "", "compact": compact} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, apiOn+batch+relays(honest(t))+apiClient("app"))
			app, at := r.as("app"), "/v1/anchors/"+idOf(1).String()
			app.expect("POST /v1/anchors?wait=2m", requestFor(1), http.StatusOK, idOf(1).String())
			app.expect("POST /v1/anchors?wait=120", requestsFor(1, 3), http.StatusOK, idOf(2).String())
			app.expect("GET "+at+"?wait=2m", "", http.StatusOK, `"state":"complete"`)
			app.expect("GET /v1/find?root="+rootOf(1).String(), "", http.StatusOK, idOf(1).String())
			app.expect("GET /v1/find?prefix="+short(idOf(2)), "", http.StatusOK, idOf(2).String())

			bundle := app.expect("GET "+at+"/bundle", "", http.StatusOK, "bundle_version")
			q := witness.Query{Target: must(witness.ReadTarget(strings.NewReader(bundle.body))), Offline: true}
			q.Signers = append(q.Signers, r.info.Signer)
			if got := must(witness.Check(t.Context(), q)); got.Meets(witness.Signature, witness.Signer) != witness.Pass || *got.AnchorID != idOf(1) {
				t.Errorf("the bundle gives %v", got.Findings)
			}

			const use, done = `{"execution_id": "pay", "once": "scope"}`, `{"execution_id": "pay"}`
			app.expect("POST "+at+"/done", done, http.StatusConflict, "not_redeemed")
			var grant struct {
				Token string `json:"token"`
			}
			must(0, json.Unmarshal([]byte(app.expect("POST "+at+"/use", use, http.StatusOK, "").body), &grant))
			redeem := fmt.Sprintf(`{"execution_id": "pay", "token": %q}`, grant.Token)
			app.expect("POST "+at+"/redeem", redeem, http.StatusOK, `"redeemed":true`)
			app.expect("POST "+at+"/redeem", redeem, http.StatusConflict, `"done":false`)
			app.expect("GET /v1/anchors?unfinished=true", "", http.StatusOK, `"executions":[`)
			app.expect("POST "+at+"/done", done, http.StatusOK, `"done":{`)
			app.expect("POST "+at+"/use", use, http.StatusConflict, `"done":true`)
		})
	}
}

func TestOnlyACompleteAnchorGets200(t *testing.T) {
	t.Parallel()
	var refusing atomic.Bool
	fickle := refusingWhile(t, &refusing)
	r := start(t, apiOn+relays(fickle)+apiClient("app"))
	app := r.as("app")
	app.expect("POST /v1/anchors?wait=2m", requestFor(1), http.StatusOK, `"state":"complete"`)
	app.expect("POST /v1/anchors?wait=2m", `[`+requestFor(1)+`, {"root": "junk"}]`, http.StatusUnprocessableEntity, `"state":"rejected"`)
	refusing.Store(true)
	app.expect("POST /v1/anchors?wait=2m", requestsFor(1, 3), http.StatusConflict, "all_refused")
	fickle.SetOnline(false)
	app.expect("POST /v1/anchors?wait=10ms", requestFor(3), http.StatusAccepted, `"state":"pending"`)
	app.expect("GET /v1/anchors/"+idOf(3).String()+"?wait=10ms", "", http.StatusAccepted, `"state":"pending"`)
}

func TestAListGoesOnToItsEndOverHTTP(t *testing.T) {
	t.Parallel()
	const anchors = 130
	r := start(t, apiOn+relays(honest(t))+apiClient("app"))
	r.submit(requestsFor(0, anchors))
	remaining := anchors
	for after, isFirst := "", true; isFirst || after != ""; isFirst = false {
		var page struct {
			Records []record.Record `json:"records"`
			Next    string          `json:"next"`
		}
		must(0, json.Unmarshal([]byte(r.as("app").expect("GET /v1/anchors?state=&after="+after, "", http.StatusOK, "").body), &page))
		remaining -= len(page.Records)
		after = page.Next
	}
	if remaining != 0 {
		t.Errorf("%d anchors were not listed", remaining)
	}
}

func TestAStrangerLearnsNothingAndATokenSeesOnlyItsSource(t *testing.T) {
	t.Parallel()
	r := start(t, apiOn+relays(honest(t))+apiClient("app")+apiClient("other"))
	r.as("app").expect("POST /v1/anchors?wait=2m", requestFor(1), http.StatusOK, "")
	known, unknown := idOf(1).String(), idOf(2).String()

	refusal := caller{r, "", http.DefaultClient}.expect("GET /nowhere", "", http.StatusUnauthorized, "unauthorized").body
	for route := range httpapi.Routes() {
		for _, header := range []string{"", "Bearer", "Bearer wrong", "Basic " + tokenOf("app"), tokenOf("app")} {
			caller{r, header, http.DefaultClient}.expect(strings.Replace(route, "{id}", known, 1), requestFor(2), http.StatusUnauthorized, refusal)
		}
		if !strings.Contains(route, "{id}") {
			continue
		}
		const body = `{"execution_id": "pay"}`
		foreign := r.as("other").expect(strings.Replace(route, "{id}", known, 1), body, http.StatusNotFound, "not_found")
		absent := r.as("other").expect(strings.Replace(route, "{id}", unknown, 1), body, http.StatusNotFound, "not_found")
		if strings.ReplaceAll(foreign.body, known, unknown) != absent.body {
			t.Errorf("%s tells %s from %s", route, foreign.body, absent.body)
		}
	}
	for _, search := range []string{"anchors", "find?root=" + rootOf(1).String(), "find?prefix=" + known[:8], "find?scope=run/1+%C3%A9"} {
		r.as("app").expect("GET /v1/"+search, "", http.StatusOK, known)
		r.as("other").expect("GET /v1/"+search, "", http.StatusOK, `"records":[]`)
	}
	if r.logged(tokenOf("app")) {
		t.Error("the log has a token")
	}
}

func TestABadHTTPRequestIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := start(t, apiOn+relays(honest(t))+apiClient("app"))
	at := "/v1/anchors/" + idOf(1).String()
	for _, c := range []struct {
		route, body string
		status      int
		says        string
	}{
		{"POST /v1/anchors", strings.Repeat(" ", request.MaxBytes+1), http.StatusRequestEntityTooLarge, "larger than 1 MiB"},
		{"POST /v1/anchors?wait=6m", requestFor(1), http.StatusBadRequest, "up to five minutes"},
		{"POST /v1/anchors?wiat=1s", requestFor(1), http.StatusBadRequest, "did you mean"},
		{"GET /v1/anchors?state=pending&state=complete", "", http.StatusBadRequest, "more than once"},
		{"GET /v1/anchors?unfinished=", "", http.StatusBadRequest, "not true or false"},
		{"GET /v1/anchors/" + short(idOf(1)), "", http.StatusBadRequest, "64"},
		{"POST " + at + "/redeem", `{"execution_id": "pay", "once": "scope"}`, http.StatusBadRequest, "takes no member"},
		{"POST " + at + "/use", `{"anchor_id": "` + idOf(2).String() + `"}`, http.StatusBadRequest, "differs from the id in the path"},
		{"DELETE " + at, "", http.StatusMethodNotAllowed, "takes GET"},
		{"GET /v2/anchors", "", http.StatusNotFound, "no_route"},
	} {
		r.as("app").expect(c.route, c.body, c.status, c.says)
	}
	r.as("app").expect("GET /v1/anchors", "", http.StatusOK, `"records":[]`)
}

func TestATokenPastItsRateDelaysNoOther(t *testing.T) {
	t.Parallel()
	const slow, burst = "rate = '1/h'\n", 10
	r := start(t, apiOn+relays(honest(t))+apiClient("app")+slow+apiClient("bulk")+slow+apiClient("other"))
	for range burst {
		r.as("app").expect("GET /v1/anchors", "", http.StatusOK, "")
	}
	r.as("app").expect("GET /v1/anchors", "", http.StatusTooManyRequests, "rate_limited")
	r.as("bulk").expect("POST /v1/anchors?wait=2m", requestsFor(0, burst), http.StatusOK, "")
	r.as("bulk").expect("GET /v1/anchors", "", http.StatusTooManyRequests, "rate_limited")
	r.as("other").expect("GET /v1/anchors", "", http.StatusOK, "")
}

func TestTheAPIOverTLS(t *testing.T) {
	t.Parallel()
	lender, certFile, keyFile := lendCertificate(t)
	r := start(t, apiOn+fmt.Sprintf("api.tls_cert = %q\napi.tls_key = %q\n", certFile, keyFile)+relays(honest(t))+apiClient("app"))
	if !strings.HasPrefix(r.info.APIURL, "https://") {
		t.Fatal("it serves at", r.info.APIURL)
	}
	app := r.as("app")
	app.client = lender.Client()
	app.expect("POST /v1/anchors?wait=2m", requestFor(1), http.StatusOK, `"state":"complete"`)
}
