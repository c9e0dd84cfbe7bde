package claims

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// The limits of a file. At any of them, the rest is not read.
const (
	// maxLineBytes leaves room for a list whose text was escaped, as by jq -a.
	maxLineBytes = 4 * record.MaxListBytes
	maxLines     = 10_000_000
	maxFileBytes = 16 << 30
	maxRefusals  = 1000
	// maxUTF16Bytes bounds the one kind of file that is read whole.
	maxUTF16Bytes = 1 << 30
)

// Lists are the good lists of a file, for a witness.Query. They are safe for
// concurrent use.
type Lists evidence.Lists

// Read reads a file of lists, as written or as a shell or an editor saved it again.
// A list that cannot be used costs no other: see [Lists.Refused], whose errors call
// the file by name. An error means that the file could not be read.
func Read(r io.Reader, name string) (*Lists, error) {
	decoded, err := text.NewReader(r, 64<<10, maxUTF16Bytes)
	if err != nil {
		return nil, err
	}
	lists := evidence.NewLists()
	refuse := func(number int, batch anchor.ID, err error) {
		lists.Refuse(evidence.Refusal{Batch: batch, Err: fmt.Errorf("%s: line %d: %s", name, number, text.Clip(err.Error(), 400))})
	}
	lines := bufio.NewScanner(decoded)
	lines.Buffer(nil, maxLineBytes)
	number, size := 1, int64(0)
	for ; lines.Scan(); number++ {
		size += int64(len(lines.Bytes()))
		if number > maxLines || size > maxFileBytes || len(lists.Refusals()) >= maxRefusals {
			refuse(number, anchor.ID{}, errFileLimit)
			break
		}
		// Files that were joined may each have had a byte-order mark.
		data := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(data) == 0 {
			continue
		}
		l, err := parseLine(data)
		if err == nil {
			err = lists.Add(l.batch, l.claims, l.ids)
		}
		if err != nil {
			refuse(number, l.batch, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		refuse(number, anchor.ID{}, errLineLimit)
	} else if lines.Err() != nil {
		return nil, lines.Err()
	}
	lists.Seal()
	return (*Lists)(lists), nil
}

var (
	errFileLimit = fmt.Errorf("the rest was not read, since a file has at most %d lines, %d bytes and %d bad lists", maxLines, int64(maxFileBytes), maxRefusals)
	errLineLimit = fmt.Errorf("it is longer than the limit of %d bytes, and the rest was not read", maxLineBytes)
)

// Refused says why each list that is cut, altered or of a newer version was not
// used. Each error names the file and the line.
func (l *Lists) Refused() (errs []error) {
	for _, refusal := range (*evidence.Lists)(l).Refusals() {
		errs = append(errs, refusal.Err)
	}
	return errs
}
