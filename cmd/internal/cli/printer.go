package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Results go to Stdout and messages to Stderr.
var (
	Stdout = &Printer{w: os.Stdout}
	Stderr = &Printer{w: os.Stderr}
)

// A Printer escapes whole lines, so that no caller can forget which of its
// arguments a relay or a producer wrote.
type Printer struct {
	w   *os.File
	err error
}

// Line prints one line.
func (p *Printer) Line(format string, args ...any) { p.Toned(Plain, "", format, args...) }

// A Tone is a colour, as an ANSI code. It never says more than the word does.
type Tone string

// The tones.
const (
	Plain    Tone = ""
	Good     Tone = "32"
	Doubtful Tone = "33"
	Bad      Tone = "31"
)

// Toned is [Printer.Line], and on a terminal colours the word where it first stands.
func (p *Printer) Toned(tone Tone, word, format string, args ...any) {
	line := text.Escape(strings.TrimRight(fmt.Sprintf(format, args...), " "))
	if tone != Plain && isTerminal(p.w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" {
		line = strings.Replace(line, word, "\x1b["+string(tone)+"m"+word+"\x1b[0m", 1)
	}
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.w, line)
	}
}

// Err returns the first failure to print.
func (p *Printer) Err() error { return p.err }

// JSON prints v, indented, on standard output.
// It holds only a little of the text at a time, since a report may be very long.
func JSON[T any](v T) error {
	lines := &lineWriter{to: bufio.NewWriterSize(Stdout.w, 64<<10)}
	if err := json.MarshalWrite(lines, v, indentedJSON); err != nil {
		return Failed(err)
	}
	_, err := lines.Write([]byte("\n"))
	return Failed(cmp.Or(err, lines.to.Flush()))
}

var indentedJSON = json.JoinOptions(json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))

// A lineWriter escapes each whole line, as a [Printer] does.
type lineWriter struct {
	to         *bufio.Writer
	unfinished []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		w.unfinished = append(w.unfinished, piece...)
		if line, isWhole := bytes.CutSuffix(w.unfinished, []byte("\n")); isWhole {
			if _, err := fmt.Fprintln(w.to, text.Escape(string(line))); err != nil {
				return 0, err
			}
			w.unfinished = w.unfinished[:0]
		}
	}
	return len(p), nil
}

// JSONLine prints v as one line on standard output.
func JSONLine[T any](v T) error {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		Stdout.Line("%s", data)
	}
	return Failed(cmp.Or(err, Stdout.Err()))
}
