package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
)

// serviceMark is the description of a service's consumer, which no plain subscriber may
// use: the service would never act on the records that the other acknowledged. It is
// stored on servers, and services in other languages write it, so it must never change.
const serviceMark = "anchord: a service"

// A consumerKind is how a durable name takes its records.
type consumerKind struct {
	description   string
	maxAckPending int
}

var (
	// A subscriber takes one record at a time, so that a redelivery keeps its place in the order.
	subscriberKind = consumerKind{maxAckPending: 1}
	// A service has no limit on the records under way, or those that wait would hold up the rest.
	serviceKind = consumerKind{description: serviceMark, maxAckPending: -1}
)

// durable returns the consumer that keeps a subscriber's place, and makes it if the name is new.
func (c *Client) durable(ctx context.Context, name, filter string, kind consumerKind) (jetstream.Consumer, error) {
	consumer, err := c.js.Consumer(ctx, c.journal, name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer, err = c.js.CreateConsumer(ctx, c.journal, jetstream.ConsumerConfig{
			Durable: name, FilterSubject: filter, AckPolicy: jetstream.AckExplicitPolicy, AckWait: pull.AckWait,
			Description: kind.description, MaxAckPending: kind.maxAckPending,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("follow stream %s as %q: %w", c.journal, name, err)
	}
	switch had := consumer.CachedInfo().Config; {
	case had.Description == serviceMark && kind != serviceKind:
		return nil, fmt.Errorf("the name %q belongs to a service, which would never act on the records taken here; "+
			"choose another name, or run the service, as anchord follow --once scope does", name)
	case had.Description != serviceMark && kind == serviceKind:
		return nil, fmt.Errorf("the name %q belongs to a subscriber that is no service; choose another name, "+
			"or have it made with anchord follow --once scope --create-only", name)
	case had.FilterSubject != filter:
		return nil, fmt.Errorf("the name %q already follows %s, not %s; name the source that it was made for, or choose another name", name, had.FilterSubject, filter)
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
