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
			ours, err := b.loadFresh(ctx, c.mode, 0, func(d *daemon) (timing, error) { return d.serve(ctx, program, n) })
			return []row{{
				label: c.label + " (" + count(n) + " executions)", unit: perSecond,
				ours: rate(n, ours.took), peakMB: ours.peakMB, target: atLeast(500, perSecond),
			}}, err
		})
		if err != nil {
			return nil, err
		}
		rows = append(rows, measured...)
	}
	return rows, nil
}

// serve anchors n scopes, and then times a new service until it has finished them all.
func (d *daemon) serve(ctx context.Context, program string, n int) (timing, error) {
	if _, err := d.anchor(ctx, n, 0); err != nil {
		return timing{}, err
	}
	if err := d.awaitQuiet(ctx); err != nil {
		return timing{}, err
	}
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
