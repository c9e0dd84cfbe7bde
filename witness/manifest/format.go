package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/tree"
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

	// [Options.Read] chooses these where the passport calls for them.

	CSV              Format = "csv"          // a table, whose header names each step's members
	Sums             Format = "sums"         // what sha256sum writes; the hashes are the leaves
	BitcoinBlock     Format = "getblock"     // a block as a Bitcoin node describes it
	OpenZeppelinDump Format = "openzeppelin" // a tree that @openzeppelin/merkle-tree dumped
)

var formats = []Format{JSON, JSONLines, Lines, Log, CSV, Sums, BitcoinBlock, OpenZeppelinDump}

// A reader emits each step of a file in its format, and notes what else the file holds.
type reader func(s *scanner, r io.Reader) error

// readers has each format that is text. A new one also needs a case in choose.
var readers = map[Format]reader{
	JSON:             readJSON,
	JSONLines:        readJSONLines,
	Lines:            readLines,
	CSV:              readCSV,
	Sums:             readSums,
	BitcoinBlock:     readBlock,
	OpenZeppelinDump: readDump,
}

// isGeneral reports whether the format takes a file's steps as they stand.
func (f Format) isGeneral() bool { return f == JSON || f == JSONLines || f == Lines || f == Log }

func (f Format) isDocument() bool { return f == JSON || f == BitcoinBlock || f == OpenZeppelinDump }

// A layout is what was learnt of a file besides its steps.
type layout struct {
	// name is "" for a stream that has none.
	name   string
	format Format
	// flags are the options that a suggested command must repeat.
	flags string
	// forced is set if the user named a general format, and so asked for the file as it stands.
	forced bool
	// sent is set for a manifest within a request.
	sent bool
	// header holds the members beside the list that mean something here.
	header strictjson.Object
	// stated are the roots that the file gives as its own.
	stated []statedRoot
	// lacksLineEnd is set if the last step is a line that does not end.
	lacksLineEnd bool
	// titleRows counts the rows above a table's header, which are no steps.
	titleRows int
	// endsInSummary is set if a table's last row looks like a total or a root.
	endsInSummary bool
}

func nameOf(r io.Reader) string {
	if f, ok := r.(interface{ Name() string }); ok {
		return f.Name()
	}
	return ""
}

func (l layout) extension() string { return strings.ToLower(filepath.Ext(l.name)) }

// lookAhead bounds the first line of JSON Lines that is detected as such.
const lookAhead = 1 << 20

// A visitor takes each step. The step's data lasts only for the call.
type visitor func(step) error

// scan visits each step.
func (s *scanner) scan(r *bufio.Reader, visit visitor) (err error) {
	s.visit = visit
	s.file.format = s.Format
	if s.Format == Detect {
		s.file.format, err = s.choose(r)
		if err != nil {
			return err
		}
		if !s.file.format.isGeneral() {
			s.file.flags += " --manifest-format " + string(s.file.format)
		}
	}
	read, known := readers[s.file.format]
	if !known {
		return fmt.Errorf("unknown manifest format %q", s.file.format)
	}
	err = read(s, r)
	mayBeText := s.Format == Detect && s.Steps == "" && !strings.Contains(s.file.extension(), "json")
	if mayBeText && errors.Is(err, strictjson.ErrBroken) {
		return fmt.Errorf("%w%s%s", err, sayLines, sayLog)
	}
	return err
}

// choose returns the format that the passport, the extension and the text call for.
func (s *scanner) choose(r *bufio.Reader) (Format, error) {
	start, err := r.Peek(r.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	format, err := JSON, error(nil)
	if s.Steps == "" {
		format, err = detect(start, s.file.extension())
	}
	p := s.passport
	switch {
	case s.plain:
		return format, err
	case format == JSON:
		return documentFor(p), nil
	case (format == Lines || errors.Is(err, errQuotedLine)) && s.isTable(start):
		return CSV, nil
	case format == Lines && p.Construction == anchor.SingleDigest:
		return Sums, nil
	default:
		return format, err
	}
}

// documentFor returns the format of a file that is one JSON value.
func documentFor(p anchor.Passport) Format {
	switch {
	case p.Construction == anchor.Bitcoin:
		return BitcoinBlock
	case p.OddNode == tree.Heap && p.LeafRule == anchor.Raw: // no other tool builds a heap
		return OpenZeppelinDump
	default:
		return JSON
	}
}

const (
	sayLines = `; if each line is a leaf as it stands, give the format "lines"`
	sayLog   = "; to take a log byte for byte, use the construction log/lines-v1"
)

var errQuotedLine = errors.New(`line 1: its quotes may be JSON's or part of the leaf; give the format "jsonl" or "lines"`)

// bracketedPrefix is how many logs start a line, as in "[2026-12-25 10:00:00] started".
var bracketedPrefix = regexp.MustCompile(`^\[[^"{\[\]]+\]`)

// detect tells the format from the start of the text.
func detect(start []byte, ext string) (Format, error) {
	if bytes.IndexByte(start, 0) >= 0 {
		return "", errors.New("it holds a zero byte; save it as UTF-8, or as UTF-16 with a byte-order mark" + sayLog)
	}
	line, rest := cutLine(bytes.TrimLeft(start, " \t\r\n"))
	if len(line) == 0 {
		return "", errors.New("it is empty; write a manifest without steps as []")
	}
	namedLines := ext == ".jsonl" || ext == ".ndjson"
	switch line[0] {
	case '[':
		if ext != ".json" && bracketedPrefix.Match(line) && !jsontext.Value(line).IsValid() {
			return "", errors.New(`line 1: it starts with "[" and is not JSON` + sayLines + sayLog)
		}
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
		return "", errQuotedLine
	default:
		return Lines, nil
	}
}

// cutLine cuts at the first LF or CR.
func cutLine(data []byte) (line, rest []byte) {
	end := bytes.IndexAny(data, "\r\n")
	if end < 0 {
		return data, nil
	}
	return data[:end], data[end+1:]
}
