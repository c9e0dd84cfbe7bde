package cli

import (
	"cmp"
	"fmt"
	"io"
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
	w   io.Writer
	err error
}

// Line prints one line.
func (p *Printer) Line(format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.w, text.Escape(strings.TrimRight(fmt.Sprintf(format, args...), " ")))
	}
}

// Err returns the first failure to print.
func (p *Printer) Err() error { return p.err }

// JSON prints v, indented, on standard output.
func JSON[T any](v T) error { return SaveJSON("", v) }

// JSONLine prints v as one line on standard output.
func JSONLine[T any](v T) error {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		Stdout.Line("%s", data)
	}
	return Failed(cmp.Or(err, Stdout.Err()))
}
