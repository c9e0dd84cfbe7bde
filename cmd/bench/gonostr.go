package main

import (
	"context"
	"fmt"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"golang.org/x/sync/errgroup"
)

// A nostrPeer is what one would write with go-nostr alone. That library can
// report success when it heard nothing, so no figure rests on a nil error.
type nostrPeer struct {
	key    string
	relays []*nostr.Relay
}

func (r *relays) dial(ctx context.Context) (*nostrPeer, error) {
	p := &nostrPeer{key: nostr.GeneratePrivateKey()}
	for _, url := range r.urls {
		relay, err := nostr.RelayConnect(ctx, url)
		if err != nil {
			p.close()
			return nil, fmt.Errorf("go-nostr: %w", err)
		}
		p.relays = append(p.relays, relay)
	}
	return p, nil
}

func (p *nostrPeer) close() {
	for _, relay := range p.relays {
		_ = relay.Close()
	}
}

// atEach runs do for all the relays at once.
func (p *nostrPeer) atEach(do func(*nostr.Relay) error) error {
	var g errgroup.Group
	for _, relay := range p.relays {
		g.Go(func() error { return do(relay) })
	}
	return g.Wait()
}

// publish signs c and sends it to every relay, and reads it back if asked to.
func (p *nostrPeer) publish(ctx context.Context, c claim, readBack bool) error {
	event := c.event()
	if err := event.Sign(p.key); err != nil {
		return fmt.Errorf("go-nostr: sign: %w", err)
	}
	return p.atEach(func(relay *nostr.Relay) error {
		if err := relay.Publish(ctx, event); err != nil {
			return fmt.Errorf("go-nostr: publish: %w", err)
		}
		if readBack {
			return fetch(ctx, relay, nostr.Filter{IDs: []string{event.ID}}, c)
		}
		return nil
	})
}

// fetch makes one query, which must return just the event of c.
func fetch(ctx context.Context, relay *nostr.Relay, filter nostr.Filter, c claim) error {
	events, err := relay.QuerySync(ctx, filter)
	if err != nil {
		return fmt.Errorf("go-nostr: query: %w", err)
	}
	if len(events) != 1 || events[0].Content != c.content() {
		return fmt.Errorf("go-nostr: %s did not serve anchor %s", relay.URL, c.id())
	}
	return nil
}

// withNostrPeer runs measure on fresh relays, which must then hold n events.
func (b bench) withNostrPeer(ctx context.Context, n int, roundTrip time.Duration, measure func(*nostrPeer) error) error {
	relays, err := b.startRelays(ctx, roundTrip)
	if err != nil {
		return err
	}
	defer relays.kill()
	peer, err := relays.dial(ctx)
	if err != nil {
		return err
	}
	defer peer.close()
	if err := measure(peer); err != nil {
		return err
	}
	return relays.awaitEvents(ctx, n)
}

// publishLoop returns how many roots a second go-nostr signs and publishes.
func (b bench) publishLoop(ctx context.Context, n, goroutines int, roundTrip time.Duration) (perSecond float64, err error) {
	err = b.withNostrPeer(ctx, n, roundTrip, func(peer *nostrPeer) error {
		g, ctx := errgroup.WithContext(ctx)
		began := time.Now()
		for first := range goroutines {
			g.Go(func() (err error) {
				for i := first; i < n && err == nil; i += goroutines {
					err = peer.publish(ctx, claim(i), false)
				}
				return err
			})
		}
		err := g.Wait()
		perSecond = rate(n, time.Since(began))
		return err
	})
	return perSecond, err
}
