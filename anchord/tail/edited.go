package tail

import (
	"bytes"
	"errors"
	"io"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// An editor may leave the old file under another name, just as a rotation does. What
// tells them apart is that an edited copy still has much of the old log in it.
const (
	// endingLines is how many lines make a head's ending. One alone could recur in a new log.
	endingLines = 3
	// maxShift is how far an edit may have moved that ending.
	maxShift = 1 << 20
)

// resembles reports whether the file is an edited copy of the last head's, and no new log.
func resembles(s *state, g *segment) (bool, error) {
	if g == nil {
		return false, nil
	}
	// A short log's marks may be just its header.
	if s.File.Offset > markBytes {
		found, err := g.marksAt(s.File.Offset)
		if err != nil || found.First == s.File.Marks.First || found.Last == s.File.Marks.Last {
			return err == nil, err
		}
	}
	if s.LeafCount <= endingLines {
		return false, nil
	}
	lines, err := g.linesBetween(s.File.Offset-maxShift, s.File.Offset+maxShift)
	for end := endingLines; end <= len(lines); end++ {
		if endingOf(lines[:end]) == s.File.Ending {
			return true, err
		}
	}
	return false, err
}

// endingOf returns the hash of the last lines.
func endingOf(lines [][]byte) digest.Digest {
	return digest.Sum(bytes.Join(lines[max(len(lines)-endingLines, 0):], nil))
}

// linesBetween may begin and end with part of a line.
func (g *segment) linesBetween(from, to int64) (lines [][]byte, err error) {
	from = max(from, 0)
	data := make([]byte, to-from)
	n, err := g.ReadAt(data, from)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	for line := range bytes.Lines(data[:n]) {
		lines = append(lines, line)
	}
	return lines, err
}
