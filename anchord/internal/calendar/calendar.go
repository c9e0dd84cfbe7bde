// Package calendar is a client of one OpenTimestamps calendar.
package calendar

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

const (
	requestTimeout = 30 * time.Second
	// longestRest bounds how long a calendar is left alone after a failure.
	longestRest = 5 * time.Minute

	// maxUpgradeBytes is what the reference client reads. A first answer has some 200
	// bytes, and its bound keeps one calendar from using up the room in a proof.
	maxUpgradeBytes = 10_000
	maxPromiseBytes = 2_000
)

var (
	// ErrNotYet means that the calendar has no block for the commitment so far.
	ErrNotYet = errors.New("the calendar has no block for it yet")
	// ErrResting means that no request was made, because the last one failed.
	ErrResting = errors.New("the calendar is being left alone after a failure")
)

// A Calendar is safe for concurrent use. After a failure, it makes no request of that
// kind for a time that grows with each further failure.
type Calendar struct {
	URL    config.CalendarURL
	client *http.Client
	// A calendar may take digests and give no proofs, or the reverse.
	submissions, upgrades health
}

// New returns a client that has made no request yet.
func New(address config.CalendarURL) *Calendar {
	return &Calendar{URL: address, client: &http.Client{
		Timeout:   requestTimeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment},
		// A redirect would lead to a server that the operator has not allowed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close drops its idle connections.
func (c *Calendar) Close() { c.client.CloseIdleConnections() }

// Submit sends a digest, and returns the answer if check accepts it.
func (c *Calendar) Submit(ctx context.Context, d digest.Digest, check func(answer []byte) error) ([]byte, error) {
	return c.submissions.try(ctx, check, func() ([]byte, error) {
		return c.request(ctx, http.MethodPost, "/digest", d[:], maxPromiseBytes)
	})
}

// Upgrade asks for the path from a commitment to a block, and returns it if check accepts it.
func (c *Calendar) Upgrade(ctx context.Context, commitment []byte, check func(answer []byte) error) ([]byte, error) {
	return c.upgrades.try(ctx, check, func() ([]byte, error) {
		return c.request(ctx, http.MethodGet, "/timestamp/"+hex.EncodeToString(commitment), nil, maxUpgradeBytes)
	})
}

// Trouble says why the latest request of either kind failed, and since when that kind
// has been failing. It is empty if neither did.
func (c *Calendar) Trouble() (trouble string, since time.Time) {
	if since, err := c.submissions.lastFailure(); err != nil {
		return "it did not take a digest: " + err.Error(), since
	}
	if since, err := c.upgrades.lastFailure(); err != nil {
		return "it did not answer about a pending proof: " + err.Error(), since
	}
	return "", time.Time{}
}

func (c *Calendar) request(ctx context.Context, method, path string, body []byte, limit int) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.URL.Secret()+path, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	req.Header.Set("Accept", "application/vnd.opentimestamps.v1")
	resp, err := c.client.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err // the URL may hold a secret
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusNotFound && method == http.MethodGet {
		return nil, ErrNotYet
	}
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP status %d", resp.StatusCode)
	}
	answer, err := io.ReadAll(io.LimitReader(resp.Body, int64(limit)+1))
	if len(answer) > limit {
		return nil, fmt.Errorf("the answer is longer than the limit of %d bytes", limit)
	}
	return answer, err
}

// health is how one kind of request has fared.
type health struct {
	mu sync.Mutex
	// failure and rests are nil unless the latest request failed.
	failure      error
	rests        *backoff.ExponentialBackOff
	notBefore    time.Time
	failingSince time.Time
}

func (h *health) try(ctx context.Context, check func([]byte) error, request func() ([]byte, error)) ([]byte, error) {
	if h.isResting() {
		return nil, ErrResting
	}
	answer, err := request()
	if err == nil {
		err = check(answer)
	}
	if !errors.Is(context.Cause(ctx), context.Canceled) { // a stop is not the calendar's fault
		h.note(err)
	}
	return answer, err
}

func (h *health) isResting() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Now().Before(h.notBefore)
}

func (h *health) note(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil || errors.Is(err, ErrNotYet) {
		h.failure = nil
		h.rests = nil
		return
	}
	if h.rests == nil {
		h.failingSince = time.Now().UTC()
		h.rests = backoff.NewExponentialBackOff(backoff.WithMaxInterval(longestRest), backoff.WithMaxElapsedTime(0))
	}
	h.failure = err
	h.notBefore = time.Now().Add(h.rests.NextBackOff())
}

func (h *health) lastFailure() (since time.Time, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failingSince, h.failure
}
