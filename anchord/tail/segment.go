package tail

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/linelog"
)

const markBytes = 4096

// marks are the hashes of the first and the last 4 KiB that a head covers. They
// recognise a file without reading all of it.
type marks struct {
	First digest.Digest `json:"first"`
	Last  digest.Digest `json:"last"`
}

// A segment is one open file of a log: the live one, or a rotated one.
type segment struct {
	*os.File
	info fs.FileInfo
}

func openSegment(name string) (*segment, error) {
	// Opening a pipe would block.
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	info, err = f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &segment{f, info}, nil
}

func (g *segment) close() {
	if g != nil {
		_ = g.Close()
	}
}

// isFileOf reports whether the last head was read from this file. A deleted file's
// inode is soon another's.
func (g *segment) isFileOf(s *state) bool {
	return inode(g.info) == s.File.Inode && (s.File.Born == 0 || g.born() == s.File.Born)
}

// marksAt leaves a mark zero if the file is too short for it.
func (g *segment) marksAt(offset int64) (m marks, err error) {
	if offset == 0 {
		return marks{}, nil
	}
	length := min(offset, markBytes)
	m.First, err = g.hashAt(0, length)
	if err != nil {
		return m, err
	}
	m.Last, err = g.hashAt(offset-length, length)
	return m, err
}

func (g *segment) hashAt(offset, length int64) (digest.Digest, error) {
	data := make([]byte, length)
	_, err := g.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		return digest.Digest{}, nil
	}
	return digest.Sum(data), err
}

// section reads up to the size that the file had when it was opened, so that a look
// ends however fast the file grows.
func (g *segment) section(ctx context.Context, offset int64) io.Reader {
	return cancellable{ctx, io.NewSectionReader(g, offset, max(0, g.info.Size()-offset))}
}

// cancellable lets a stop cut a long read short.
type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// afterHead reads the file from its start, through gzip if it is named so. If it
// starts with the lines of the last head, it returns what follows, and otherwise nil.
func (g *segment) afterHead(ctx context.Context, s *state) (io.Reader, error) {
	r := g.section(ctx, 0)
	if strings.HasSuffix(g.Name(), ".gz") {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", g.Name(), err)
		}
		r = unzipped
	}
	// Most files are told apart by their first mark, without reading on.
	start, err := io.ReadAll(io.LimitReader(r, min(s.File.Offset, markBytes)))
	if err != nil || digest.Sum(start) != s.File.Marks.First {
		return nil, err
	}
	covered := io.MultiReader(bytes.NewReader(start), io.LimitReader(r, s.File.Offset-int64(len(start))))
	log, err := linelog.Scan(covered)
	if err != nil || log.Root != s.Root {
		return nil, err
	}
	return r, nil
}

// readNew queues a head for the file's lines after the last one, and notes the place.
func (g *segment) readNew(ctx context.Context, s *state) (unfinished int64, err error) {
	before := s.File
	unfinished, err = extend(s, g.section(ctx, before.Offset))
	if err != nil {
		return 0, err
	}
	s.File.Marks, err = g.marksAt(s.File.Offset)
	if err != nil {
		return 0, err
	}
	// After a cut during the read, what was read may belong to another log.
	still, err := g.marksAt(before.Offset)
	if err != nil {
		return 0, err
	}
	cutShort := s.File.Offset > 0 && s.File.Marks.Last == digest.Digest{}
	if still != before.Marks || cutShort {
		return 0, fmt.Errorf("%s changed while it was read", g.Name())
	}
	lastLines, err := g.linesBetween(s.File.Offset-markBytes, s.File.Offset)
	if err != nil {
		return 0, err
	}
	s.File.Ending = endingOf(lastLines)
	s.File.Born = g.born()
	s.File.Inode = inode(g.info)
	s.File.Size = g.info.Size()
	s.File.Modified = g.info.ModTime().UnixNano()
	return unfinished, nil
}

// extend queues a head for the lines in r, if it has any, with the proof from the
// last head. It returns how many bytes follow the last line feed.
func extend(s *state, r io.Reader) (unfinished int64, err error) {
	tree, err := linelog.Resume(s.LeafCount, s.File.Edge)
	if err != nil {
		return 0, err
	}
	whole, unfinished, err := tree.Append(r)
	if err != nil || whole == 0 {
		return unfinished, err
	}
	var proofs []anchor.Consistency
	if s.LeafCount > 0 {
		proof, err := tree.Consistency()
		if err != nil {
			return 0, err
		}
		proofs = append(proofs, proof)
	}
	s.queue(tree.Size(), tree.Root(), proofs)
	s.File.Offset += whole
	s.File.Edge = tree.Edge()
	return unfinished, nil
}
