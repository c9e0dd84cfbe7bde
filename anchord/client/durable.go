package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
)

// durable returns the consumer that keeps a subscriber's place, and makes it if the name is new.
func (c *Client) durable(ctx context.Context, name, filter string, maxAckPending int) (jetstream.Consumer, error) {
	consumer, err := c.js.Consumer(ctx, c.journal, name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer, err = c.js.CreateConsumer(ctx, c.journal, jetstream.ConsumerConfig{
			Durable: name, FilterSubject: filter, AckPolicy: jetstream.AckExplicitPolicy, AckWait: pull.AckWait,
			MaxAckPending: maxAckPending,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("follow stream %s as %q: %w", c.journal, name, err)
	}
	if had := consumer.CachedInfo().Config.FilterSubject; had != filter {
		return nil, fmt.Errorf("the name %q already follows %s, not %s; name the source that it was made for, or choose another name", name, had, filter)
	}
	return consumer, nil
}

// explainLostPlace is for a consumer that is gone. It is not made again, since every
// record would then be handled a second time, and nobody would know why.
func explainLostPlace(name string, err error) error {
	if errors.Is(err, jetstream.ErrConsumerDeleted) {
		return fmt.Errorf("the place of %q is lost (%w), as when the journal is restored; the next run starts at the journal's beginning", name, err)
	}
	return err
}
