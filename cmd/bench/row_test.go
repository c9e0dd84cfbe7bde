package main

import (
	"errors"
	"testing"
	"time"
)

func TestMedian(t *testing.T) {
	for want, values := range map[float64][]float64{7: {7}, 2: {9, 1, 2}, 2.5: {4, 1, 3, 2}} {
		if got := median(values); got != want {
			t.Errorf("median(%v) = %v, want %v", values, got, want)
		}
	}
}

func TestP99(t *testing.T) {
	for n, want := range map[int]float64{1: 1, 10: 10, 100: 99, 200: 198} {
		var delays []time.Duration
		for i := n; i > 0; i-- {
			delays = append(delays, time.Duration(i)*time.Millisecond)
		}
		if got := p99(delays); got != want {
			t.Errorf("p99 of 1 to %d ms = %v, want %v", n, got, want)
		}
	}
}

func TestMergeTakesMedianFiguresAndWorstMemory(t *testing.T) {
	got := merge([][]row{
		{{ours: 1, peer: 20, peakMB: 5}},
		{{ours: 3, peer: 10, peakMB: 9}},
		{{ours: 2, peer: 90, peakMB: 6}},
	})[0]
	if got.ours != 2 || got.peer != 20 || got.peakMB != 9 {
		t.Errorf("got %+v", got)
	}
}

func TestTargets(t *testing.T) {
	for _, c := range []struct {
		target      target
		met, missed float64 // ours, beside a peer's 100
	}{
		{ratioAtLeast(0.8), 80, 79},
		{ratioAtMost(2), 200, 201},
		{withinOfPeer(25, milliseconds), 125, 126},
		{under(60, megabytes), 59, 60},
	} {
		if !c.target.met(row{ours: c.met, peer: 100}) || c.target.met(row{ours: c.missed, peer: 100}) {
			t.Errorf("%s: want %v to meet it and %v to miss it", c.target.text, c.met, c.missed)
		}
	}
}

func TestLine(t *testing.T) {
	for want, r := range map[string]row{
		"| a | 1,500/s | b | 30,000/s | 0.05× | 0.1× or better | **no** | 40 MB |\n": {
			label: "a", beside: "b", unit: perSecond, ours: 1500, peer: 30000, peakMB: 40, target: ratioAtLeast(0.1),
		},
		"| a | 1.25 s |  |  |  | under 30 s | yes |  |\n":               {label: "a", unit: seconds, ours: 1.25, target: under(30, seconds)},
		"| a | not measured: x \\| y z |  |  |  |  | **failed** |  |\n": {label: "a", ours: 5, err: errors.New("x | y\nz")},
	} {
		if got := r.line(); got != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}
