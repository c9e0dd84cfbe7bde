package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"time"
)

func (b bench) root(ctx context.Context) ([]row, error) {
	n := b.scaled(1_000_000)
	file, text, err := b.writeLines("leaves.txt", n, claim.root)
	if err != nil {
		return nil, err
	}
	leaves := bytes.Fields(text)
	rows, err := b.repeat(func() ([]row, error) {
		ours, err := b.witness(ctx, "root", file, "--construction", "rfc6962")
		if err != nil {
			return nil, err
		}
		root, took := bareRoot(leaves)
		if want := fmt.Sprintf("%x\n", root); string(ours.output) != want {
			return nil, fmt.Errorf("witness root printed %q, not %q", ours.output, want)
		}
		return []row{{
			label: "`witness root`, " + count(n) + " raw leaves", beside: "The SHA-256 calls alone, on one core", target: ratioAtMost(1.1),
			unit: seconds, ours: ours.took.Seconds(), peer: took.Seconds(), peakMB: ours.peakMB,
		}}, nil
	})
	if err != nil {
		return nil, err
	}
	return append(rows, rows[0].memory(64)), nil
}

// bareRoot computes an RFC 6962 root, and times the 2n-1 hashes that it takes.
func bareRoot(leaves [][]byte) (root [sha256.Size]byte, took time.Duration) {
	// A stack of subtrees stays in the cache, where a whole level would not.
	stack := make([][sha256.Size]byte, 0, 64)
	input := make([]byte, 0, 128)
	join := func() {
		left := len(stack) - 2
		input = append(append(append(input[:0], 1), stack[left][:]...), stack[left+1][:]...)
		stack = append(stack[:left], sha256.Sum256(input))
	}
	began := time.Now()
	for i, leaf := range leaves {
		input = append(append(input[:0], 0), leaf...)
		stack = append(stack, sha256.Sum256(input))
		for size := i + 1; size%2 == 0; size /= 2 {
			join()
		}
	}
	for len(stack) > 1 {
		join()
	}
	return stack[0], time.Since(began)
}
