package strictjson

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// A Stream reads one JSON value piece by piece, as strictly as [Check], so that
// a long list need not be held whole.
type Stream struct {
	dec *jsontext.Decoder
	src *source
}

// NewStream returns a stream in which no piece may be longer than limit bytes.
func NewStream(r io.Reader, limit int64) *Stream {
	src := &source{r: r, limit: limit, line: 1}
	return &Stream{dec: jsontext.NewDecoder(src), src: src}
}

// Peek returns the kind of the next token, or zero if the next read will fail.
func (s *Stream) Peek() jsontext.Kind { return s.dec.PeekKind() }

// Bracket reads the start or end of an array or object.
func (s *Stream) Bracket() error {
	_, err := s.dec.ReadToken()
	return s.advance(err)
}

// Value reads the next value or member name. It lasts until the next call.
func (s *Stream) Value() (jsontext.Value, error) {
	v, err := s.dec.ReadValue()
	if err == nil && v.Kind() != '"' && bytes.Count(v, []byte("["))+bytes.Count(v, []byte("{")) > MaxDepth && Check(v) != nil {
		return nil, fmt.Errorf("%s: %w", s.src.position(s.dec.InputOffset()-int64(len(v))), ErrTooDeep)
	}
	return v, s.advance(err)
}

// End requires that only space is left.
func (s *Stream) End() error {
	rest, err := io.ReadAll(io.MultiReader(bytes.NewReader(s.dec.UnreadBuffer()), io.LimitReader(s.src, s.src.limit)))
	return cmp.Or(atEnd(rest, s.dec.InputOffset(), s.src.position), err)
}

func (s *Stream) advance(err error) error {
	if err != nil {
		return cmp.Or(s.src.err, explain(err, s.src.position))
	}
	s.src.consume(s.dec.InputOffset())
	return nil
}

// A source remembers the line ends that the decoder has read but not passed.
type source struct {
	r              io.Reader
	limit          int64
	read, consumed int64
	err            error

	line      int   // the line at consumed
	lineStart int64 // where it starts
	ends      []int64
}

func (s *source) Read(p []byte) (int, error) {
	if s.read-s.consumed > s.limit {
		s.err = fmt.Errorf("%s: a value is longer than the limit of %d bytes", s.position(s.consumed), s.limit)
		return 0, s.err
	}
	n, err := s.r.Read(p)
	for from := 0; ; from++ {
		i := bytes.IndexByte(p[from:n], '\n')
		if i < 0 {
			break
		}
		from += i
		s.ends = append(s.ends, s.read+int64(from))
	}
	if s.read += int64(n); !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

func (s *source) consume(offset int64) {
	for s.consumed = offset; len(s.ends) > 0 && s.ends[0] < offset; s.ends = s.ends[1:] {
		s.line, s.lineStart = s.line+1, s.ends[0]+1
	}
}

func (s source) position(offset int64) string {
	offset = min(offset, s.read)
	s.consume(offset)
	return position(s.line, offset-s.lineStart+1)
}
