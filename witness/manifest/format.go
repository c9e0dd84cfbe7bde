package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// A Format is how a file lays out its steps.
type Format string

// The formats.
const (
	// Detect tells the format from the text, and refuses what could be read in
	// two ways. A file named *.json, *.jsonl or *.ndjson is taken to hold JSON.
	Detect    Format = ""
	JSON      Format = "json"  // one array, or an object that holds one
	JSONLines Format = "jsonl" // one JSON value to a line
	Lines     Format = "lines" // one leaf's text to a line
	// Log is never detected. Each line that ends in LF is a step, whatever its bytes.
	Log Format = "log"
)

// lookAhead bounds the first line of JSON Lines that is detected as such.
const lookAhead = 1 << 20

func extension(r io.Reader) string {
	if f, ok := r.(interface{ Name() string }); ok {
		return strings.ToLower(filepath.Ext(f.Name()))
	}
	return ""
}

// A visitor takes each step. The step's data lasts only for the call.
type visitor func(step) error

// scan visits each step, and returns the members beside the list.
func scan(r *bufio.Reader, format Format, ext string, visit visitor) (header strictjson.Object, err error) {
	detected := format == Detect
	if detected {
		if format, err = detect(r, ext); err != nil {
			return nil, err
		}
	}
	switch format {
	case JSON:
		header, err = scanJSON(r, visit)
	case JSONLines:
		err = scanLines(r, func(line []byte, number int) error { return visitJSONLine(line, number, visit) })
	case Lines:
		err = scanLines(r, func(line []byte, number int) error {
			if detected && startsJSON(line) {
				return fmt.Errorf("line %d: it looks like JSON, and the first line does not%s", number, sayLines)
			}
			return visit(step{data: line})
		})
	default:
		err = fmt.Errorf("unknown manifest format %q", format)
	}
	if detected && errors.Is(err, strictjson.ErrBroken) && !strings.Contains(ext, "json") {
		err = fmt.Errorf("%w%s", err, sayLines)
	}
	return header, err
}

const sayLines = `; if each line is a leaf as it stands, give the format "lines"`

// startsJSON finds a JSON manifest behind a stray first line.
func startsJSON(line []byte) bool {
	line = bytes.TrimLeft(line, " \t")
	return len(line) == 1 && (line[0] == '{' || line[0] == '[') || len(line) > 1 && (line[0] == '{' || line[0] == '[') && (line[1] == '"' || line[1] == '{')
}

func detect(r *bufio.Reader, ext string) (Format, error) {
	start, err := r.Peek(r.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	if bytes.IndexByte(start, 0) >= 0 {
		return "", errors.New("it holds a zero byte; save it as UTF-8, or as UTF-16 with a byte-order mark")
	}
	line, rest, _ := bytes.Cut(bytes.TrimLeft(start, " \t\r\n"), []byte("\n"))
	if len(line) == 0 {
		return "", errors.New("it is empty; write a manifest without steps as []")
	}
	namedLines := ext == ".jsonl" || ext == ".ndjson"
	switch line[0] {
	case '[':
		if namedLines {
			return "", errors.New(`line 1: this array may be the list or its first step; give the format "json" or "jsonl"`)
		}
		return JSON, nil
	case '{':
		// One object alone is more likely a manifest with a misspelt list.
		o, err := strictjson.ReadObject(line)
		if err == nil && !slices.ContainsFunc(listMembers, o.Has) && (namedLines || len(bytes.TrimSpace(rest)) > 0) {
			return JSONLines, nil
		}
		return JSON, nil
	}
	switch {
	case namedLines:
		return JSONLines, nil
	case ext == ".json":
		return JSON, nil
	case line[0] == '"' && jsontext.Value(line).IsValid():
		return "", errors.New(`line 1: its quotes may be JSON's or part of the leaf; give the format "jsonl" or "lines"`)
	default:
		return Lines, nil
	}
}

// scanLines visits each line that is not blank, without its line end.
func scanLines(r io.Reader, visit func(line []byte, number int) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), MaxStepBytes)
	number := 1
	for ; lines.Scan(); number++ {
		line := lines.Bytes()
		switch {
		case len(bytes.TrimLeft(line, " \t\r")) == 0:
			continue
		case !utf8.Valid(line):
			return fmt.Errorf("line %d: it is not valid UTF-8", number)
		case bytes.IndexByte(line, '\r') >= 0:
			return fmt.Errorf("line %d: it holds a carriage return that may end a line or be part of it; end lines with LF or CRLF", number)
		case bytes.HasPrefix(line, []byte("\ufeff")):
			return fmt.Errorf("line %d: it starts with a byte-order mark, as where two files were joined", number)
		}
		if err := visit(line, number); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: it is longer than the limit of %d bytes", number, MaxStepBytes)
	}
	return lines.Err()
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
