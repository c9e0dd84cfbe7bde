package stamp_test

import (
	"bytes"
	"encoding/asn1"
	"errors"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

// ask returns the error of a request to an authority that gives this answer.
func ask(t *testing.T, status int, header http.Header, body []byte) error {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), header)
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}))
	defer server.Close()
	_, _, err := stamp.Request(t.Context(), server.Client(), server.URL+"/tsa?key=s3cr3t-k3y", event(t, "a"))
	if err == nil {
		t.Fatal("the request succeeded")
	}
	return err
}

func TestRetryAfterIsPassedOn(t *testing.T) {
	const none = -1
	for _, c := range []struct {
		status int
		value  string
		want   time.Duration
	}{
		{429, "60", time.Minute},
		{503, "0", 0},
		{503, "Mon, 01 Jan 2024 00:02:00 GMT", 2 * time.Minute},
		{429, "Sun, 31 Dec 2023 00:00:00 GMT", 0},
		{429, "99999999999999999999999", time.Duration(math.MaxInt64).Truncate(time.Second)},
		{429, "-5", none},
		{429, "soon", none},
		{503, "", none},
		{500, "60", none},
	} {
		err := ask(t, c.status, http.Header{"Retry-After": {c.value}, "Date": {"Mon, 01 Jan 2024 00:00:00 GMT"}}, nil)
		got := time.Duration(none)
		var busy interface{ RetryAfter() time.Duration }
		if errors.As(err, &busy) {
			got = busy.RetryAfter()
		}
		if got != c.want {
			t.Errorf("%d with %q: got %s, want %s", c.status, c.value, got, c.want)
		}
	}
}

func TestARefusalHasTheAuthoritysWords(t *testing.T) {
	words := asn1.RawValue{Tag: asn1.TagUTF8String, Bytes: []byte("no \x1b[2Jcredit" + strings.Repeat("!", 5000))}
	unacceptedPolicy := asn1.BitString{Bytes: []byte{0, 1}, BitLength: 16}
	for _, c := range []struct {
		status int
		body   []byte
		want   string
	}{
		{200, der([]any{[]any{2, []any{words}, unacceptedPolicy}}), `(rejection, unacceptedPolicy): "no \x1b[2Jcredit!!`},
		{200, der([]any{[]any{2, unacceptedPolicy}}), `(rejection, unacceptedPolicy)`},
		{200, der([]any{[]any{9}}), "status 9"},
		{200, der([]any{[]any{0}}), "sent no token"},
		{200, []byte("<html>"), "not an RFC 3161 response"},
		{200, make([]byte, 1<<20), "longer than the limit"},
		{402, words.Bytes, `HTTP status 402: "no \x1b[2Jcredit!!`},
		{404, []byte("Cannot POST /tsa?key=s3cr3t-k3y"), "HTTP status 404"},
	} {
		err := ask(t, c.status, nil, c.body)
		got := err.Error()
		if !strings.Contains(got, c.want) || len(got) > 400 || strings.Contains(got, "s3cr3t") {
			t.Errorf("got %q, want %q", got, c.want)
		}
		var bad interface{ Token() []byte }
		if errors.As(err, &bad) {
			t.Errorf("%q comes with a token", got)
		}
	}
}

func TestATokenThatCannotBeReadIsHandedOver(t *testing.T) {
	token := der([]any{"a form of token that is yet to come"})
	err := ask(t, 200, nil, der([]any{[]any{0}, asn1.RawValue{FullBytes: token}}))
	var bad interface{ Token() []byte }
	if !errors.As(err, &bad) || !bytes.Equal(bad.Token(), token) {
		t.Errorf("%v does not carry the token", err)
	}
}
