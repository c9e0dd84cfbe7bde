package main

import (
	"context"
	"time"
)

func (b bench) idle(ctx context.Context) ([]row, error) {
	period := time.Duration(b.scaled(5000)) * time.Millisecond
	return b.repeat(func() ([]row, error) {
		d, err := b.startDaemon(ctx, eventPerRoot, 0)
		if err != nil {
			return nil, err
		}
		defer d.close()
		// One anchor, so that the daemon idles with its relays connected.
		if _, err := d.anchor(ctx, 1, 0); err != nil {
			return nil, err
		}
		if err := sleep(ctx, time.Second); err != nil {
			return nil, err
		}
		load, err := d.loadOver(ctx, period)
		if err != nil {
			return nil, err
		}
		residentMB, err := d.residentMB()
		if err != nil {
			return nil, err
		}
		peakMB, err := d.finish(ctx)
		return []row{
			{label: "Idle daemon, resident memory", unit: megabytes, ours: residentMB, peakMB: peakMB, target: under(60, megabytes)},
			{label: "The same, CPU time over " + period.String(), unit: percentOfCore, ours: load, target: under(0.5, percentOfCore)},
		}, err
	})
}

// loadOver returns the percentage of one core that p uses in the coming period.
func (p *process) loadOver(ctx context.Context, period time.Duration) (float64, error) {
	before, err := p.cpuTime()
	if err != nil {
		return 0, err
	}
	if err := sleep(ctx, period); err != nil {
		return 0, err
	}
	after, err := p.cpuTime()
	return 100 * float64(after-before) / float64(period), err
}
