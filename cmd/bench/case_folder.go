package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// files reads from the page cache, so it measures hashing and not the disk.
func (b bench) files(ctx context.Context) ([]row, error) {
	dir, err := b.folder("files")
	if err != nil {
		return nil, err
	}
	// From 2 KiB to 4 MiB, and mostly small, as in a release.
	data := make([]byte, 4<<20)
	_, _ = rand.Read(data) // never fails
	names := make([]string, b.scaled(1200))
	for i := range names {
		names[i] = fmt.Sprintf("%06d", i)
		if err := os.WriteFile(filepath.Join(dir, names[i]), data[:len(data)>>(i%12)], 0o600); err != nil {
			return nil, err
		}
	}
	return b.repeat(func() ([]row, error) {
		ours, err := b.witness(ctx, "root", dir)
		if err != nil {
			return nil, err
		}
		peer := exec.CommandContext(ctx, "sha256sum", names...)
		peer.Dir = dir
		began := time.Now()
		sums, err := peer.Output()
		took := time.Since(began)
		if err != nil {
			return nil, fmt.Errorf("sha256sum: %w", err)
		}
		root, _ := bareRoot(bytes.Split(bytes.TrimSpace(sums), []byte("\n")))
		if want := fmt.Sprintf("%x\n", root); string(ours.output) != want {
			return nil, fmt.Errorf("witness root printed %q, not %q", ours.output, want)
		}
		return []row{{
			label: "`witness root`, a folder of " + count(len(names)) + " files", beside: "`sha256sum`", target: ratioAtLeast(1.5),
			unit: perSecond, ours: rate(len(names), ours.took), peer: rate(len(names), took), peakMB: ours.peakMB,
		}}, nil
	})
}
