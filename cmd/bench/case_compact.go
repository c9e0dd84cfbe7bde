package main

import (
	"context"
	"log"
	"time"
)

func (b bench) compact(ctx context.Context) ([]row, error) {
	n := b.scaled(200_000)
	return b.repeat(func() ([]row, error) {
		ours, err := b.loadFresh(ctx, compactBatching, 0, func(d *daemon) (timing, error) {
			run, err := d.loadSteadily(ctx, n, func(milestone) error { return nil })
			if err != nil {
				return timing{}, err
			}
			return timing{took: run[len(run)-1].at.Sub(run[0].at)}, nil
		})
		if err != nil {
			return nil, err
		}
		plain := row{
			label: `Batched with "batch" (` + count(n) + " roots)", beside: "Tessera, POSIX storage", target: ratioAtLeast(0.4),
			unit: perSecond, ours: rate(n, ours.took), peakMB: ours.peakMB,
		}
		if plain.peer, err = b.tesseraRate(ctx, b.scaled(tesseraBatches), false); err != nil {
			return nil, err
		}
		antispam := row{label: "The same", beside: "Tessera with its antispam", unit: perSecond, ours: plain.ours}
		antispam.peer, err = b.tesseraRate(ctx, b.scaled(tesseraBatches), true)
		return []row{plain, antispam}, err
	})
}

// flat runs once, whatever -runs says, since it takes most of the benchmark's time.
func (b bench) flat(ctx context.Context) ([]row, error) {
	small, large := b.scaled(100_000), b.scaled(10_000_000)
	// Long enough to include the index's merges.
	span := b.scaled(1_000_000)
	d, err := b.startDaemon(ctx, compactBatching, 0)
	if err != nil {
		return nil, err
	}
	defer d.close()

	var anonymousMB float64
	logged := milestone{0, time.Now()}
	run, err := d.loadSteadily(ctx, large+span, func(m milestone) error {
		if m.members-logged.members >= span {
			log.Printf("  %s anchors, at %s", count(m.members), perSecond.format(rate(m.members-logged.members, m.at.Sub(logged.at))))
			logged = m
		}
		mb, err := d.anonymousMB()
		anonymousMB = max(anonymousMB, mb)
		return err
	})
	if err != nil {
		return nil, err
	}
	peakMB, err := d.finish(ctx)
	if err != nil {
		return nil, err
	}
	disk, err := d.diskPerAnchor()
	if err != nil {
		return nil, err
	}
	if err := d.start(ctx); err != nil {
		return nil, err
	}
	return []row{
		{
			label: "A steady load at " + count(large) + " compact anchors", beside: "The same load at " + count(small), target: ratioAtLeast(0.8),
			unit: perSecond, ours: run.rateBetween(large, large+span), peer: run.rateBetween(small, small+span), peakMB: peakMB,
		},
		{label: "The same, most memory that is not page cache", unit: megabytes, ours: anonymousMB, target: under(500, megabytes)},
		{label: "The same, from start to ready", unit: seconds, ours: d.readyAfter.Seconds(), target: under(30, seconds)},
		{label: `Batched with "batch"`, unit: bytesPerAnchor, ours: disk},
	}, nil
}
