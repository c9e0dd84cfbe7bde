// Package manifest reads the steps behind a root and recomputes the root from
// them. That the steps give a root shows that these bytes fit it, never that
// they mean what the passport says.
package manifest

import (
	"bytes"
	"cmp"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// The limits of a manifest, in bytes.
const (
	// MaxBytes bounds one that is held in memory. [ReadRoot] streams past it.
	MaxBytes = 256 << 20
	// MaxStepBytes bounds one step or line.
	MaxStepBytes = 16 << 20
)

// A Manifest is a list of steps. A step is an object, from which a leaf rule
// takes members, or a string, which is a leaf's finished text. It is one of
// these, or a step to a line:
//
//	{"workflow_id": "42a3…", "steps": [{"seq": 1, "receipt_id": "e801…"}]}
//	{"leaves": ["first", "second"]}
//	["first", "second"]
type Manifest struct {
	steps []step
	// header holds the members beside the list that mean something here.
	header strictjson.Object
	// file is what was learnt of the file, if the steps were read from one.
	file layout
	// open is set for the start of a log, which need not end as a whole one does.
	open bool
	// listsFolder is set if the steps are known to be a folder's leaves, in order.
	listsFolder bool
	// scanned is set in place of steps, by ScanLog.
	scanned *scannedLog
	// unfinished counts a log's bytes after its last LF.
	unfinished int64
}

// A step's data is finished text, or else JSON.
type step struct {
	data []byte
	form form
}

type form byte

const (
	finished form = iota
	element       // of a JSON array
	jsonLine      // as it was written: under leaf_rule "raw", the line is the leaf
)

// Read is [ReadAs] with the format told from the text.
func Read(r io.Reader) (*Manifest, error) { return ReadAs(r, Detect) }

// ReadAs reads a manifest of at most [MaxBytes]. Where the passport is known,
// [Options.Read] reads more kinds of file.
func ReadAs(r io.Reader, format Format) (*Manifest, error) {
	return newPlainScanner(nameOf(r), format).read(r)
}

// Len returns the number of steps.
func (m *Manifest) Len() uint64 {
	if m.scanned != nil {
		return m.scanned.lines
	}
	return uint64(len(m.steps))
}

// Prefix returns at most the first n steps, as the start of a log that may go
// on: a timeline need not be closed, and what the file says of the whole list
// no longer applies.
func (m *Manifest) Prefix(n uint64) *Manifest {
	if m.scanned != nil {
		return &Manifest{scanned: m.scanned.prefix(n), open: true}
	}
	prefix := &Manifest{steps: m.steps[:min(n, m.Len())], header: m.header, file: m.file, open: true, listsFolder: m.listsFolder}
	if n < m.Len() {
		prefix.header = nil
		prefix.file.stated = nil
		prefix.file.lacksLineEnd = false
	}
	return prefix
}

// Scope returns the id of the workflow, job or run, or "" if the manifest has none.
func (m *Manifest) Scope() string {
	var first strictjson.Object
	if len(m.steps) > 0 {
		first = m.steps[0].members()
	}
	if !first.Has("prev_digest") && !first.Has("hash") { // only a chain's steps all share one
		first = nil
	}
	return cmp.Or(idText(m.header["workflow_id"]), idText(m.header["run_id"]), idText(m.header["run"]), idText(first["job_id"]), idText(first["run"]))
}

// idText returns a string as it is, a whole number in decimal, and otherwise "".
func idText(v jsontext.Value) string {
	if s, err := strictjson.String(v); err == nil {
		return s
	}
	if n, err := strictjson.Integer(v); err == nil {
		return n.String()
	}
	return ""
}

// members returns nil for a step that is not an object.
func (s step) members() strictjson.Object {
	if s.form == finished {
		return nil
	}
	o, _ := strictjson.ReadObject(s.data)
	return o
}

// value returns the step as JSON. Steps are valid UTF-8, so quoting cannot fail.
func (s step) value() jsontext.Value {
	if s.form != finished {
		return s.data
	}
	quoted, _ := jsontext.AppendQuote(nil, s.data)
	return quoted
}

// MarshalJSON writes the manifest so that reading it back changes no root or
// digest. It keeps only those members beside the list that this package reads.
func (m *Manifest) MarshalJSON() ([]byte, error) {
	if m.scanned != nil {
		return nil, errNotKept
	}
	member, list := "steps", make([]jsontext.Value, len(m.steps))
	if slices.ContainsFunc(m.steps, func(s step) bool { return s.form == jsonLine }) {
		member = jsonLinesMember
	}
	for i, s := range m.steps {
		if list[i] = s.value(); member == jsonLinesMember {
			list[i] = step{data: list[i]}.value()
		}
	}
	members := strictjson.Object{}
	maps.Copy(members, m.header)
	var err error
	if members[member], err = json.Marshal(list); err != nil {
		return nil, err
	}
	return json.Marshal(members, json.Deterministic(true))
}

// UnmarshalJSON reads a manifest that is one JSON value.
func (m *Manifest) UnmarshalJSON(data []byte) error {
	read, err := ReadAs(bytes.NewReader(data), JSON)
	if err == nil {
		*m = *read
	}
	return err
}

// Steps yields each step as JSON. A finished leaf is a string.
func (m *Manifest) Steps() iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		for _, s := range m.steps {
			if !yield(s.value()) {
				return
			}
		}
	}
}
