package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// rootsAllowed is the target of a search, as a number of roots over the same steps.
const rootsAllowed = 20_000

// rarestRules come last among those of any one leaf rule and encoding.
var rarestRules = []string{
	"--encoding=base64", "--odd-node-rule=heap", "--hash=sha256d", "--leaf-hash=twice", "--leaf-prefix=01", "--node-prefix=00",
	"--node-encoding=hex", "--leaf-order=sorted", "--pair-order=sorted", "--byte-order=reversed",
}

func (b bench) passport(ctx context.Context) ([]row, error) {
	n := b.scaled(1000)
	raw, text, err := b.writeLines("leaves.txt", n, claim.root)
	if err != nil {
		return nil, err
	}
	steps, _, err := b.writeLines("steps.jsonl", n, stepOfSixMembers)
	if err != nil {
		return nil, err
	}
	label := "`witness passport`, " + count(n) + " steps: "
	searches := []struct {
		label, file string
		rules       []string
	}{
		{label + "six members, a common tree", steps, []string{"--leaf-rule=output_hash", "--encoding=hex", "--odd-node-rule=duplicate", "--node-encoding=hex"}},
		{label + "six members, the last passport of one member", steps, append([]string{"--leaf-rule=receipt_id"}, rarestRules...)},
		{label + "raw leaves, the last passport", raw, append([]string{"--leaf-rule=raw"}, rarestRules...)},
	}
	return b.repeat(func() (rows []row, err error) {
		allowed := timeOfRoots(bytes.Fields(text), rootsAllowed)
		for _, s := range searches {
			ours, err := b.findPassport(ctx, s.file, s.rules)
			if err != nil {
				return nil, err
			}
			rows = append(rows, row{
				label: s.label, beside: "The SHA-256 calls of " + count(rootsAllowed) + " roots", target: ratioAtMost(1),
				unit: seconds, ours: ours.Seconds(), peer: allowed.Seconds(),
			})
		}
		return rows, nil
	})
}

// stepOfSixMembers has a UUID and two hashes, each of which can be read in several encodings.
func stepOfSixMembers(c claim) string {
	output := sha256.Sum256([]byte(c.root()))
	id := sha256.Sum256(output[:])
	return fmt.Sprintf(`{"seq":%d,"receipt_id":"%x-%x-%x-%x-%x","tool":"search web","at":"2026-01-01T00:%02d:00Z","input_hash":%q,"output_hash":"%x"}`,
		c+1, id[:4], id[4:6], id[6:8], id[8:10], id[10:16], c%60, c.root(), output)
}

func timeOfRoots(leaves [][]byte, roots int) (total time.Duration) {
	for range roots {
		_, took := bareRoot(leaves)
		total += took
	}
	return total
}

// findPassport times the search for a root that the rules give, and checks what it finds.
func (b bench) findPassport(ctx context.Context, file string, rules []string) (time.Duration, error) {
	want, err := b.witnessOutput(ctx, append([]string{"root", file}, rules...)...)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	passport, err := b.witnessOutput(ctx, "passport", file, "--root", want)
	took := time.Since(began)
	if err != nil {
		return 0, err
	}
	saved := filepath.Join(b.dir, "passport.json")
	if err := os.WriteFile(saved, []byte(passport), 0o600); err != nil {
		return 0, err
	}
	got, err := b.witnessOutput(ctx, "root", file, "--passport", saved)
	if err == nil && got != want {
		err = fmt.Errorf("the passport that was found gives %s, not %s", got, want)
	}
	return took, err
}

// witnessOutput is for runs that may end before their memory could be read.
func (b bench) witnessOutput(ctx context.Context, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, filepath.Join(b.bin, "witness"), args...).Output()
	if err != nil {
		return "", fmt.Errorf("witness %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(output)), nil
}
