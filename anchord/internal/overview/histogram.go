package overview

import "time"

// A Histogram counts durations in buckets that grow fourfold, from 10 ms to
// about 12 hours.
type Histogram struct {
	// Within counts those up to each [Bound], the shorter ones included.
	Within  [12]uint64 `json:"within"`
	Count   uint64     `json:"count"`
	Seconds float64    `json:"seconds"`
}

// Bound returns the upper bound of a bucket.
func Bound(bucket int) time.Duration { return 10 * time.Millisecond << (2 * bucket) }

// Add counts a duration.
func (h *Histogram) Add(d time.Duration) { h.AddMany(d, 1) }

// AddMany counts a duration n times. One that a jump of the clock made negative counts as zero.
func (h *Histogram) AddMany(d time.Duration, n uint64) {
	h.Count += n
	h.Seconds += float64(n) * max(d, 0).Seconds()
	for i := range h.Within {
		if d <= Bound(i) {
			h.Within[i] += n
		}
	}
}
