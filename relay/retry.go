package relay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/nostranchor/nostr-anchor/relay/sleep"
)

func delaysUpTo(longest time.Duration) backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(200*time.Millisecond),
		backoff.WithMaxInterval(longest),
		backoff.WithMaxElapsedTime(0),
	)
}

func reconnectDelays() backoff.BackOff { return delaysUpTo(2 * time.Minute) }

// Retry calls try, with a connection, until it reports that it is done. The waits
// between tries grow to about maxWait, and start afresh after a try that lasted
// a minute. The error says that ctx ended or the client was closed.
func (c *Client) Retry(ctx context.Context, maxWait time.Duration, try func() (done bool)) error {
	delays := delaysUpTo(maxWait)
	for ctx.Err() == nil {
		if _, err := c.Connected(ctx); err != nil {
			return err
		}
		began := time.Now()
		if try() {
			return nil
		}
		if time.Since(began) > time.Minute {
			delays.Reset()
		}
		if err := sleep.For(ctx, delays.NextBackOff()); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

const (
	// maxRetryAfter bounds how long a relay's word keeps us away.
	maxRetryAfter = 15 * time.Minute
	// defaultRetryAfter is for a 429 that names no time, as khatru's.
	defaultRetryAfter = 5 * time.Second
)

// ErrBusy is wrapped by the error for a relay that has asked, by HTTP status 429
// or 503, to be left alone for a time. The client obeys for up to 15 minutes.
var ErrBusy = errors.New("the relay is busy")

// A busyError is an HTTP answer that asks us to come back later.
type busyError struct {
	status int
	wait   time.Duration
	until  time.Time
}

func (e *busyError) Error() string {
	return fmt.Sprintf("HTTP status %d: %v, and is left alone for %s", e.status, ErrBusy, e.wait.Round(time.Second))
}

func (*busyError) Unwrap() error { return ErrBusy }

// noteBusy returns an error if the answer asks us to wait, and keeps the client
// from making any HTTP request meanwhile.
func (c *Client) noteBusy(resp *http.Response) error {
	wait := retryAfter(resp)
	if wait <= 0 {
		return nil
	}
	busy := &busyError{status: resp.StatusCode, wait: wait, until: time.Now().Add(wait)}
	c.busy.Store(busy)
	return busy
}

func (c *Client) stillBusy() error {
	if busy := c.busy.Load(); busy != nil && time.Now().Before(busy.until) {
		return busy
	}
	return nil
}

// busyFor returns what is left of the wait that the relay asked for.
func (c *Client) busyFor() time.Duration {
	if busy := c.busy.Load(); busy != nil {
		return time.Until(busy.until)
	}
	return 0
}

// retryAfter reads the header in both its forms, seconds and a date. It returns
// zero for an answer that asks for no wait.
func retryAfter(resp *http.Response) time.Duration {
	tooMany := resp.StatusCode == http.StatusTooManyRequests
	if !tooMany && resp.StatusCode != http.StatusServiceUnavailable {
		return 0
	}
	header := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	date, err := http.ParseTime(header)
	if err != nil && tooMany {
		return defaultRetryAfter
	}
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(resp.Header.Get("Date")) // its clock may differ from ours
	if err != nil {
		now = time.Now()
	}
	return min(max(date.Sub(now), 0), maxRetryAfter)
}

// do makes a plain HTTP request of the relay, unless it has asked us to wait.
func (c *Client) do(req *http.Request) (*http.Response, error) {
	if err := c.stillBusy(); err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err == nil {
		_ = c.noteBusy(resp) // the caller reports the status
	}
	return resp, err
}
