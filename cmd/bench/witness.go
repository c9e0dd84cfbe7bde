package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// A witnessRun is a run of witness that exited 0.
type witnessRun struct {
	output []byte
	took   time.Duration
	peakMB float64
}

// witness sends the output to a file, so that nothing reads it on the clock.
func (b bench) witness(ctx context.Context, args ...string) (witnessRun, error) {
	out, err := os.CreateTemp(b.dir, "witness-*.out")
	if err != nil {
		return witnessRun{}, err
	}
	defer func() { _ = out.Close() }()
	p, err := start(ctx, b.dir, out, filepath.Join(b.bin, "witness"), args...)
	if err != nil {
		return witnessRun{}, err
	}
	peakMB, err := p.wait()
	if err != nil {
		return witnessRun{}, err
	} else if peakMB == 0 {
		return witnessRun{}, errors.New("witness ended before its memory could be read")
	}
	output, err := os.ReadFile(out.Name())
	return witnessRun{output, p.took, peakMB}, err
}

// writeLines makes an input file with a line for each of n claims.
func (b bench) writeLines(name string, n int, line func(claim) string) (file string, text []byte, err error) {
	for c := range claim(n) {
		text = append(append(text, line(c)...), '\n')
	}
	file = filepath.Join(b.dir, name)
	return file, text, os.WriteFile(file, text, 0o600)
}
