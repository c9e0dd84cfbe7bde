// Package expect reads the list of what an auditor expects to have been anchored. It
// is CSV as a spreadsheet saves it, or JSON Lines, and docs/audit.md specifies it:
//
//	Runs of the first quarter
//
//	Scope;Root;Due
//	run/17;7c4817ca…;2026-01-31 18:00
//
// No row is ever passed over: one that cannot be read is an error.
package expect

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// MaxBytes bounds a list.
const MaxBytes = 128 << 20

// A List is the items of one file.
type List struct {
	Items []*Item
	// Unused names the first few columns that were not read.
	Unused []string
	// HeaderBelowTitle is the header's line, if text above it was passed over as a title.
	HeaderBelowTitle int

	order  DateOrder
	lineOf map[name]int
}

// An Item is one thing that should have been anchored. Only Line and Scope are always set.
type Item struct {
	Line   int
	Scope  string
	Source anchor.Source
	Root   *digest.Digest
	// Manifest and File are paths, as the list has them.
	Manifest, File string
	Due            time.Time
}

// A name is what no two items may share.
type name struct{ source, scope string }

// A column is one that is read. Its name in a file may have any letter case.
type column string

const (
	scopeColumn    column = "scope"
	sourceColumn   column = "source"
	rootColumn     column = "root"
	manifestColumn column = "manifest"
	fileColumn     column = "file"
	dueColumn      column = "due"
)

var columns = []column{scopeColumn, sourceColumn, rootColumn, manifestColumn, fileColumn, dueColumn}

func columnNamed(heading string) (c column, isRead bool) {
	c = column(strings.ToLower(strings.TrimSpace(heading)))
	return c, slices.Contains(columns, c)
}

const howToSave = `save it as "CSV UTF-8" in Excel, or in LibreOffice as "Text CSV" with the character set UTF-8`

// Parse reads a list from its text, which has no byte-order mark.
func Parse(data []byte, order DateOrder) (*List, error) {
	if err := checkIsText(data); err != nil {
		return nil, err
	}
	l := &List{order: order, lineOf: map[name]int{}}
	content := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	read := l.readCSV
	if strings.HasPrefix(strings.TrimSpace(content), "{") {
		read = l.readJSONLines
	}
	if err := read(content); err != nil {
		return nil, err
	}
	l.lineOf = nil
	return l, nil
}

func checkIsText(data []byte) error {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return errors.New("it is a workbook, such as an .xlsx, .xls or .ods, and not a list in text; " + howToSave)
	}
	number := 1
	for line := range bytes.Lines(data) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return fmt.Errorf("line %d is not Unicode text, and no encoding is guessed; %s", number, howToSave)
		}
		number++
	}
	return nil
}

const maxUnused = 20

func (l *List) noteUnused(heading string) {
	heading = strings.TrimSpace(heading)
	if heading != "" && len(l.Unused) < maxUnused && !slices.Contains(l.Unused, heading) {
		l.Unused = append(l.Unused, heading)
	}
}

// add takes one row. place says where a cell of it is, for an error.
func (l *List) add(line int, cells map[column]string, place func(column) string) error {
	item := &Item{Line: line}
	for _, c := range columns {
		if err := item.set(c, cells[c], l.order); err != nil {
			return fmt.Errorf("line %d, %s: %w", line, place(c), err)
		}
	}
	if item.Manifest != "" && item.File != "" {
		return fmt.Errorf("line %d: it names a manifest and a file; give one of them", line)
	}
	// One anchor could otherwise be counted for two runs.
	key := name{strings.ToLower(string(item.Source)), item.Scope}
	if first, repeated := l.lineOf[key]; repeated {
		return fmt.Errorf("line %d: the scope %s is on line %d too, and a scope names one thing", line, text.Quote(item.Scope), first)
	}
	l.lineOf[key] = line
	l.Items = append(l.Items, item)
	return nil
}

func (item *Item) set(c column, cell string, order DateOrder) (err error) {
	if cell == "" && c != scopeColumn {
		return nil
	}
	switch c {
	case scopeColumn:
		item.Scope = strings.Clone(cell)
		return checkScope(cell)
	case sourceColumn:
		item.Source = anchor.Source(strings.Clone(cell))
		return item.Source.Validate()
	case rootColumn:
		root, err := digest.Parse(cell)
		item.Root = &root
		return err
	case manifestColumn:
		item.Manifest = cell
	case fileColumn:
		item.File = cell
	case dueColumn:
		item.Due, err = parseDue(cell, order)
	}
	return err
}

func checkScope(scope string) error {
	switch {
	case scope == "":
		return errors.New("the row has no scope; give it one, or remove the row")
	case strings.ContainsFunc(scope, unicode.IsControl):
		return fmt.Errorf("%s holds a line break, a tab or another control character, which no scope can", text.Quote(scope))
	default:
		return nil
	}
}
