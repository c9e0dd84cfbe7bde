package relay

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on synctest's clock, so the durations are exact.

func gap(t *testing.T, p *pacer) time.Duration {
	t.Helper()
	start := time.Now()
	if err := p.wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	return time.Since(start)
}

func TestPacerKeepsItsFloor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer(10 * time.Second)
		gaps := []time.Duration{gap(t, p), gap(t, p)}
		p.speedUp(time.Now())
		if gaps = append(gaps, gap(t, p)); !slices.Equal(gaps, []time.Duration{0, 10 * time.Second, 10 * time.Second}) {
			t.Errorf("gaps %v", gaps)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if p.wait(ctx) == nil {
			t.Error("a cancelled wait took a turn")
		}
	})
}

func TestPacerSlowsOncePerBurstAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer(0)
		for _, want := range []time.Duration{firstPenalty, 2 * firstPenalty, 4 * firstPenalty} {
			sent := time.Now()
			time.Sleep(time.Millisecond)
			for range 50 {
				p.slowDown(sent)
				p.speedUp(sent)
			}
			if got := gap(t, p); got != want {
				t.Errorf("gap %v, want %v", got, want)
			}
		}
		for range 100 {
			p.speedUp(time.Now())
		}
		if got := gap(t, p); got != 0 {
			t.Errorf("gap %v after recovery", got)
		}
	})
}

func TestPacerForgetsAComplaintAfterAQuietTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer(0)
		p.slowDown(time.Now())
		time.Sleep(forgetAfter + time.Second)
		if got := gap(t, p) + gap(t, p); got != 0 {
			t.Errorf("gap %v", got)
		}
	})
}

func TestReconnectionIsJitteredAndGrowsToMinutes(t *testing.T) {
	delays := reconnectDelays()
	if first := delays.NextBackOff(); first > time.Second {
		t.Errorf("first delay %v", first)
	}
	for range 30 {
		delays.NextBackOff()
	}
	if a, b := delays.NextBackOff(), delays.NextBackOff(); a < time.Minute || a > 3*time.Minute+time.Second || a == b {
		t.Errorf("late delays %v and %v", a, b)
	}
}
