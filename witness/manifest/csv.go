package manifest

import (
	"bufio"
	"bytes"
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

// memberNames returns those that the passport's leaf rule takes from each step.
func memberNames(p anchor.Passport) []string {
	_, isOwn := p.OwnRule()
	if p.LeafRule == "" || p.LeafRule == anchor.Raw || p.OddNode == anchor.Chain || isOwn {
		return nil
	}
	return strings.Split(string(p.LeafRule), ":")
}

func isEmptyRow(row []string) bool { return strings.TrimSpace(strings.Join(row, "")) == "" }

var nameSeparators = strings.NewReplacer(" ", "", "_", "", "-", "")

// sameName lets the heading "Receipt ID" stand for the member receipt_id.
func sameName(heading, member string) bool {
	return strings.EqualFold(nameSeparators.Replace(strings.TrimSpace(heading)), nameSeparators.Replace(member))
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
	d := s.dialectOf(start)
	rows := d.newReader(buffered)
	t := table{scanner: s}
	var last []string
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			s.file.endsInSummary = isSummary(last)
			return nil
		}
		if err != nil {
			return fmt.Errorf("it is not a good CSV file: %w", err)
		}
		line, _ := rows.FieldPos(0)
		if isEmptyRow(row) || line == 1 && d.namesSeparator {
			continue
		}
		if s.file.titleRows < d.titleRows {
			s.file.titleRows++
			if root, ok := rootOfLine(asLine(row)); ok {
				s.file.state(jsontext.Pointer(fmt.Sprint("line ", line)), root)
			}
			continue
		}
		last = row
		if err := t.addRow(row); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func asLine(row []string) []byte { return bytes.TrimSpace([]byte(strings.Join(row, " "))) }

// summaryLine is how a spreadsheet or a database's shell ends a table.
var summaryLine = regexp.MustCompile(`(?i)^(((grand|sub) ?)?totals?|sum)(:|\s|$)|^\(\d+ rows?\)$`)

func isSummary(row []string) bool { return summaryLine.Match(asLine(row)) || statesRoot(asLine(row)) }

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
		isMember := func(heading string) bool { return sameName(heading, member) }
		i := slices.IndexFunc(t.columns, isMember)
		if i < 0 {
			return fmt.Errorf("the header must come first, or after a title alone, and this row has no column %q, which leaf_rule %q needs", member, t.passport.LeafRule)
		}
		if slices.ContainsFunc(t.columns[i+1:], isMember) {
			return fmt.Errorf("several of the header's columns could be %q; give the one that you mean just that name", member)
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
