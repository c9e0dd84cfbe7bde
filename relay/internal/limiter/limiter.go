// Package limiter imitates the ways in which relays limit a rate, for tests.
package limiter

import (
	"math"
	"time"
)

// A Limiter counts one message, and reports whether the relay takes it. It is
// not safe for concurrent use.
type Limiter func() (allowed bool)

// Ticking allows a burst, and frees refill places each period, as khatru does.
// With refill equal to burst, it is a fixed window.
func Ticking(burst, refill int, period time.Duration) Limiter {
	used, lastTick := 0, time.Now()
	return func() bool {
		ticks := time.Since(lastTick) / period
		lastTick = lastTick.Add(ticks * period)
		used = max(0, used-int(ticks)*refill)
		if used >= burst {
			return false
		}
		used++
		return true
	}
}

// Sliding allows so many in any period.
func Sliding(limit int, period time.Duration) Limiter {
	var taken []time.Time
	return func() bool {
		for len(taken) > 0 && time.Since(taken[0]) >= period {
			taken = taken[1:]
		}
		if len(taken) >= limit {
			return false
		}
		taken = append(taken, time.Now())
		return true
	}
}

// Decaying keeps a count that halves each period, as nostream does. Refused
// messages count too.
func Decaying(limit int, period time.Duration) Limiter {
	count, last := 0.0, time.Now()
	return func() bool {
		periods := float64(time.Since(last)) / float64(period)
		last = time.Now()
		count = count*math.Exp2(-periods) + 1
		return count <= float64(limit)
	}
}

// Rounding is a bucket that earns only whole places, counted from the last
// acceptance, and that an early message empties. strfry's plugin noteguard
// behaves so.
func Rounding(limit int, period time.Duration) Limiter {
	places, last := limit+1, time.Now()
	return func() bool {
		earned := int(min(time.Since(last), period) * time.Duration(limit) / period)
		places = min(max(places+earned-1, 0), limit)
		if places == 0 {
			return false
		}
		last = time.Now()
		return true
	}
}
