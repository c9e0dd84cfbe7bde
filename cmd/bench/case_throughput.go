package main

import (
	"context"
	"time"
)

// A throughput is a case that sets a fresh daemon's rate beside a peer's.
type throughput struct {
	label, beside string
	target        target
	mode          mode
	roundTrip     time.Duration
	roots         int
	peerRate      func() (float64, error)
	// diskLabel names the row for disk use, if the case has one.
	diskLabel string
}

func (b bench) single(ctx context.Context) ([]row, error) {
	return b.eventPerRoot(ctx, "One event for each root", eventPerRoot, 0.8, "One event for each root")
}

func (b bench) arrays(ctx context.Context) ([]row, error) {
	return b.eventPerRoot(ctx, "The same, requests in arrays of 100", mode{perMessage: 100}, 1, "")
}

func (b bench) eventPerRoot(ctx context.Context, label string, m mode, least float64, diskLabel string) ([]row, error) {
	n := b.scaled(4000)
	return b.throughput(ctx, throughput{
		label: label, beside: "go-nostr in 64 goroutines", target: ratioAtLeast(least), mode: m, roots: n, diskLabel: diskLabel,
		peerRate: func() (float64, error) { return b.publishLoop(ctx, n, 64, 0) },
	})
}

func (b bench) distant(ctx context.Context) ([]row, error) {
	const roundTrip = 50 * time.Millisecond
	return b.throughput(ctx, throughput{
		label: "One event for each root, 50 ms round trip", beside: "go-nostr, one root at a time", target: ratioAtLeast(20),
		mode: eventPerRoot, roots: b.scaled(2000), roundTrip: roundTrip,
		// The round trip sets the peer's rate, so a few roots show it.
		peerRate: func() (float64, error) { return b.publishLoop(ctx, b.scaled(40), 1, roundTrip) },
	})
}

// batchedRoots is the size of one measurement of the batching daemon.
const batchedRoots = 20_000

func (b bench) batched(ctx context.Context) ([]row, error) {
	return b.throughput(ctx, throughput{
		label: `Batched with "each"`, beside: "Tessera, POSIX storage", target: ratioAtLeast(0.12),
		mode: batching, roots: b.scaled(batchedRoots), diskLabel: `Batched with "each"`,
		peerRate: func() (float64, error) { return b.tesseraRate(ctx, b.scaled(tesseraBatches), false) },
	})
}

func (b bench) throughput(ctx context.Context, t throughput) ([]row, error) {
	return b.repeat(func() ([]row, error) {
		ours, err := b.loadFresh(ctx, t.mode, t.roundTrip, func(d *daemon) (timing, error) { return d.anchor(ctx, t.roots, 0) })
		if err != nil {
			return nil, err
		}
		peer, err := t.peerRate()
		rows := []row{{
			label: t.label + " (" + count(t.roots) + " roots)", beside: t.beside, target: t.target,
			unit: perSecond, ours: rate(t.roots, ours.took), peer: peer, peakMB: ours.peakMB,
		}}
		if t.roundTrip == 0 {
			perRoot := func(cpu time.Duration) float64 { return float64(cpu.Microseconds()) / float64(t.roots) }
			rows = append(rows,
				row{label: "The same, the daemon's CPU for each root", unit: microseconds, ours: perRoot(ours.daemonCPU)},
				row{label: "The same, the relays'", unit: microseconds, ours: perRoot(ours.relaysCPU)})
		}
		if t.diskLabel != "" {
			rows = append(rows, row{label: t.diskLabel, unit: bytesPerAnchor, ours: ours.diskPerAnchor})
		}
		return rows, err
	})
}
