package relay

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
)

// Info is a relay's NIP-11 description of itself. Every member is optional,
// and is the relay's own untrusted word.
type Info struct {
	Name     string `json:"name"`
	Software string `json:"software"`
	Version  string `json:"version"`
	Limits   Limits `json:"limitation"`
}

// Limits are the limits that a relay states. Zero means that it states none.
type Limits struct {
	MaxMessageLength int  `json:"max_message_length"`
	MaxSubscriptions int  `json:"max_subscriptions"`
	MaxLimit         int  `json:"max_limit"`
	MinPowDifficulty int  `json:"min_pow_difficulty"`
	AuthRequired     bool `json:"auth_required"`
	PaymentRequired  bool `json:"payment_required"`
	RestrictedWrites bool `json:"restricted_writes"`
	// The oldest and newest created_at accepted, in seconds from now.
	CreatedAtLowerLimit int64 `json:"created_at_lower_limit"`
	CreatedAtUpperLimit int64 `json:"created_at_upper_limit"`
}

// A document is all that the client reads of NIP-11.
type document struct {
	Info
	// SupportedNIPs should be a list of numbers. Another shape must not spoil the rest.
	SupportedNIPs any `json:"supported_nips"`
}

func (d *document) supports(nip int) bool {
	list, _ := d.SupportedNIPs.([]any)
	return slices.ContainsFunc(list, func(n any) bool { return fmt.Sprint(n) == strconv.Itoa(nip) })
}

const maxInfo = 256 << 10

// Info fetches the relay's NIP-11 document. The client does so itself on each
// connection, and keeps its reads within the stated limits.
func (c *Client) Info(ctx context.Context) (Info, error) {
	d, err := c.fetchDocument(ctx)
	return d.Info, err
}

func (c *Client) fetchDocument(ctx context.Context) (document, error) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url.http(), nil)
	if err != nil {
		return document{}, fmt.Errorf("fetch relay information: %w", withoutURL(err))
	}
	req.Header.Set("Accept", "application/nostr+json")
	resp, err := c.do(req)
	if err != nil {
		return document{}, fmt.Errorf("fetch relay information: %w", withoutURL(err))
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return document{}, fmt.Errorf("fetch relay information: HTTP status %d", resp.StatusCode)
	}
	var info document
	if err := json.UnmarshalRead(io.LimitReader(resp.Body, maxInfo), &info, lenient); err != nil {
		return document{}, fmt.Errorf("read relay information (at most %d bytes): %w", maxInfo, err)
	}
	return info, nil
}

// learnLimits runs beside a new connection. The limits are only hints, so
// nothing waits for them.
func (c *Client) learnLimits(s *session) {
	defer close(s.documented)
	info, err := c.fetchDocument(s.ctx)
	if err != nil {
		c.opts.Logger.Debug("no relay information", "err", err)
		return
	}
	s.document.Store(&info)
	l := info.Limits
	if l.PaymentRequired || l.RestrictedWrites || l.MinPowDifficulty > 0 {
		c.opts.Logger.Warn("relay says that it restricts writes; it may refuse our events",
			"payment_required", l.PaymentRequired, "restricted_writes", l.RestrictedWrites,
			"min_pow_difficulty", l.MinPowDifficulty)
	}
}

// document waits for the connection's NIP-11 document, which is empty if the
// relay has none.
func (c *Client) document(ctx context.Context) *document {
	s, err := c.current(ctx)
	if err != nil {
		return &document{}
	}
	select {
	case <-s.documented:
	case <-ctx.Done():
	}
	return s.document.Load()
}

const (
	// maxSubscriptions is for reads. Each may be open twice after a resend, and
	// that leaves two of nostream's ten for Follow.
	maxSubscriptions = 4
	// subscriptionSlots divides evenly by every count up to maxSubscriptions.
	subscriptionSlots = 12
)

// subscriptionWeight is the share of the slots that one subscription takes.
// Varying the share, not the total, lets a limit arrive while reads are open.
func (l *Limits) subscriptionWeight() int64 {
	return int64(subscriptionSlots / atMost(maxSubscriptions, l.MaxSubscriptions))
}

// atMost returns n, or the stated limit if there is one and it is lower.
func atMost(n, stated int) int {
	if stated > 0 {
		return min(n, stated)
	}
	return n
}
