package tree_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"
	"pgregory.net/rapid"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "rule") }

func anyRules(t *rapid.T) tree.Rules {
	return tree.Rules{
		OddNode:      oneOf(t, tree.Promote, tree.Duplicate, tree.Heap, tree.Zero, tree.Pad),
		NodeEncoding: oneOf(t, "", tree.NodesBytes, tree.NodesHex),
		Hash:         oneOf(t, tree.SHA256, tree.SHA256d, tree.Keccak256),
		LeafHash:     oneOf(t, tree.HashOnce, tree.HashTwice),
		LeafPrefix:   oneOf[tree.Prefix](t, "", "00"),
		NodePrefix:   oneOf[tree.Prefix](t, "", "01"),
		LeafOrder:    oneOf(t, tree.LeavesGiven, tree.LeavesSorted),
		PairOrder:    oneOf(t, tree.PairsPositional, tree.PairsSorted),
		ByteOrder:    oneOf(t, tree.Natural, tree.Reversed),
	}
}

func numbered(n int) (leaves [][]byte) {
	for i := range n {
		leaves = append(leaves, fmt.Append(nil, "leaf ", i))
	}
	return leaves
}

func TestAccumulatorAgreesAtEveryLength(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules, leaves := anyRules(t), numbered(rapid.IntRange(0, 40).Draw(t, "count"))
		a, _ := tree.NewAccumulator(rules)
		for n := 0; n <= len(leaves); n++ {
			if n > 0 {
				_, _ = a.Add(leaves[n-1])
			}
			if got, want := a.Root(), root(t, rules, leaves[:n]...); got != want {
				t.Fatalf("at %d leaves: got %s, want %s", n, got, want)
			}
		}
	})
}

func TestAccumulatorAgreesPastOneBlock(t *testing.T) {
	rules, leaves := plain, numbered(9001)
	rules.OddNode = tree.Heap
	a, _ := tree.NewAccumulator(rules)
	for _, leaf := range leaves {
		_, _ = a.Add(leaf)
	}
	if a.Root() != root(t, rules, leaves...) {
		t.Error("the roots differ")
	}
}

func TestOnlyTheTrueProofReachesTheRoot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules, leaves := anyRules(t), numbered(rapid.IntRange(1, 70).Draw(t, "count"))
		tr, i := build(t, rules, leaves...), rapid.IntRange(0, len(leaves)-1).Draw(t, "leaf")
		reaches := func(p tree.Proof, leaf []byte) bool {
			got, err := p.Root(rules, leaf)
			return err == nil && got == tr.Root()
		}
		good := tr.Prove(uint64(i))
		if !reaches(good, leaves[i]) || reaches(good, []byte("other")) {
			t.Fatalf("the proof %+v does not tell its leaf from another", good)
		}
		bad := []tree.Proof{good, good}
		bad[0].Path = append(slices.Clone(good.Path), digest.Digest{})
		bad[1].Index = good.LeafCount
		for j := range good.Path {
			flipped, short := good, good
			flipped.Path, short.Path = slices.Clone(good.Path), good.Path[:j]
			flipped.Path[j][0] ^= 1
			bad = append(bad, flipped, short)
		}
		for moved := good; rules.PairOrder == tree.PairsPositional; bad = append(bad, moved) {
			if moved.Index = (moved.Index + 1) % good.LeafCount; moved.Index == good.Index {
				break
			}
		}
		for _, p := range bad {
			if reaches(p, leaves[i]) {
				t.Fatalf("%+v passes for %+v", p, good)
			}
		}
	})
}

func TestProofsAreRFC6962AuditPaths(t *testing.T) {
	rules := plain
	rules.LeafPrefix, rules.NodePrefix = "00", "01"
	rapid.Check(t, func(t *rapid.T) {
		leaves := numbered(rapid.IntRange(1, 70).Draw(t, "count"))
		tr, i := build(t, rules, leaves...), rapid.IntRange(0, len(leaves)-1).Draw(t, "leaf")
		p, top := tr.Prove(uint64(i)), tr.Root()
		var path [][]byte
		for _, node := range p.Path {
			path = append(path, node[:])
		}
		if err := proof.VerifyInclusion(rfc6962.DefaultHasher, p.Index, p.LeafCount, rfc6962.DefaultHasher.HashLeaf(leaves[i]), path, top[:]); err != nil {
			t.Fatal(err)
		}
	})
}

func TestARepeatedTailIsFoundExactlyWhenItCanBeDropped(t *testing.T) {
	rules := plain
	rules.OddNode = tree.Duplicate
	rapid.Check(t, func(t *rapid.T) {
		leaves := numbered(rapid.IntRange(1, 20).Draw(t, "count"))
		leaves = append(leaves, leaves[rapid.IntRange(0, len(leaves)).Draw(t, "repeat from"):]...)
		tr, droppable := build(t, rules, leaves...), false
		for n := 1; n < len(leaves); n++ {
			droppable = droppable || root(t, rules, leaves[:n]...) == tr.Root()
		}
		tail := int(tr.RepeatedTail())
		if tail > 0 != droppable || root(t, rules, leaves[:len(leaves)-tail]...) != tr.Root() {
			t.Fatalf("a tail of %d, droppable %v", tail, droppable)
		}
	})
}

func TestMayBeInner(t *testing.T) {
	separated, children := plain, bytes.Repeat([]byte{7}, 64)
	separated.LeafPrefix, separated.NodePrefix = "00", "01"
	if !plain.MayBeInner(children) || plain.MayBeInner(children[1:]) || separated.MayBeInner(children) {
		t.Error("only 64 bytes without a prefix can pass as a node")
	}
}
