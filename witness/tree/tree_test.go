package tree_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
	"pgregory.net/rapid"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

var plain = tree.Rules{
	OddNode: tree.Promote, Hash: tree.SHA256, LeafHash: tree.HashOnce,
	LeafOrder: tree.LeavesGiven, PairOrder: tree.PairsPositional, ByteOrder: tree.Natural,
}

func root(t rapid.TB, rules tree.Rules, leaves ...[]byte) digest.Digest {
	t.Helper()
	return build(t, rules, leaves...).Root()
}

func build(t rapid.TB, rules tree.Rules, leaves ...[]byte) *tree.Tree {
	t.Helper()
	tr, err := tree.New(rules)
	if err != nil {
		t.Fatal(err)
	}
	for _, leaf := range leaves {
		if _, err := tr.Add(leaf); err != nil {
			t.Fatal(err)
		}
	}
	return tr
}

func TestPromoteIsRFC6962(t *testing.T) {
	rules := plain
	rules.LeafPrefix, rules.NodePrefix = "00", "01"
	rapid.Check(t, func(t *rapid.T) {
		leaves := rapid.SliceOfN(rapid.SliceOf(rapid.Byte()), 0, 70).Draw(t, "leaves")
		reference := testonly.New(rfc6962.DefaultHasher)
		reference.AppendData(leaves...)
		if got := root(t, rules, leaves...); !bytes.Equal(got[:], reference.Hash()) {
			t.Fatalf("got %s, want %x", got, reference.Hash())
		}
	})
}

// Small tests hide the difference between these two shapes.
func TestHeapIsNotPromote(t *testing.T) {
	promote := plain
	promote.LeafOrder, promote.PairOrder = tree.LeavesSorted, tree.PairsSorted
	heap := promote
	heap.OddNode = tree.Heap
	var leaves [][]byte
	for i, same := range []bool{true, true, true, true, false, true, false, true, false} {
		leaves = append(leaves, []byte{byte(i)})
		if got := root(t, heap, leaves...) == root(t, promote, leaves...); got != same {
			t.Errorf("with %d leaves, same root = %v", len(leaves), got)
		}
	}
}

func TestDuplicateCannotTellARepeatedTail(t *testing.T) {
	rules := plain
	rules.OddNode = tree.Duplicate
	a, b, c := []byte("a"), []byte("b"), []byte("c")
	if root(t, rules, a, b, c) != root(t, rules, a, b, c, c) {
		t.Error("under duplicate, the roots differ")
	}
	if root(t, plain, a, b, c) == root(t, plain, a, b, c, c) {
		t.Error("under promote, the roots are equal")
	}
}

func TestRefusals(t *testing.T) {
	rules := plain
	rules.Hash = "x-blake3"
	if _, err := tree.New(rules); err == nil || !strings.Contains(err.Error(), "x-blake3") {
		t.Errorf("an unknown hash: %v", err)
	}
	rules = plain
	rules.LeafHash = tree.HashNone
	tr, err := tree.New(rules)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := tr.Add([]byte("short")); err == nil || !strings.Contains(err.Error(), "32 bytes") {
		t.Errorf("an unhashed short leaf: %v", err)
	}
}
