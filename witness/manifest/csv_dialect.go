package manifest

import (
	"bytes"
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// maxTitleRows is how far down a header is looked for.
const maxTitleRows = 20

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^sep=[,;\t|][\r\n]`)

var firstLineEndsInCR = regexp.MustCompile(`^\s*\S[^\r\n]*\r[^\n]`)

// A dialect is how one table is written, as its start shows.
type dialect struct {
	separator rune
	// namesSeparator is set if the first line only does that.
	namesSeparator bool
	// spaced is set if a space is part of the separator, as in "seq, receipt_id".
	spaced bool
	// endsInCR is set if a lone CR ends a row, as in Excel's "CSV (Macintosh)".
	endsInCR bool
	// titleRows counts the rows above the header that are not empty.
	titleRows int
}

func (l layout) isNamedTable() bool { return l.extension() == ".csv" || l.extension() == ".tsv" }

// isTable reports whether lines of text are to be read as rows. Under "raw" they are
// not, unless their types are named.
func (s *scanner) isTable(start []byte) bool {
	switch {
	case s.types != nil:
		isFreeText := len(s.types) == 1 && s.types[0].IsString()
		return !isFreeText || s.file.isNamedTable()
	case s.passport.LeafRule == "":
		return s.file.isNamedTable()
	case memberNames(s.passport) == nil:
		return false
	}
	rows := s.dialectOf(start).firstRows(start)
	namesAMember := func(row []string) bool { return countNamed(row, s.passport) > 0 }
	hasColumns := len(rows) > 0 && len(rows[0]) > 1
	return slices.ContainsFunc(rows, namesAMember) || hasColumns && s.file.isNamedTable()
}

// dialectOf takes the separator that cuts the header into the most cells, or where
// none gives a header, the first row.
func (s *scanner) dialectOf(start []byte) dialect {
	best := dialect{separator: ',', endsInCR: firstLineEndsInCR.Match(start)}
	separators := ",;\t|"
	if line := separatorLine.Find(start); line != nil {
		separators = string(line[len("sep=")])
		best.separator, best.namesSeparator = rune(separators[0]), true
	}
	var widest []string
	hasHeader := false
	for _, separator := range separators {
		d := best
		d.separator = separator
		rows := d.firstRows(start)
		var found bool
		d.titleRows, found = s.findHeader(rows)
		if len(rows) > 0 && (found && !hasHeader || found == hasHeader && len(rows[d.titleRows]) > len(widest)) {
			best, widest, hasHeader = d, rows[d.titleRows], found
		}
	}
	if len(widest) <= 1 && len(s.types) > 1 && !best.namesSeparator {
		best.separator = ' '
	}
	isTight := func(heading string) bool { return !strings.HasPrefix(heading, " ") }
	hasSpacedHeader := best.separator != '\t' && len(widest) > 1 && !slices.ContainsFunc(widest[1:], isTight)
	best.spaced = best.separator == ' ' || s.types == nil && hasSpacedHeader
	return best
}

// findHeader returns the header's place among a table's first rows. It finds none
// below a row that could be a step, since to pass over that would change the root.
func (s *scanner) findHeader(rows [][]string) (index int, found bool) {
	index = slices.IndexFunc(rows, s.isHeader)
	if index < 0 {
		return 0, false
	}
	columns := countFilled(rows[index])
	if index+1 < len(rows) && len(rows[index+1]) < columns { // this separator is not the table's
		return 0, false
	}
	for _, row := range rows[:index] {
		isPhrase := countFilled(row) == 1 && strings.Contains(strings.TrimSpace(row[0]), " ")
		if countFilled(row) >= columns && !isPhrase {
			return 0, false
		}
	}
	return index, true
}

func (s *scanner) isHeader(row []string) bool {
	switch {
	case s.types != nil:
		return isHeaderOf(s.types, row)
	case s.passport.LeafRule == "": // a search knows no name yet
		return !isEmptyRow(row[1:]) && !slices.ContainsFunc(row, isNoName)
	default:
		return countNamed(row, s.passport) == len(memberNames(s.passport))
	}
}

// isNoName is true of a cell that starts as no heading does, such as a date.
func isNoName(cell string) bool {
	cell = strings.TrimSpace(cell)
	return cell != "" && cell[0] >= '0' && cell[0] <= '9'
}

// countNamed returns how many of the leaf rule's members a row names.
func countNamed(row []string, p anchor.Passport) (count int) {
	for _, member := range memberNames(p) {
		if slices.ContainsFunc(row, func(heading string) bool { return sameName(heading, member) }) {
			count++
		}
	}
	return count
}

func countFilled(row []string) (count int) {
	for _, cell := range row {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

func (d dialect) newReader(r io.Reader) *csv.Reader {
	if d.endsInCR {
		r = &crEnds{Reader: r}
	}
	rows := csv.NewReader(r)
	rows.Comma = d.separator
	rows.FieldsPerRecord = -1
	rows.TrimLeadingSpace = d.spaced
	return rows
}

// firstRows returns those that are not empty, up to any fault.
func (d dialect) firstRows(start []byte) (found [][]string) {
	rows := d.newReader(bytes.NewReader(start[len(separatorLine.Find(start)):]))
	for len(found) < maxTitleRows {
		row, err := rows.Read()
		if err != nil {
			break
		}
		if !isEmptyRow(row) {
			found = append(found, row)
		}
	}
	return found
}

// crEnds turns each CR that ends a row into the LF that package csv needs. One within
// quotes is a cell's text, and stays.
type crEnds struct {
	io.Reader
	quoted bool
}

func (c *crEnds) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '"' {
			c.quoted = !c.quoted
		} else if b == '\r' && !c.quoted {
			p[i] = '\n'
		}
	}
	return n, err
}
