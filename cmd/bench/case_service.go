package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func (b bench) service(ctx context.Context) (rows []row, err error) {
	program, err := b.buildService(ctx)
	if err != nil {
		return nil, err
	}
	n := b.scaled(5000)
	for _, c := range []struct {
		label string
		mode  mode
	}{
		{"One service with a 50 ms handler, one event for each root", mode{perMessage: 100}},
		{`The same, batched with "each"`, batching},
		{`The same, batched with "batch"`, compactBatching},
	} {
		measured, err := b.repeat(func() ([]row, error) {
			var cpuBefore time.Duration
			ours, err := b.loadFresh(ctx, c.mode, 0, func(d *daemon) (_ timing, err error) {
				if err := d.fill(ctx, n); err != nil {
					return timing{}, err
				}
				if cpuBefore, err = d.cpuTime(); err != nil {
					return timing{}, err
				}
				return d.serve(ctx, program, n)
			})
			return []row{{
				label: c.label + " (" + count(n) + " executions)", unit: perSecond,
				ours: rate(n, ours.took), peakMB: ours.peakMB, target: atLeast(500, perSecond),
			}, {
				label: "The same, the daemon's CPU for each execution", unit: microseconds,
				ours: float64((ours.daemonCPU - cpuBefore).Microseconds()) / float64(n),
			}}, err
		})
		if err != nil {
			return nil, err
		}
		rows = append(rows, measured...)
	}
	return rows, nil
}

// fill anchors n scopes, and returns once the daemon has nothing left to do.
func (d *daemon) fill(ctx context.Context, n int) (err error) {
	if d.compact {
		_, err = d.loadSteadily(ctx, n, func(milestone) error { return nil })
	} else {
		_, err = d.anchor(ctx, n, 0)
	}
	if err != nil {
		return err
	}
	return d.awaitQuiet(ctx)
}

// serve times a new service until it has finished n scopes.
func (d *daemon) serve(ctx context.Context, program string, n int) (timing, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "-nats", d.natsURL, "-scopes", strconv.Itoa(n), "-handlers", "256", "-handler-time", "50ms")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return timing{}, fmt.Errorf("run the service: %w", err)
	}
	took, err := time.ParseDuration(strings.TrimSpace(string(out)))
	return timing{took: took}, err
}

func (b bench) buildService(ctx context.Context) (program string, err error) {
	if program, err = filepath.Abs(filepath.Join(b.dir, "benchservice")); err != nil {
		return "", err
	}
	out, err := exec.CommandContext(ctx, "go", "build", "-C", "../..", "-o", program, "./anchord/client/internal/benchservice").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build the service: %w: %s", err, out)
	}
	return program, nil
}
