package witness_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// hashes returns a manifest of 32-byte leaves, each of which repeats one of the digits.
func hashes(digits string) *manifest.Manifest {
	var lines strings.Builder
	for _, digit := range digits {
		fmt.Fprintln(&lines, strings.Repeat(string(digit), 64))
	}
	return read(lines.String())
}

func paddedClaim(shape, pairs string) anchor.Claim {
	p := must(anchor.ParsePassport(fmt.Appendf(nil,
		`{"schema_version": 2, "leaf_rule": "raw", "encoding": "hex", "leaf_hash": "none", "odd_node_rule": %q, "pair_order": %q}`, shape, pairs)))
	return anchor.Claim{Source: "app", Root: must(hashes("123").Root(p)), Passport: p}
}

func TestAListThatEndsInPaddingFails(t *testing.T) {
	for _, shape := range []string{"zero", "pad"} {
		c := paddedClaim(shape, "positional")
		says(t, offline(t, c, witness.Query{Manifest: hashes("123")}), witness.Manifest, witness.Unchecked, "length is not bound")
		says(t, offline(t, c, witness.Query{Manifest: hashes("1230")}), witness.Manifest, witness.Fail, "1 step of zeros, which could be the tree's padding")
		c.Passport.LeafCount = 3
		says(t, offline(t, c, witness.Query{Manifest: hashes("123")}), witness.Manifest, witness.Pass, "the signed 3")
		says(t, offline(t, c, witness.Query{Manifest: hashes("1230")}), witness.Manifest, witness.Fail, "leaf_count is 3")
	}
}

func TestPaddingCannotBeProvedAsAStep(t *testing.T) {
	for _, shape := range []string{"zero", "pad"} {
		c := paddedClaim(shape, "positional")
		padding := must(hashes("1230").Prove(c.Passport, 4))
		says(t, offline(t, c, witness.Query{Proof: padding}), witness.Root, witness.Unknown, "could be the tree's padding")
		c.Passport.LeafCount = 3
		says(t, offline(t, c, witness.Query{Proof: padding}), witness.Root, witness.Fail, "no leaf at index 3")

		// With sorted pairs the same path holds at any index, so a signed count does not help.
		c = paddedClaim(shape, "sorted")
		c.Passport.LeafCount = 3
		padding = must(hashes("1230").Prove(c.Passport, 4))
		padding.Index, padding.LeafCount = 0, 3
		r := offline(t, c, witness.Query{Proof: padding})
		says(t, r, witness.Root, witness.Unknown, "could be the tree's padding")
		says(t, r, witness.Construction, witness.Unknown, "could be the tree's padding")
		says(t, offline(t, c, witness.Query{Proof: must(hashes("123").Prove(c.Passport, 3))}), witness.Root, witness.Pass, "")

		// A tree of four has no padding, so its zero leaf is a step.
		c.Passport.LeafCount = 4
		says(t, offline(t, c, witness.Query{Proof: must(hashes("1230").Prove(c.Passport, 4))}), witness.Root, witness.Pass, "")
	}
}
