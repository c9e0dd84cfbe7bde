package expect

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxTitleLines bounds the search for the header.
const maxTitleLines = 100

// noDelimiter is for a list of one column, in which a spreadsheet does not quote the
// delimiters that it does not use. No scope can hold it.
const noDelimiter = '\x1f'

// A header is the first row that has a cell named "scope".
type header struct {
	// offset is where it starts, and linesAbove counts the lines of the title.
	offset, linesAbove int
	delimiter          rune
	cells              []string
}

func newCSVReader(content string, delimiter rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(content))
	r.Comma = delimiter
	r.FieldsPerRecord = -1
	r.TrimLeadingSpace = delimiter != '\t' // it would trim empty cells away
	return r
}

func isScopeHeading(cell string) bool {
	c, _ := columnNamed(cell)
	return c == scopeColumn
}

func countRead(cells []string) (n int) {
	for _, cell := range cells {
		if _, isRead := columnNamed(cell); isRead {
			n++
		}
	}
	return n
}

func findHeader(content string) (header, error) {
	var h header
	for line := range strings.Lines(content) {
		for _, delimiter := range []rune{noDelimiter, ',', ';', '\t'} {
			cells, err := newCSVReader(content[h.offset:], delimiter).Read()
			// The reader passes over empty lines, and would find the next one's cells.
			isHeader := err == nil && line != "\n" && slices.ContainsFunc(cells, isScopeHeading)
			isBetter := countRead(cells) > countRead(h.cells) || countRead(cells) == countRead(h.cells) && len(cells) > len(h.cells)
			if isHeader && isBetter {
				h.delimiter = delimiter
				h.cells = cells
			}
		}
		if h.cells != nil {
			return h, nil
		}
		h.offset += len(line)
		h.linesAbove++
		if h.linesAbove == maxTitleLines {
			break
		}
	}
	const format = `no header was found: one of the first %d lines must name a column "scope", with commas, semicolons or tabs between the columns; or give JSON Lines`
	return h, fmt.Errorf(format, maxTitleLines)
}

// places returns the index of each column that is read.
func (l *List) places(h header) (map[column]int, error) {
	places := map[column]int{}
	for i, heading := range h.cells {
		c, isRead := columnNamed(heading)
		if !isRead {
			l.noteUnused(heading)
			continue
		}
		if first, repeated := places[c]; repeated {
			return nil, fmt.Errorf("line %d: the columns %s and %s are both named %q", h.linesAbove+1, columnLetters(first), columnLetters(i), c)
		}
		places[c] = i
	}
	return places, nil
}

func (l *List) readCSV(content string) error {
	h, err := findHeader(content)
	if err != nil {
		return err
	}
	places, err := l.places(h)
	if err != nil {
		return err
	}
	if strings.Trim(content[:h.offset], " \t\n,;") != "" {
		l.HeaderBelowTitle = h.linesAbove + 1
	}
	r := newCSVReader(content[h.offset:], h.delimiter)
	// A spreadsheet does not count a line break within a cell as a row.
	breaksInCells := 0
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf(`line %d: a quotation mark is out of place; a cell that holds one must be in quotes, with that one written twice`, h.linesAbove+broken.StartLine)
		}
		line, _ := r.FieldPos(0)
		line += h.linesAbove
		if err := l.addRow(h, places, row, line, line-breaksInCells); err != nil {
			return err
		}
		breaksInCells += strings.Count(strings.Join(row, ""), "\n")
	}
}

func isBlank(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }

func (l *List) addRow(h header, places map[column]int, row []string, line, rowNumber int) error {
	if isBlank(row) || slices.Equal(row, h.cells) {
		return nil
	}
	cells := map[column]string{}
	for c, i := range places {
		if i < len(row) {
			cells[c] = strings.TrimSpace(row[i])
		}
	}
	switch {
	case isScopeHeading(cells[scopeColumn]) || slices.ContainsFunc(row, isScopeHeading) && countRead(row) > 1:
		return fmt.Errorf(`line %d: it looks like a header, and so does line %d; leave a cell named "scope" in only one of them`, line, h.linesAbove+1)
	case len(row) > len(h.cells) && !isBlank(row[len(h.cells):]):
		return fmt.Errorf("line %d: it has more cells than the header's %d; a cell that holds %q must be in quotes", line, len(h.cells), h.delimiter)
	}
	return l.add(line, cells, func(c column) string { return fmt.Sprintf("cell %s%d (%s)", columnLetters(places[c]), rowNumber, c) })
}

// columnLetters names a column as a spreadsheet does: A to Z, then AA.
func columnLetters(index int) string {
	last := string(rune('A' + index%26))
	if index < 26 {
		return last
	}
	return columnLetters(index/26-1) + last
}
