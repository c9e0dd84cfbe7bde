package tree_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"math/bits"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

var shapes = []tree.OddNodeRule{tree.Promote, tree.Heap, tree.Duplicate, tree.Zero, tree.Pad}

// paddedRoot follows the specification to the letter, and writes out all the padding.
func paddedRoot(rules tree.Rules, leaves [][]byte) digest.Digest {
	var level []digest.Digest
	for _, leaf := range leaves {
		level = append(level, sha256.Sum256(leaf))
	}
	for rules.OddNode == tree.Pad && bits.OnesCount(uint(len(level))) > 1 {
		level = append(level, digest.Digest{})
	}
	for len(level) > 1 {
		if len(level)%2 == 1 {
			level = append(level, digest.Digest{})
		}
		var parents []digest.Digest
		for pair := range slices.Chunk(level, 2) {
			children := slices.Concat(pair[0][:], pair[1][:])
			if rules.NodeEncoding == tree.NodesHex {
				children = []byte(hex.EncodeToString(children))
			}
			parents = append(parents, sha256.Sum256(append([]byte{1}, children...)))
		}
		level = parents
	}
	return level[0]
}

func TestPaddedTreesFollowTheSpecification(t *testing.T) {
	rules := plain
	rules.NodePrefix = "01"
	for _, rules.OddNode = range []tree.OddNodeRule{tree.Zero, tree.Pad} {
		for _, rules.NodeEncoding = range []tree.NodeEncoding{tree.NodesBytes, tree.NodesHex} {
			for n := 1; n <= 35; n++ {
				if got, want := root(t, rules, numbered(n)...), paddedRoot(rules, numbered(n)); got != want {
					t.Errorf("%d leaves under %+v: got %s, want %s", n, rules, got, want)
				}
			}
		}
	}
}

func TestSharedWorkGivesEachShapesRoot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules, leaves := anyRules(t), numbered(rapid.IntRange(0, 40).Draw(t, "count"))
		nodes, _ := tree.LeafNodes(rules, leaves)
		roots, err := tree.Roots(rules, nodes, shapes...)
		if err != nil {
			t.Fatal(err)
		}
		for i, shape := range shapes {
			rules.OddNode = shape
			if roots[i] != root(t, rules, leaves...) {
				t.Fatalf("the roots differ under %s", shape)
			}
		}
	})
}

func TestPartsJoinWhereverTheyAreCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules := anyRules(t)
		whole, _ := tree.NewAccumulator(rules)
		var leaves [][]byte
		for _, size := range rapid.SliceOfN(rapid.IntRange(0, 20), 1, 6).Draw(t, "sizes") {
			start := len(leaves)
			leaves = numbered(start + size)
			part, _ := tree.NewPart(rules, uint64(start))
			for _, leaf := range leaves[start:] {
				_, _ = part.Add(leaf)
			}
			if err := whole.Join(part); err != nil || whole.Root() != root(t, rules, leaves...) {
				t.Fatalf("the roots differ at %d leaves: %v", len(leaves), err)
			}
			if size > 0 && whole.Join(part) == nil {
				t.Fatal("a part was joined twice")
			}
		}
	})
}

func TestATailOfZerosIsFoundExactlyWhenItCanBeDropped(t *testing.T) {
	rules := plain
	rules.LeafHash = tree.HashNone
	for _, rules.OddNode = range []tree.OddNodeRule{tree.Zero, tree.Pad, tree.Promote} {
		for count := 1; count <= 17; count++ {
			leaves := slices.Repeat([][]byte{make([]byte, 32)}, count)
			for real := range count {
				leaves[real] = bytes.Repeat([]byte{byte(real + 1)}, 32)
				whole := build(t, rules, leaves...)
				fewest := 1
				for root(t, rules, leaves[:fewest]...) != whole.Root() {
					fewest++
				}
				if got := int(whole.RepeatedTail()); got != count-fewest {
					t.Errorf("%s, %d leaves of which %d are not zero: got %d, want %d", rules.OddNode, count, real+1, got, count-fewest)
				}
			}
		}
	}
}

func TestOnlyHexTextCanPassAsAHexNode(t *testing.T) {
	rules := plain
	rules.NodeEncoding = tree.NodesHex
	levels := build(t, rules, numbered(2)...).Levels()
	children := []byte(levels[0][0].String() + levels[0][1].String())
	if root(t, rules, children) != levels[1][0] || !rules.MayBeInner(children) {
		t.Error("the text of two children must pass as their parent")
	}
	if rules.MayBeInner(children[:64]) || rules.MayBeInner(bytes.ToUpper(children)) {
		t.Error("other text cannot")
	}
}
