package manifest

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/abi"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// maxTitleRows is how far down a misplaced header is looked for.
const maxTitleRows = 20

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^sep=[,;\t|]\r?\n`)

// memberNames returns those that the passport's leaf rule takes from each step.
func memberNames(p anchor.Passport) []string {
	_, isOwn := p.OwnRule()
	if p.LeafRule == "" || p.LeafRule == anchor.Raw || p.OddNode == anchor.Chain || isOwn {
		return nil
	}
	return strings.Split(string(p.LeafRule), ":")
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
	rows := firstRows(start, s.separator(start), maxTitleRows)
	hasColumns := len(rows) > 0 && len(rows[0]) > 1
	return slices.ContainsFunc(rows, s.namesAMember) || hasColumns && s.file.isNamedTable()
}

// separator returns the one that cuts the first rows into the most cells.
func (s *scanner) separator(start []byte) rune {
	if line := separatorLine.Find(start); line != nil {
		return rune(line[len("sep=")])
	}
	best, mostCells := ',', 1
	for _, candidate := range ",;\t|" {
		rows := firstRows(start, candidate, 1)
		if len(rows) > 0 && len(rows[0]) > mostCells {
			best, mostCells = candidate, len(rows[0])
		}
	}
	if mostCells == 1 && len(s.types) > 1 {
		return ' '
	}
	return best
}

func newRowReader(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma = separator
	rows.FieldsPerRecord = -1
	rows.TrimLeadingSpace = separator == ' '
	return rows
}

// firstRows returns at most n rows that are not empty, up to any fault.
func firstRows(start []byte, separator rune, n int) (found [][]string) {
	rows := newRowReader(bytes.NewReader(start[len(separatorLine.Find(start)):]), separator)
	for len(found) < n {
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

// hasSpacedHeader reports whether a space is part of the separator, as in "seq, receipt_id".
func hasSpacedHeader(start []byte, separator rune) bool {
	rows := firstRows(start, separator, 1)
	isTight := func(heading string) bool { return !strings.HasPrefix(heading, " ") }
	return separator != '\t' && len(rows) > 0 && len(rows[0]) > 1 && !slices.ContainsFunc(rows[0][1:], isTight)
}

func isEmptyRow(row []string) bool { return strings.TrimSpace(strings.Join(row, "")) == "" }

var nameSeparators = strings.NewReplacer(" ", "", "_", "", "-", "")

// sameName lets the heading "Receipt ID" stand for the member receipt_id.
func sameName(heading, member string) bool {
	return strings.EqualFold(nameSeparators.Replace(strings.TrimSpace(heading)), nameSeparators.Replace(member))
}

func (s *scanner) namesAMember(row []string) bool {
	for _, member := range memberNames(s.passport) {
		if slices.ContainsFunc(row, func(heading string) bool { return sameName(heading, member) }) {
			return true
		}
	}
	return false
}

// readCSV reads a table as RFC 4180 has it, with commas, semicolons, tabs or bars.
//
//	seq,receipt_id
//	1,r-001
func readCSV(s *scanner, r io.Reader) error {
	if s.types == nil && s.passport.LeafRule == anchor.Raw {
		return errors.New(`under leaf_rule "raw" a table has no leaves; name its columns with --leaf-rule, or their types with --leaf-types`)
	}
	buffered := bufio.NewReaderSize(r, 64<<10)
	start, _ := buffered.Peek(buffered.Size()) // reading meets any error again
	if bytes.Contains(start, []byte("\r")) && !bytes.Contains(start, []byte("\n")) {
		return errors.New("its lines end in a carriage return alone; end them with LF or CRLF")
	}
	namesSeparator := separatorLine.Match(start)
	rows := newRowReader(buffered, s.separator(start))
	rows.TrimLeadingSpace = rows.TrimLeadingSpace || s.types == nil && hasSpacedHeader(start, rows.Comma)
	t := table{scanner: s}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("it is not a good CSV file: %w", err)
		}
		line, _ := rows.FieldPos(0)
		if isEmptyRow(row) || line == 1 && namesSeparator {
			continue
		}
		if err := t.addRow(row); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

// A table turns rows into steps.
type table struct {
	*scanner
	// firstRow is as it was written, and columns are the members that it names.
	firstRow, columns []string
}

func (t *table) addRow(row []string) error {
	if err := checkCells(row); err != nil {
		return err
	}
	if t.types != nil {
		return t.addValues(row)
	}
	switch {
	case t.firstRow == nil:
		return t.setHeader(row)
	case slices.Equal(row, t.firstRow):
		return errors.New("it repeats the header, as where two files were joined")
	case len(row) < len(t.columns) || !isEmptyRow(row[len(t.columns):]):
		return fmt.Errorf("the number of its cells is %d, and the header has %d", len(row), len(t.columns))
	}
	members := map[string]string{}
	for i, name := range t.columns {
		if name != "" && row[i] != "" {
			members[name] = row[i]
		}
	}
	object, err := json.Marshal(members, json.Deterministic(true))
	if err != nil {
		return err
	}
	return t.emit(step{object, element})
}

func checkCells(row []string) error {
	size := 0
	for _, cell := range row {
		size += len(cell)
		if err := checkLine([]byte(cell)); err != nil {
			return err
		}
	}
	if size > MaxStepBytes {
		return fmt.Errorf("it is longer than the limit of %d bytes", MaxStepBytes)
	}
	return nil
}

func (t *table) setHeader(row []string) error {
	t.firstRow = row
	for _, heading := range row {
		heading = strings.TrimSpace(heading)
		if t.passport.LeafRule == "" { // a search needs names that a leaf rule can have
			heading = strings.ReplaceAll(heading, " ", "_")
		}
		if heading != "" && slices.Contains(t.columns, heading) {
			return fmt.Errorf("the header names %s twice", text.Quote(heading))
		}
		t.columns = append(t.columns, heading)
	}
	for len(t.columns) > 0 && t.columns[len(t.columns)-1] == "" {
		t.columns = t.columns[:len(t.columns)-1]
	}
	for _, member := range memberNames(t.passport) {
		if slices.Contains(t.columns, member) {
			continue
		}
		i := slices.IndexFunc(t.columns, func(heading string) bool { return sameName(heading, member) })
		if i < 0 {
			return fmt.Errorf("the first row must be the header, and it has no column %q, which leaf_rule %q needs", member, t.passport.LeafRule)
		}
		t.columns[i] = member
	}
	return nil
}

// addValues takes a row whose types are named. Such a table needs no header.
func (t *table) addValues(row []string) error {
	if len(row) > len(t.types) && isEmptyRow(row[len(t.types):]) {
		row = row[:len(t.types)]
	}
	if t.firstRow == nil {
		t.firstRow = row
		if !slices.ContainsFunc(t.types, func(t abi.Type) bool { return !t.IsString() }) {
			return errors.New("where every value is a string, a header cannot be told from a row; give the values as a JSON array")
		}
		if isHeaderOf(t.types, row) {
			return nil
		}
	}
	values, err := json.Marshal(row)
	if err != nil {
		return err
	}
	return t.emit(step{values, element})
}

// A heading is words, and nothing that could be a mistyped address or number.
var (
	words  = regexp.MustCompile(`^\s*\pL[\pL _()#-]{0,30}\d{0,3}[\pL _()]{0,20}$`)
	hexRun = regexp.MustCompile(`[[:xdigit:]]{8}`)
)

func isHeading(cell string) bool { return words.MatchString(cell) && !hexRun.MatchString(cell) }

func isHeaderOf(types abi.Types, row []string) bool {
	if len(row) < len(types) {
		return false
	}
	for i, t := range types {
		quoted, _ := jsontext.AppendQuote(nil, row[i]) // it is valid UTF-8
		_, notAValue := t.Encode(quoted)
		if !t.IsString() && (notAValue == nil || !isHeading(row[i])) {
			return false
		}
	}
	return true
}
