package main

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// A row is one figure of ours, with the peer's and the target if it has them.
type row struct {
	label, beside string
	unit          unit
	ours, peer    float64
	peakMB        float64
	target        target
	// err says why a case has no figures.
	err error
}

func (r row) ratio() float64 { return r.ours / r.peer }

// memory returns a row that holds r's peak memory to a limit.
func (r row) memory(limitMB float64) row {
	return row{label: "The same, peak memory", unit: megabytes, ours: r.peakMB, target: under(limitMB, megabytes)}
}

// A unit is what a figure counts, and how finely it is printed.
type unit struct {
	name     string
	decimals int
}

var (
	perSecond      = unit{"/s", 0}
	seconds        = unit{" s", 2}
	milliseconds   = unit{" ms", 1}
	microseconds   = unit{" µs", 0}
	megabytes      = unit{" MB", 0}
	percentOfCore  = unit{"% of a core", 2}
	bytesPerAnchor = unit{" bytes", 0}
	relayEvents    = unit{" events", 0}
)

// A target is a test of a row, with its wording.
type target struct {
	text string
	met  func(row) bool
}

func ratioAtLeast(least float64) target {
	return target{fmt.Sprintf("%g× or better", least), func(r row) bool { return r.ratio() >= least }}
}

func ratioAtMost(most float64) target {
	return target{fmt.Sprintf("within %g×", most), func(r row) bool { return r.ratio() <= most }}
}

func withinOfPeer(margin float64, u unit) target {
	return target{fmt.Sprintf("within %g%s of it", margin, u.name), func(r row) bool { return r.ours-r.peer <= margin }}
}

func atMost(limit float64, u unit) target {
	return target{fmt.Sprintf("at most %g%s", limit, u.name), func(r row) bool { return r.ours <= limit }}
}

func atLeast(least float64, u unit) target {
	return target{fmt.Sprintf("%g%s or more", least, u.name), func(r row) bool { return r.ours >= least }}
}

func under(limit float64, u unit) target {
	return target{fmt.Sprintf("under %g%s", limit, u.name), func(r row) bool { return r.ours < limit }}
}

// merge makes one list of the like lists that several runs gave. Figures take
// the median, but memory takes the worst, since that is what must fit.
func merge(runs [][]row) []row {
	merged := slices.Clone(runs[0])
	for i := range merged {
		var ours, peer []float64
		for _, run := range runs {
			ours, peer = append(ours, run[i].ours), append(peer, run[i].peer)
			merged[i].peakMB = max(merged[i].peakMB, run[i].peakMB)
		}
		merged[i].ours, merged[i].peer = median(ours), median(peer)
	}
	return merged
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// p99 returns the 99th percentile by nearest rank, in milliseconds.
func p99(delays []time.Duration) float64 {
	sorted := slices.Sorted(slices.Values(delays))
	rank := int(math.Ceil(float64(99*len(sorted)) / 100))
	return float64(sorted[rank-1]) / float64(time.Millisecond)
}

func rate(n int, took time.Duration) float64 { return float64(n) / took.Seconds() }
