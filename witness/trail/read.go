package trail

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

const (
	// maxLine is as large a message as NATS lets a record be.
	maxLine = 8 << 20
	// maxUTF16 bounds the one kind of file that is read whole.
	maxUTF16 = 1 << 30
)

// A Line is one line of an exported journal that is not blank.
type Line struct {
	// Number counts from one.
	Number int
	// Bytes are without the space around them, which no record has.
	Bytes []byte
}

// Lines reads an exported journal, as written or as a shell or an editor saved
// it again. It ends after the first error.
func Lines(r io.Reader) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		decoded, err := decode(bufio.NewReader(r))
		if err != nil {
			yield(Line{}, err)
			return
		}
		lines, number := bufio.NewScanner(decoded), 1
		lines.Buffer(nil, maxLine)
		for ; lines.Scan(); number++ {
			data := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
			if len(data) > 0 && !yield(Line{number, bytes.Clone(data)}, nil) {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(Line{}, fmt.Errorf("line %d is longer than the limit of %d bytes", number, maxLine))
		} else if err != nil {
			yield(Line{}, err)
		}
	}
}

func decode(r *bufio.Reader) (io.Reader, error) {
	if mark, _ := r.Peek(2); string(mark) != "\xff\xfe" && string(mark) != "\xfe\xff" {
		return r, nil
	}
	data, err := text.Read(r, maxUTF16)
	return bytes.NewReader(data), err
}
