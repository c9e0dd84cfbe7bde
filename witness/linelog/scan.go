package linelog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/transparency-dev/merkle/proof"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// A Summary is what one pass over a log shows.
type Summary struct {
	Lines uint64
	Root  digest.Digest
	// Roots has the root at each size that was asked for, unless the log is shorter.
	Roots map[uint64]digest.Digest
	// Unfinished counts the bytes after the last LF, which no root covers.
	Unfinished int64
}

// Scan reads a whole log, and notes its root at each of the sizes. A file may grow
// meanwhile, but it is an error if it is seen to change otherwise.
func Scan(r io.Reader, sizes ...uint64) (Summary, error) {
	checkUnchanged := watchFile(r)
	t := newTree(0)
	lines := newLineReader(r)
	roots := map[uint64]digest.Digest{}
	for _, size := range append(slices.Sorted(slices.Values(sizes)), allLines) {
		err := t.grow(lines, size)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Summary{}, err
		}
		roots[size] = t.Root()
	}
	return Summary{Lines: t.size, Root: t.Root(), Roots: roots, Unfinished: lines.unfinished}, checkUnchanged()
}

// maxProvedLine lets a line fit a proof's file, in base64 too.
const maxProvedLine = 8 << 20

// An Inclusion shows that a line is under a root.
type Inclusion struct {
	Line []byte
	Root digest.Digest
	tree.Proof
}

// Prove returns the proof for a line, counted from 1, in the tree of the log's first
// leafCount lines, or of all if that is 0. That line may be at most 8 MiB long.
func Prove(r io.Reader, number, leafCount uint64) (Inclusion, error) {
	if number == 0 {
		return Inclusion{}, errors.New("there is no line 0; lines are counted from 1")
	}
	if leafCount != 0 && number > leafCount {
		return Inclusion{}, fmt.Errorf("line %d is not among the first %d", number, leafCount)
	}
	checkUnchanged := watchFile(r)
	t := newTree(number - 1)
	lines := newLineReader(r)
	line, err := t.growThrough(lines, number)
	if errors.Is(err, io.EOF) {
		return Inclusion{}, fmt.Errorf("there is no line %d; the log has %d that end in a line feed", number, t.size)
	}
	if err != nil {
		return Inclusion{}, err
	}
	size := leafCount
	if size == 0 {
		size = allLines
	}
	err = t.grow(lines, size)
	if err != nil && !errors.Is(err, io.EOF) {
		return Inclusion{}, err
	}
	if t.size < leafCount {
		return Inclusion{}, fmt.Errorf("the log has %d lines, not %d", t.size, leafCount)
	}
	nodes, err := proof.Inclusion(number-1, t.size)
	if err != nil {
		return Inclusion{}, err
	}
	path, err := t.path(nodes)
	if err != nil {
		return Inclusion{}, err
	}
	found := tree.Proof{Index: number - 1, LeafCount: t.size, Path: path}
	return Inclusion{Line: line, Root: t.Root(), Proof: found}, checkUnchanged()
}

// growThrough adds the lines up to the numbered one, and returns that.
func (t *Tree) growThrough(lines *lineReader, number uint64) (line []byte, err error) {
	if err := t.grow(lines, number-1); err != nil {
		return nil, err
	}
	lines.show = func(piece []byte) {
		if len(line) <= maxProvedLine {
			line = append(line, piece...)
		}
	}
	err = t.grow(lines, number)
	lines.show = nil
	if err == nil && len(line) > maxProvedLine {
		return nil, fmt.Errorf("line %d is too long for a proof to hold; the limit is %d bytes", number, maxProvedLine)
	}
	return line, err
}

// watchFile returns a check that r, if it is a regular file, has at most grown since.
func watchFile(r io.Reader) (check func() error) {
	nothing := func() error { return nil }
	file, isFile := r.(fs.File)
	if !isFile {
		return nothing
	}
	before, err := file.Stat()
	if err != nil || !before.Mode().IsRegular() {
		return nothing
	}
	return func() error {
		after, err := file.Stat()
		if err != nil {
			return err
		}
		overwritten := after.Size() == before.Size() && !after.ModTime().Equal(before.ModTime())
		if overwritten || after.Size() < before.Size() {
			return errors.New("it changed while it was read, and not by growing")
		}
		return nil
	}
}
