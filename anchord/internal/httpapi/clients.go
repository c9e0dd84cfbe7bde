package httpapi

import (
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const (
	// A client that has been quiet may send what its rate allows in burstPeriod at
	// once, and at least minBurst requests, which covers the steps of one act.
	burstPeriod = 10 * time.Second
	minBurst    = 10
	// maxUnderWay keeps one client's waits from taking every connection.
	maxUnderWay = maxConnections / 4
)

// NewToken returns a bearer token of 130 random bits. Its prefix lets a scanner for
// leaked secrets know it.
func NewToken() string { return "anchord_" + rand.Text() }

// Clients are the holders of tokens. The zero value has none.
type Clients struct {
	mu     sync.RWMutex
	byHash map[config.TokenHash]*client
}

type client struct {
	source   anchor.Source
	gap      time.Duration
	limiter  *rate.Limiter
	underWay *semaphore.Weighted
}

// Set replaces the clients. One whose settings are the same keeps what it has used of its limits.
func (cs *Clients) Set(list []config.Client) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	next := map[config.TokenHash]*client{}
	for _, stated := range list {
		c := newClient(anchor.Source(stated.Source), stated.Gap())
		if old := cs.byHash[stated.TokenHash]; old != nil && old.source == c.source && old.gap == c.gap {
			c = old
		}
		next[stated.TokenHash] = c
	}
	cs.byHash = next
}

func newClient(source anchor.Source, gap time.Duration) *client {
	burst := max(minBurst, int(burstPeriod/gap))
	return &client{source: source, gap: gap, limiter: rate.NewLimiter(rate.Every(gap), burst), underWay: semaphore.NewWeighted(maxUnderWay)}
}

// find returns the client whose token is in an Authorization header, or nil. Only
// hashes are compared, so the time that it takes says nothing about a token.
func (cs *Clients) find(authorization string) *client {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	cs.mu.RLock()
	defer cs.mu.RUnlock()
	return cs.byHash[config.HashToken(strings.TrimSpace(token))]
}

// admit counts one request, or says how long the client should wait. A request that
// is refused does not count.
func (c *client) admit(now time.Time) (leave func(), wait time.Duration, err error) {
	if !c.underWay.TryAcquire(1) {
		return nil, time.Second, record.Errorf(codeRateLimited, "this token has %d requests under way; wait for some to end, or send arrays", maxUnderWay)
	}
	if !c.limiter.AllowN(now, 1) {
		c.underWay.Release(1)
		wait = max(time.Second, time.Duration((1-c.limiter.TokensAt(now))*float64(c.gap)))
		return nil, wait, record.Errorf(codeRateLimited, "this token is past its rate of one request in %s; try again after the seconds in Retry-After", c.gap)
	}
	return func() { c.underWay.Release(1) }, 0, nil
}

// charge counts n more requests that were already answered, so later ones may have to wait.
func (c *client) charge(now time.Time, n int) {
	for range n { // the limiter refuses more than its burst at once
		c.limiter.ReserveN(now, 1)
	}
}
