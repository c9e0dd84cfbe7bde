package main

import (
	"context"
	"log"
)

// fillStep bounds the requests that wait at once while a journal is filled.
const fillStep = 100_000

// journal grows one journal through both sizes, since filling is most of the
// benchmark's time.
func (b bench) journal(ctx context.Context) ([]row, error) {
	d, err := b.startDaemon(ctx, batching, 0)
	if err != nil {
		return nil, err
	}
	defer d.close()
	smallSize, largeSize := b.scaled(100_000), b.scaled(1_000_000)
	small, _, err := b.journalAt(ctx, d, smallSize)
	if err != nil {
		return nil, err
	}
	if err := d.start(ctx); err != nil {
		return nil, err
	}
	large, ready, err := b.journalAt(ctx, d, largeSize)
	if err != nil {
		return nil, err
	}
	large.beside, large.peer, large.target = "A journal of "+count(smallSize), small.ours, ratioAtLeast(0.8)
	return []row{large, ready, large.memory(1000)}, nil
}

// journalAt fills a running daemon's journal to size, and measures starts and
// throughput from there. It leaves the daemon stopped.
func (b bench) journalAt(ctx context.Context, d *daemon, size int) (throughput, ready row, err error) {
	for d.anchors < size {
		n := min(fillStep, size-d.anchors)
		t, err := d.anchor(ctx, n, 0)
		if err != nil {
			return row{}, row{}, err
		}
		log.Printf("  filled to %s at %s", count(d.anchors), perSecond.format(rate(n, t.took)))
	}
	fillPeakMB, err := d.finish(ctx)
	if err != nil {
		return row{}, row{}, err
	}

	n := b.scaled(batchedRoots)
	rows, err := b.repeat(func() ([]row, error) {
		if err := d.start(ctx); err != nil {
			return nil, err
		}
		t, err := d.anchor(ctx, n, 0)
		if err != nil {
			return nil, err
		}
		peakMB, err := d.finish(ctx)
		return []row{
			{label: "A journal of " + count(size) + " anchors", unit: perSecond, ours: rate(n, t.took), peakMB: max(peakMB, fillPeakMB)},
			{label: "The same, from start to ready", unit: seconds, ours: d.readyAfter.Seconds(), target: under(30, seconds)},
		}, err
	})
	if err != nil {
		return row{}, row{}, err
	}
	return rows[0], rows[1], nil
}
