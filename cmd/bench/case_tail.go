package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func (b bench) tail(ctx context.Context) ([]row, error) {
	d, err := b.startDaemon(ctx, eventPerRoot, 0)
	if err != nil {
		return nil, err
	}
	defer d.close()
	n := b.scaled(1_000_000)
	var text []byte
	for c := range claim(n) {
		text = fmt.Appendf(text, "%s\n", c.root())
	}
	root, _ := bareRoot(bytes.Fields(text))
	line := text[:bytes.IndexByte(text, '\n')+1]

	return b.repeat(func() ([]row, error) {
		long, err := b.newLog(d)
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.Remove(long.file) }()
		took, output, err := long.grow(ctx, text, 1)
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(output, fmt.Appendf(nil, "%x", root)) {
			return nil, fmt.Errorf("anchord tail printed %q, without the root %x", output, root)
		}
		_, hashing := bareRoot(bytes.Fields(text))
		short, err := b.newLog(d)
		if err != nil {
			return nil, err
		}
		_, _, longErr := long.grow(ctx, text, 9)
		_, _, shortErr := short.grow(ctx, line, 10)
		inLong, inShort, err := oneMoreLine(ctx, long, short, line)
		if err := errors.Join(longErr, shortErr, err); err != nil {
			return nil, err
		}
		return []row{{
			label: "`anchord tail`, " + count(n) + " new lines", beside: "The SHA-256 calls alone", target: ratioAtMost(2),
			unit: seconds, ours: took.Seconds(), peer: hashing.Seconds(),
		}, {
			label: "A head after one more line, in a log of " + count(10*n), beside: "In a log of 10", target: ratioAtMost(1.2),
			unit: milliseconds, ours: inLong, peer: inShort,
		}}, nil
	})
}

// oneMoreLine takes turns between the logs, and returns each one's median in milliseconds.
func oneMoreLine(ctx context.Context, long, short growingLog, line []byte) (inLong, inShort float64, err error) {
	var times [2][]float64
	for range 21 {
		for i, log := range []growingLog{long, short} {
			took, _, err := log.grow(ctx, line, 1)
			if err != nil {
				return 0, 0, err
			}
			times[i] = append(times[i], took.Seconds()*1000)
		}
	}
	return median(times[0]), median(times[1]), nil
}

// A growingLog is a file whose heads go to a daemon.
type growingLog struct {
	daemon    *daemon
	dir, file string
}

func (b bench) newLog(d *daemon) (growingLog, error) {
	dir, err := b.folder("log")
	return growingLog{d, dir, filepath.Join(dir, "audit.log")}, err
}

// grow appends the text so many times, and times the run that anchors the new head.
func (l growingLog) grow(ctx context.Context, text []byte, times int) (took time.Duration, output []byte, err error) {
	f, err := os.OpenFile(l.file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, nil, err
	}
	for i := 0; i < times && err == nil; i++ {
		_, err = f.Write(text)
	}
	// Otherwise the run's own fsync would wait for these bytes.
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return 0, nil, err
	}
	var printed bytes.Buffer
	p, err := start(ctx, l.dir, &printed, l.daemon.program, "tail", l.file, "--once",
		"--series", filepath.Base(l.dir), "--state", l.file+".state", "--nats", l.daemon.natsURL)
	if err != nil {
		return 0, nil, err
	}
	if _, err := p.wait(); err != nil {
		return 0, nil, err
	}
	if printed.Len() == 0 {
		return 0, nil, errors.New("anchord tail anchored no head")
	}
	return p.took, printed.Bytes(), nil
}
