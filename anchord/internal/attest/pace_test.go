package attest

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

type retryAfterError time.Duration

func (retryAfterError) Error() string               { return "HTTP status 429" }
func (r retryAfterError) RetryAfter() time.Duration { return time.Duration(r) }

// waited begins a request, and returns how long that took by the bubble's clock.
func waited(t *testing.T, p *pace) time.Duration {
	began := time.Now()
	if err := p.begin(t.Context()); err != nil {
		t.Fatal(err)
	}
	return time.Since(began)
}

func TestARetryAfterIsObeyedUpToItsBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for asked, want := range map[time.Duration]time.Duration{time.Minute: time.Minute, 48 * time.Hour: maxRetryAfter} {
			p := newPace(0)
			waited(t, p)
			p.end(retryAfterError(asked))
			if got := waited(t, p); got != want {
				t.Errorf("asked for %s, it waited %s", asked, got)
			}
		}
	})
}

func TestAConfiguredRateSpacesRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPace(15 * time.Second)
		waited(t, p)
		for range 5 {
			p.end(nil)
			if got := waited(t, p); got.Round(time.Millisecond) != 15*time.Second {
				t.Errorf("it waited %s", got)
			}
		}
	})
}

func TestThePaceRecoversFromAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPace(0)
		waited(t, p)
		p.end(errors.New("HTTP status 500"))
		if waited(t, p) == 0 || p.tryBegin() == 0 {
			t.Fatal("after a failure it did not wait, or sent two at once")
		}
		for range maxAtOnce {
			p.end(nil)
			waited(t, p)
		}
		underWay := 1
		for p.tryBegin() == 0 {
			underWay++
		}
		if underWay != maxAtOnce {
			t.Errorf("it came back to %d at once", underWay)
		}
	})
}
