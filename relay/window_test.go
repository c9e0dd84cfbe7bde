package relay

import (
	"net/http"
	"testing"
	"time"
)

func TestTheWindowFollowsTheRelaysPace(t *testing.T) {
	for name, c := range map[string]struct {
		delay func(load int) time.Duration
		want  int
	}{
		"prompt":                {func(int) time.Duration { return time.Millisecond }, maxWindow},
		"far away":              {func(int) time.Duration { return 3 * time.Second }, maxWindow},
		"a second each":         {func(load int) time.Duration { return time.Duration(load) * time.Second }, 2},
		"a tenth of a sec each": {func(load int) time.Duration { return time.Duration(load) * time.Second / 10 }, 20},
	} {
		w := newWindow()
		w.answered(1, c.delay(1))
		for range 200 {
			w.answered(w.size, c.delay(w.size))
		}
		if w.size != c.want {
			t.Errorf("%s: the window is %d, want %d", name, w.size, c.want)
		}
	}
}

func TestRetryAfterIsReadAndBounded(t *testing.T) {
	for _, c := range []struct {
		status int
		header string
		want   time.Duration
	}{
		{429, "60", time.Minute},
		{503, "60", time.Minute},
		{429, "Mon, 02 Mar 2026 09:02:00 GMT", 2 * time.Minute},
		{429, "86400", maxRetryAfter},
		{429, "99999999999999999999", maxRetryAfter},
		{429, "-5", defaultRetryAfter},
		{429, "", defaultRetryAfter},
		{503, "", 0},
		{404, "60", 0},
	} {
		header := http.Header{"Retry-After": {c.header}, "Date": {"Mon, 02 Mar 2026 09:00:00 GMT"}}
		if got := retryAfter(&http.Response{StatusCode: c.status, Header: header}); got != c.want {
			t.Errorf("%d with %q: %v, want %v", c.status, c.header, got, c.want)
		}
	}
}

func FuzzReadIDList(f *testing.F) {
	f.Add([]byte{0x61, 0, 0, 2, 0xff, 0xff, 0xff, 0xff, 0x7f}) // it claims billions of ids
	f.Add([]byte{0x61, 5, 0xff, 0xff, 0xff, 0xff, 0x7f})       // and here a huge prefix
	f.Fuzz(func(t *testing.T, reply []byte) {
		ids := map[string]bool{}
		_, _ = readIDList(reply, ids)
		if 32*len(ids) > len(reply) {
			t.Errorf("%d ids came from %d bytes", len(ids), len(reply))
		}
	})
}
