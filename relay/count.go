package relay

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"
)

var errInexact = errors.New("the relay gave no exact count")

// count asks by NIP-45 how many events fit the filter. It is only the relay's word.
func (c *Client) count(ctx context.Context, filter nostr.Filter) (int, error) {
	filter.Limit = 0
	var reply jsontext.Value
	err := c.retryRead(ctx, func(ctx context.Context, s *session) error {
		sub := &subscription{filter: filter, counts: true, events: make(chan jsontext.Value, 1), eventsLeft: 1}
		return s.collect(ctx, sub, func(data jsontext.Value) { reply = data })
	})
	if err != nil {
		return 0, err
	}
	var stated struct {
		Count       *int `json:"count"`
		Approximate bool `json:"approximate"`
		// A count that comes with HyperLogLog registers may be an estimate from them.
		HLL string `json:"hll"`
	}
	if json.Unmarshal(reply, &stated) != nil || stated.Count == nil || stated.Approximate || stated.HLL != "" {
		return 0, errInexact
	}
	return *stated.Count, nil
}

func (s *session) onCount(id string, reply jsontext.Value) bool {
	sub := s.subscriptionFor(id)
	return sub != nil && sub.counts && s.onEvent(id, reply) && s.onEOSE(id)
}
