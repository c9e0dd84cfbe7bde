package linelog

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"io"
	"math"

	"github.com/transparency-dev/merkle/rfc6962"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

const (
	bufferBytes = 256 << 10
	allLines    = math.MaxUint64
)

// A lineReader hashes a log's lines, a buffer at a time.
type lineReader struct {
	r       *bufio.Reader
	scratch []byte
	// whole counts the bytes of the lines so far, and unfinished those after the last LF.
	whole, unfinished int64
	// show, if set, is given each piece of a line.
	show func([]byte)
}

func newLineReader(r io.Reader) *lineReader {
	return &lineReader{r: bufio.NewReaderSize(r, bufferBytes), scratch: []byte{rfc6962.RFC6962LeafHashPrefix}}
}

// next returns the next line's leaf hash, or io.EOF if no whole line is left.
func (l *lineReader) next() (digest.Digest, error) {
	piece, err := l.r.ReadSlice('\n')
	if err != nil || l.show != nil {
		return l.nextInPieces(piece, err)
	}
	l.whole += int64(len(piece))
	l.scratch = append(l.scratch[:1], piece[:len(piece)-1]...)
	return sha256.Sum256(l.scratch), nil
}

// nextInPieces goes on from what a first ReadSlice returned.
func (l *lineReader) nextInPieces(piece []byte, err error) (digest.Digest, error) {
	hash := sha256.New()
	hash.Write(l.scratch[:1])
	var length int64
	for {
		length += int64(len(piece))
		ended := err == nil
		if ended {
			piece = piece[:len(piece)-1]
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			l.unfinished = length
			return digest.Digest{}, err
		}
		hash.Write(piece)
		if l.show != nil {
			l.show(piece)
		}
		if ended {
			l.whole += length
			return digest.Digest(hash.Sum(nil)), nil
		}
		piece, err = l.r.ReadSlice('\n')
	}
}

// grow adds lines until the tree has the size, or returns io.EOF.
func (t *Tree) grow(lines *lineReader, size uint64) error {
	for t.size < size {
		leaf, err := lines.next()
		if err != nil {
			return err
		}
		t.add(leaf)
	}
	return nil
}

// Append adds each whole line of r. It returns how many bytes those take, with
// their line feeds, and how many bytes follow the last line feed.
func (t *Tree) Append(r io.Reader) (whole, unfinished int64, err error) {
	lines := newLineReader(r)
	err = t.grow(lines, allLines)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return lines.whole, lines.unfinished, err
}
