package calendar

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFailingCalendarIsAskedSeldomAndIsNotGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h health
		// requestsIn tries once a second, and returns how many requests were made.
		requestsIn := func(period time.Duration, outcome error) (requests int) {
			for range period / time.Second {
				_, _ = h.try(t.Context(), nil, func() ([]byte, error) {
					requests++
					return nil, outcome
				})
				time.Sleep(time.Second)
			}
			return requests
		}
		down := errors.New("down")
		requestsIn(time.Hour, down)
		// A rest is within half of longestRest, either way.
		n := requestsIn(time.Hour, down)
		if since, failure := h.lastFailure(); n < 7 || n > 25 || failure == nil || time.Since(since) != 2*time.Hour {
			t.Errorf("its second hour had %d requests, and the failure since %v is %v", n, since, failure)
		}
		// To have no block yet is no failure.
		requestsIn(2*longestRest, ErrNotYet)
		n = requestsIn(time.Minute, ErrNotYet)
		if _, failure := h.lastFailure(); n != 60 || failure != nil {
			t.Errorf("once it was back, a minute had %d requests, and the failure is %v", n, failure)
		}
	})
}
