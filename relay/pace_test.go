package relay

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nostranchor/nostr-anchor/relay/internal/limiter"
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
		const floor = 10 * time.Second
		p := newPacer(floor)
		if first := gap(t, p); first != 0 {
			t.Errorf("the first event waited %v", first)
		}
		for range 3 {
			p.speedUp(time.Now())
			if got := gap(t, p); got < floor || got > floor+floor/50 {
				t.Errorf("gap %v", got)
			}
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
		gap(t, p)
		for _, want := range []time.Duration{firstPenalty, 2 * firstPenalty, 4 * firstPenalty} {
			sent := time.Now()
			time.Sleep(time.Millisecond)
			for range 50 {
				p.slowDown(sent, "")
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

// sendFor sends as fast as the pacer lets it, over a network with some jitter.
func sendFor(t *testing.T, p *pacer, allow limiter.Limiter, d time.Duration) (accepted, refused int) {
	t.Helper()
	jitter := rand.New(rand.NewPCG(1, 2))
	ctx, cancel := context.WithTimeout(t.Context(), d)
	defer cancel()
	for p.wait(ctx) == nil && ctx.Err() == nil {
		sent := time.Now()
		time.Sleep(time.Duration(5+jitter.IntN(20)) * time.Millisecond)
		if allow() {
			accepted++
			p.speedUp(sent)
		} else {
			refused++
			p.slowDown(sent, "")
		}
	}
	return accepted, refused
}

func TestPacerGetsNineTenthsOfWhatARelayAllows(t *testing.T) {
	type model = func() limiter.Limiter
	var (
		rounding = func() limiter.Limiter { return limiter.Rounding(6, time.Minute) }
		bucket   = func() limiter.Limiter { return limiter.Ticking(6, 1, 10*time.Second) }
		fixed    = func() limiter.Limiter { return limiter.Ticking(6, 6, time.Minute) }
		sliding  = func() limiter.Limiter { return limiter.Sliding(6, time.Minute) }
	)
	const short = 200 * time.Second
	for _, c := range []struct {
		name    string
		limit   model
		floor   time.Duration
		within  time.Duration
		allowed int
	}{
		{"six a minute, rounding", rounding, 0, short, 24},
		{"six a minute, rounding", rounding, 0, time.Hour, 364},
		{"six a minute, rounding", rounding, 10 * time.Second, short, 20},
		{"six a minute, bucket", bucket, 0, short, 25},
		{"six a minute, bucket", bucket, 0, time.Hour, 365},
		{"six a minute, bucket", bucket, 10 * time.Second, short, 20},
		{"six a minute, fixed", fixed, 0, short, 24},
		{"six a minute, fixed", fixed, 0, time.Hour, 360},
		{"six a minute, fixed", fixed, 10 * time.Second, short, 20},
		{"six a minute, sliding", sliding, 0, short, 24},
		{"six a minute, sliding", sliding, 0, time.Hour, 360},
		{"six a minute, sliding", sliding, 10 * time.Second, short, 20},
		{"one in ten seconds", func() limiter.Limiter { return limiter.Sliding(1, 10*time.Second) }, 0, time.Hour, 360},
		{"one a second", func() limiter.Limiter { return limiter.Ticking(10, 1, time.Second) }, 0, short, 210},
		{"ten a second", func() limiter.Limiter { return limiter.Ticking(10, 10, time.Second) }, 0, short, 2000},
		{"khatru's events", func() limiter.Limiter { return limiter.Ticking(10, 2, 3*time.Minute) }, 0, time.Hour, 48},
		{"khatru's filters", func() limiter.Limiter { return limiter.Ticking(100, 20, time.Minute) }, 0, time.Hour, 1280},
		{"nostream's messages", func() limiter.Limiter { return limiter.Decaying(240, time.Minute) }, 0, time.Hour, 240 + 166*60},
		{"nostream's events", func() limiter.Limiter { return limiter.Decaying(720, time.Hour) }, 0, 24 * time.Hour, 720 + 499*24},
		{"nostream's events", func() limiter.Limiter { return limiter.Decaying(720, time.Hour) }, time.Hour / 480, 24 * time.Hour, 480 * 24},
	} {
		synctest.Test(t, func(t *testing.T) {
			accepted, refused := sendFor(t, newPacer(c.floor), c.limit(), c.within)
			t.Logf("%s, with a floor of %v: %d of %d in %v, and %d refused", c.name, c.floor, accepted, c.allowed, c.within, refused)
			tenths := 9
			if c.floor == 0 && c.name == "nostream's events" {
				tenths = 8 // it counts the refusals by which its limit is found
			}
			if accepted*10 < c.allowed*tenths {
				t.Errorf("that is less than %d tenths", tenths)
			}
		})
	}
}

func TestPacerDoesNotTakeItsOwnIdlenessForALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer(0)
		for _, answer := range []func(time.Time){p.speedUp, func(sent time.Time) { p.slowDown(sent, "") }, p.speedUp} {
			time.Sleep(3 * time.Minute)
			gap(t, p)
			answer(time.Now())
		}
		if got := p.gap(); got > 3*time.Second {
			t.Errorf("one refusal left a gap of %v", got)
		}
	})
}

func TestPacerForgetsAComplaintAfterAQuietTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer(0)
		gap(t, p)
		p.slowDown(time.Now(), "")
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
