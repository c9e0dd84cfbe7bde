package relay

import (
	"context"
	"sync"
	"time"
)

const (
	firstPenalty = 250 * time.Millisecond
	// The wait between refused tries doubles up to steadyPenalty. From there it
	// is a quarter of the time since the last acceptance, up to maxPenalty.
	steadyPenalty = 12 * time.Second
	maxPenalty    = 2 * time.Minute
	// forgetAfter is the quiet time after which an old complaint no longer counts.
	forgetAfter = 5 * time.Minute

	// A burst of minQuota to maxQuota is taken for the relay's quota of a minute.
	minQuota, maxQuota = 3, 30
	// quotaHold is how many are sent at a quota's pace before a faster one is tried.
	quotaHold = 20
)

// A pacer spaces one kind of message to one relay. Relays do not state their
// rates, so it finds them. It sends at its floor until the relay refuses, and
// then tries again at growing intervals: that time is a stall. When the relay
// accepts again, the pacer goes on at the rate that it has measured, and from
// there speeds up until the next refusal.
type pacer struct {
	floor time.Duration
	// turn admits one waiter at a time, so that a new gap applies to all that
	// are already queued.
	turn chan struct{}
	// eased wakes that waiter when a stall ends.
	eased chan struct{}

	mu sync.Mutex
	// penalty is the gap that the relay's complaints have imposed.
	penalty time.Duration
	last    time.Time // the gap is counted from here

	stalled   bool
	slowed    time.Time // the latest refusal
	complaint string    // its text
	// waited is the length of the stall up to that refusal.
	waited time.Duration

	// A cycle runs from the end of one stall to the end of the next.
	cycleStart time.Time
	accepted   int
	// measured is the time for each acceptance in the last cycle.
	measured time.Duration
	// recent has the times of the latest acceptances, oldest first.
	recent []time.Time
	// streak counts the acceptances since the stall. A hold starts it below zero.
	streak int
	// quotaGap is the gap of a relay that was found to have a quota for each minute.
	quotaGap time.Duration
}

func newPacer(floor time.Duration) *pacer {
	return &pacer{floor: floor, turn: make(chan struct{}, 1), eased: make(chan struct{}, 1)}
}

// Gap returns the present least time between two events: [Options.Gap], or more
// after the relay has asked us to slow down.
func (c *Client) Gap() time.Duration { return max(c.events.gap(), c.messages.gap()) }

func (p *pacer) gap() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(p.floor, p.penalty)
}

// lastComplaint returns the relay's words, if it is being paced because of them.
func (p *pacer) lastComplaint() (text string, slowed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.complaint, p.penalty > p.floor
}

// wait returns when the next message may be sent.
func (p *pacer) wait(ctx context.Context) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for left := p.take(); left > 0; left = p.take() {
		select {
		case <-time.After(left):
		case <-p.eased:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// take claims the present moment for a send, or says how long is left.
func (p *pacer) take() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.last) > forgetAfter {
		p.forget()
	}
	// The hundredth keeps jitter from bringing two messages closer than the floor.
	gap := max(p.floor+p.floor/100, p.penalty)
	left := time.Until(p.last.Add(gap))
	if left <= 0 {
		p.last = time.Now()
	}
	return left
}

func (p *pacer) forget() {
	p.penalty = 0
	p.measured = 0
	p.quotaGap = 0
	p.stalled = false
	p.cycleStart = time.Now()
	p.accepted = 0
	p.recent = nil
}

// slowDown begins or prolongs a stall, after the refusal of something sent at
// the given time. Refusals of one burst count once.
func (p *pacer) slowDown(sent time.Time, complaint string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sent.Before(p.slowed) {
		return
	}
	p.waited = p.stallLength()
	p.slowed = time.Now()
	p.last = p.slowed
	p.complaint = complaint
	if !p.stalled {
		// Some relays count a refused try too, so it waits as long as a place took before.
		p.stalled = true
		p.penalty = max(firstPenalty, p.measured, p.floor+p.floor/50)
		return
	}
	stall := p.waited
	p.penalty = min(2*p.penalty, max(steadyPenalty, stall/4), maxPenalty)
	// A quota frees its places at even intervals, so a try belongs just after one.
	if gap := p.guessQuotaGap(); gap > 0 {
		p.penalty = min(p.penalty, max(gap-stall%gap, (stall+p.penalty).Truncate(gap)-stall))
	}
	p.penalty = max(p.penalty, firstPenalty, p.floor+p.floor/50)
}

// slowDownNow is slowDown for a complaint that does not say what it is about.
func (p *pacer) slowDownNow(complaint string) {
	p.mu.Lock()
	sent := p.lastSent()
	p.mu.Unlock()
	p.slowDown(sent, complaint)
}

// lastSent is zero if nothing was sent since the latest refusal.
func (p *pacer) lastSent() time.Time {
	if p.last.After(p.slowed) {
		return p.last
	}
	return time.Time{}
}

// stallLength is the time since the last acceptance. It leaves out any in which we
// had nothing to send, since that shows nothing of the relay.
func (p *pacer) stallLength() time.Duration {
	const roundTrip = time.Second
	longestWait := max(p.floor, p.penalty) + roundTrip
	if p.stalled {
		return p.waited + min(time.Since(p.slowed), longestWait)
	}
	if len(p.recent) == 0 {
		return 0
	}
	return min(time.Since(p.recent[len(p.recent)-1]), longestWait)
}

// guessQuotaGap returns the gap that fits, if what the relay took in the minute
// before a stall is its quota. It returns zero if that is unlikely.
func (p *pacer) guessQuotaGap() time.Duration {
	if p.quotaGap > 0 || len(p.recent) == 0 {
		return p.quotaGap
	}
	newest, taken := p.recent[len(p.recent)-1], 0
	for _, at := range p.recent {
		if newest.Sub(at) < time.Minute {
			taken++
		}
	}
	if taken < minQuota || taken > maxQuota {
		return 0
	}
	gap := time.Minute / time.Duration(taken)
	return gap + gap/50
}

// speedUp notes the acceptance of something sent at the given time.
func (p *pacer) speedUp(sent time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case sent.Before(p.slowed): // it says nothing about the new gap
	case p.stalled:
		p.endStall()
	case p.penalty > 0:
		p.shrinkGap()
	}
	p.accepted++
	p.recent = append(p.recent, time.Now())
	if len(p.recent) > maxQuota+1 {
		p.recent = p.recent[1:]
	}
}

func (p *pacer) endStall() {
	stall, cycle := p.stallLength(), time.Since(p.cycleStart)
	measured := min(stall, cycle/time.Duration(max(p.accepted, 1)), maxPenalty)
	quotaGap := p.guessQuotaGap()
	p.measured = min(measured, steadyPenalty)
	p.streak = 0
	p.quotaGap = 0
	switch {
	case quotaGap > 0 && stall >= quotaGap && stall < 3*quotaGap:
		// A place came free when a quota would free one. Some such relays punish
		// an early try, so hold this pace for a while.
		p.quotaGap = quotaGap
		p.penalty = quotaGap
		p.streak = -quotaHold
	case p.accepted > 1 && stall > cycle/2:
		// It takes a burst and then nothing, so it has room for another burst now.
		p.penalty = measured / 4
	default:
		p.penalty = measured
	}
	p.stalled = false
	p.cycleStart = time.Now()
	p.accepted = 0
	select {
	case p.eased <- struct{}{}:
	default:
	}
}

// shrinkGap takes a little more off the gap with each acceptance. So it stays
// near a limit that holds, and soon leaves one that was lifted.
func (p *pacer) shrinkGap() {
	p.streak++
	p.penalty -= p.penalty * time.Duration(min(max(p.streak, 0), 75)) / 300
	if p.penalty < p.quotaGap/2 {
		p.quotaGap = 0
	}
	if p.penalty < time.Millisecond {
		p.penalty = 0
		p.measured = 0
	}
}
