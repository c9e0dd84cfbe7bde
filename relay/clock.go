package relay

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// ClockOffset returns how far the relay's clock is ahead of ours, by the Date of
// an HTTP answer. That is good to a second or so, and may be a proxy's.
func (c *Client) ClockOffset(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	var resp *http.Response
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, c.url.http(), nil)
	if err == nil {
		resp, err = c.do(req)
	}
	if err != nil {
		return 0, withoutURL(err)
	}
	defer func() { _ = resp.Body.Close() }()
	theirs, err := http.ParseTime(resp.Header.Get("Date"))
	if err != nil {
		return 0, errors.New("the relay's answer has no date")
	}
	return time.Until(theirs.Add(time.Second / 2)), nil // the header drops the fraction
}
