package main

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

const delayInterval = time.Second / 20

func (b bench) delay(ctx context.Context) ([]row, error) {
	n := b.scaled(200)
	return b.repeat(func() ([]row, error) {
		ours, err := b.loadFresh(ctx, eventPerRoot, 0, func(d *daemon) (timing, error) {
			// The peer connects before its clock starts, so the daemon may too.
			if _, err := d.anchor(ctx, 1, 0); err != nil {
				return timing{}, err
			}
			return d.anchor(ctx, n, delayInterval)
		})
		if err != nil {
			return nil, err
		}
		peer, err := b.bareDelays(ctx, n)
		if err != nil {
			return nil, err
		}
		return []row{{
			label: "Delay at 20 roots/s, p99 of " + count(n), beside: "go-nostr, one publish and one read",
			unit: milliseconds, ours: p99(ours.delays), peer: p99(peer), peakMB: ours.peakMB,
			target: withinOfPeer(25, milliseconds),
		}}, nil
	})
}

// bareDelays times go-nostr's publish and read of each of n roots.
func (b bench) bareDelays(ctx context.Context, n int) ([]time.Duration, error) {
	delays := make([]time.Duration, n)
	return delays, b.withNostrPeer(ctx, n+1, 0, func(peer *nostrPeer) error {
		// Untimed, like the daemon's first.
		if err := peer.publish(ctx, claim(n), true); err != nil {
			return err
		}
		g, ctx := errgroup.WithContext(ctx)
		err := pace(ctx, n, delayInterval, func(i int) error {
			began := time.Now()
			g.Go(func() error {
				defer func() { delays[i] = time.Since(began) }()
				return peer.publish(ctx, claim(i), true)
			})
			return nil
		})
		return cmp.Or(g.Wait(), err)
	})
}
