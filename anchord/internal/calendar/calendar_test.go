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
		if n := requestsIn(time.Hour, down); n < 7 || n > 25 || h.lastFailure() == nil {
			t.Errorf("its second hour had %d requests, and the failure is %v", n, h.lastFailure())
		}
		// To have no block yet is no failure.
		requestsIn(2*longestRest, ErrNotYet)
		if n := requestsIn(time.Minute, ErrNotYet); n != 60 || h.lastFailure() != nil {
			t.Errorf("once it was back, a minute had %d requests, and the failure is %v", n, h.lastFailure())
		}
	})
}
