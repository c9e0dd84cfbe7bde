package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

func readLines(s *scanner, r io.Reader) error {
	return s.eachLine(r, bufio.ScanLines, func(line []byte, number int) error {
		if s.Format == Detect && startsJSON(line) {
			return fmt.Errorf("line %d: it looks like JSON, and the first line does not%s%s", number, sayLines, sayLog)
		}
		return s.emit(step{data: line})
	})
}

// startsJSON finds a JSON manifest behind a stray first line.
func startsJSON(line []byte) bool {
	line = trimIndent(line)
	if len(line) == 0 || line[0] != '{' && line[0] != '[' {
		return false
	}
	return len(line) == 1 || line[1] == '"' || line[1] == '{'
}

func trimIndent(line []byte) []byte {
	for len(line) > 0 && (line[0] == ' ' || line[0] == '\t' || line[0] == '\r') {
		line = line[1:]
	}
	return line
}

func readJSONLines(s *scanner, r io.Reader) error {
	emit := s.emit
	return s.eachLine(r, scanLinesAtAnyEnd, func(line []byte, number int) error { return visitJSONLine(line, number, emit) })
}

// scanLinesAtAnyEnd also ends a line at a lone CR, which no JSON string can hold.
func scanLinesAtAnyEnd(data []byte, atEOF bool) (advance int, line []byte, err error) {
	advance, line, err = bufio.ScanLines(data, atEOF)
	searched := line
	if advance == 0 {
		searched = bytes.TrimSuffix(data, []byte("\r")) // an LF may yet follow
	}
	if end := bytes.IndexByte(searched, '\r'); end >= 0 {
		return end + 1, data[:end], nil
	}
	return advance, line, err
}

func visitJSONLine(line []byte, number int, visit visitor) error {
	if err := strictjson.CheckLine(line, number); err != nil {
		return err
	}
	if leaf, err := strictjson.String(line); err == nil {
		return visit(step{data: []byte(leaf)})
	}
	return visit(step{line, jsonLine})
}

// eachLine visits each line that is not blank, without its line end.
func (s *scanner) eachLine(r io.Reader, split bufio.SplitFunc, visit func(line []byte, number int) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), MaxStepBytes)
	hasEnd := false
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := split(data, atEOF)
		hasEnd = advance > len(line)
		return advance, line, err
	})
	number := 1
	for ; lines.Scan(); number++ {
		line := lines.Bytes()
		if len(trimIndent(line)) == 0 {
			continue
		}
		if err := checkLine(line); err != nil {
			return fmt.Errorf("line %d: %w%s", number, err, sayLog)
		}
		s.file.lacksLineEnd = !hasEnd
		if err := visit(line, number); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: it is longer than the limit of %d bytes", number, MaxStepBytes)
	}
	return lines.Err()
}

// checkLine refuses text that two programs would take for different leaves.
func checkLine(line []byte) error {
	switch {
	case !utf8.Valid(line):
		return errors.New("it is not valid UTF-8")
	case bytes.IndexByte(line, '\r') >= 0:
		return errors.New("it holds a carriage return that may end a line or be part of it; end lines with LF or CRLF")
	case bytes.HasPrefix(line, []byte("\ufeff")):
		return errors.New("it starts with a byte-order mark, as where two files were joined")
	default:
		return nil
	}
}
