package manifest

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/internal/abi"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

const dumpValues jsontext.Pointer = "/values"

// readDump reads what a StandardMerkleTree or a SimpleMerkleTree dumps. The first
// node of its tree is the root. A simple tree has no types, and its values are leaves.
//
//	{"format": "standard-v1", "leafEncoding": ["address", "uint256"],
//	 "tree": ["0x50b5…"], "values": [{"value": ["0xdbf8…", "100"], "treeIndex": 2}]}
func readDump(s *scanner, r io.Reader) error {
	d := s.newDocument(r, dumpValues)
	// waiting are the entries that came ahead of the types, as when a tool reordered the members.
	var waiting []step
	d.visit = func(entry step) error {
		if d.list.LastToken() != dumpValues.LastToken() {
			return s.emit(entry)
		}
		if s.types == nil && !d.beside.Has("leafEncoding") {
			waiting = append(waiting, step{bytes.Clone(entry.data), entry.form})
			return nil
		}
		return s.emitDumped(entry, d.beside)
	}
	if err := d.read(); err != nil {
		return err
	}
	for _, entry := range waiting {
		if err := s.emitDumped(entry, d.beside); err != nil {
			return err
		}
	}
	nodes := d.list.Parent().AppendToken("tree")
	if d.list.LastToken() == dumpValues.LastToken() {
		s.file.noteRoot(nodes.AppendToken("0"), d.firstOf(nodes))
	}
	return nil
}

func (s *scanner) emitDumped(entry step, dump strictjson.Object) error {
	members := entry.members()
	value := members["value"]
	if _, isEntry := members["treeIndex"]; !isEntry || value == nil {
		return s.emit(entry)
	}
	if leaf, err := strictjson.String(value); err == nil {
		return s.emit(step{data: []byte(leaf)})
	}
	if s.types == nil {
		var err error
		s.types, err = dumpTypes(dump)
		if err != nil {
			return err
		}
	}
	return s.emit(step{value, element})
}

func dumpTypes(members strictjson.Object) (abi.Types, error) {
	if !members.Has("leafEncoding") {
		return nil, errors.New(`it has no "leafEncoding", so name the types of its values with --leaf-types`)
	}
	var names []string
	if err := strictjson.Decode(members["leafEncoding"], &names); err != nil {
		return nil, strictjson.In("leafEncoding", err)
	}
	types, err := abi.ParseTypes(strings.Join(names, ","))
	return types, strictjson.In("leafEncoding", err)
}

// A rowEncoder turns each row of values into its leaf.
type rowEncoder struct {
	count uint64
	// names are the members of the first row, if rows are objects.
	names []string
}

func (e *rowEncoder) encode(types abi.Types, row step) (step, error) {
	e.count++
	values, err := e.values(row)
	if err != nil {
		return step{}, &StepError{Step: e.count, Err: err}
	}
	encoded, err := types.Encode(values)
	if err != nil {
		return step{}, &StepError{Step: e.count, Err: err}
	}
	return step{data: hex.AppendEncode([]byte("0x"), encoded)}, nil
}

// values returns an array's elements, an object's members in order, or a lone value.
func (e *rowEncoder) values(row step) ([]jsontext.Value, error) {
	switch value := row.value(); value.Kind() {
	case '[':
		return strictjson.Split(value)
	case '{':
		return e.memberValues(value)
	default:
		return []jsontext.Value{bytes.TrimSpace(value)}, nil
	}
}

func (e *rowEncoder) memberValues(object jsontext.Value) (values []jsontext.Value, err error) {
	stream := strictjson.NewStream(bytes.NewReader(object), MaxStepBytes)
	if err := stream.Bracket(); err != nil {
		return nil, err
	}
	var names []string
	for stream.Peek() != '}' {
		name, err := stream.Value()
		if err != nil {
			return nil, err
		}
		names = append(names, string(name))
		value, err := stream.Value()
		if err != nil {
			return nil, err
		}
		values = append(values, value.Clone())
	}
	if e.names == nil {
		e.names = names
	}
	if !slices.Equal(names, e.names) {
		return nil, errors.New("its members are not those of the first step in the same order, so their types are not known")
	}
	return values, nil
}
