package manifest

import (
	"bufio"
	"bytes"
	"io"

	"github.com/nostranchor/nostr-anchor/witness/folder"
)

// readSums takes the hash from each line of a SHA256SUMS file. A line may also be
// a hash alone.
//
//	2d711642…4881  release.tar.gz
//	SHA256 (release.tar.gz) = 2d711642…4881
func readSums(s *scanner, r io.Reader) error {
	return s.eachLine(r, bufio.ScanLines, func(line []byte, _ int) error {
		if bytes.HasPrefix(line, []byte("#")) {
			return nil
		}
		if sum, ok := folder.SumOfLine(string(line)); ok {
			return s.emit(step{data: []byte(sum.String())})
		}
		return s.emit(step{data: line})
	})
}
