package linelog_test

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/linelog"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func samePath(ours []digest.Digest, theirs [][]byte) bool {
	return slices.EqualFunc(ours, theirs, func(a digest.Digest, b []byte) bool { return bytes.Equal(a[:], b) })
}

func TestRootsAndProofsAgreeWithTransparencyDev(t *testing.T) {
	const lines = 1100
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	reference := testonly.New(rfc6962.DefaultHasher)
	var log []byte
	ends := []int{0}
	for i := range lines {
		line := make([]byte, random.IntN(6))
		if i == 700 {
			line = make([]byte, 600<<10) // longer than the buffer
		}
		must(source.Read(line))
		line = bytes.ReplaceAll(line, []byte("\n"), []byte("\r"))
		reference.AppendData(line)
		log = append(append(log, line...), '\n')
		ends = append(ends, len(log))
	}
	log = append(log, "half"...)
	passport := must(anchor.BuiltIn(anchor.LogLines))
	held := must(manifest.ReadFor(bytes.NewReader(log), manifest.Detect, passport))

	var sizes []uint64
	for round := range 300 {
		n := 2 + random.Uint64N(min(lines-1, uint64(round*8+1)))
		m := 1 + random.Uint64N(n-1)
		sizes = append(sizes, n)
		first := must(linelog.Resume(0, nil))
		_, _, err := first.Append(bytes.NewReader(log[:ends[m]]))
		tree := must(linelog.Resume(m, must(first, err).Edge()))
		_, _, err = tree.Append(bytes.NewReader(log[ends[m]:ends[n]]))
		if !samePath(must(must(tree, err).Consistency()).Path, must(reference.ConsistencyProof(m, n))) {
			t.Fatalf("the proof from %d to %d differs", m, n)
		}
		proof := must(manifest.ProveLine(bytes.NewReader(log), m, n))
		if !samePath(proof.Path, must(reference.InclusionProof(m-1, n))) || must(proof.Reach(passport)) != digest.Digest(reference.HashAt(n)) {
			t.Fatalf("the proof of line %d of %d differs", m, n)
		}
	}
	summary := must(linelog.Scan(bytes.NewReader(log), append(sizes, lines+1)...))
	for _, n := range sizes {
		if summary.Roots[n] != digest.Digest(reference.HashAt(n)) {
			t.Fatalf("the root at %d differs", n)
		}
	}
	_, beyond := summary.Roots[lines+1]
	if beyond || summary.Lines != lines || summary.Unfinished != 4 || must(held.Root(passport)) != summary.Root {
		t.Errorf("the scan finds %d lines, %d more bytes and the root %s", summary.Lines, summary.Unfinished, summary.Root)
	}
}

func TestALongLineIsNotKept(t *testing.T) {
	log := append(make([]byte, 32<<20), "\nshort\n"...)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	proof := must(linelog.Prove(bytes.NewReader(log), 2, 0))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 2<<20 || string(proof.Line) != "short" {
		t.Errorf("proving %q took %d bytes", proof.Line, used)
	}
	if _, err := linelog.Prove(bytes.NewReader(log), 1, 0); err == nil {
		t.Error("a line beyond the limit was proved")
	}
}
