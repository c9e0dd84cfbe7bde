// Package strictjson reads JSON that people and producers wrote. It refuses
// what two parsers could read differently, and its errors name the place.
package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// MaxDepth is the deepest nesting of arrays and objects that is read.
const MaxDepth = 32

// ErrTooDeep is wrapped by the error for nesting past MaxDepth.
var ErrTooDeep = fmt.Errorf("nested more than %d deep", MaxDepth)

// Check requires data to be exactly one JSON value, in valid UTF-8, with no
// repeated member name and no nesting past MaxDepth.
func Check(data []byte) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	for {
		if _, err := dec.ReadToken(); err != nil {
			return explain(data, err)
		}
		switch depth := dec.StackDepth(); {
		case depth > MaxDepth:
			return fmt.Errorf("%s: %w", position(data, dec.InputOffset()-1), ErrTooDeep)
		case depth == 0:
			return atEnd(data, dec)
		}
	}
}

// Split returns the elements of an array, checking only that they can be told
// apart, so that a fault in one does not condemn the others.
func Split(data []byte) ([]jsontext.Value, error) {
	elements, err := split(data, data)
	if err != nil { // the decoder has its own limit on nesting
		return split(data, hollow(data))
	}
	return elements, nil
}

// hollow returns a copy of an array with spaces for whatever its elements nest
// past MaxDepth. Check refuses such an element whatever it holds there.
func hollow(data []byte) []byte {
	out := bytes.Clone(data)
	depth, quoted, escaped := 0, false, false
	for i, c := range data {
		before := depth
		switch {
		case escaped:
			escaped = false
		case quoted:
			quoted, escaped = c != '"', c == '\\'
		case c == '"':
			quoted = true
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
		if min(before, depth) > MaxDepth+1 {
			out[i] = ' '
		}
	}
	return out
}

// split cuts data where the elements of outline, of the same length, lie.
func split(data, outline []byte) ([]jsontext.Value, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(outline), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if kind := dec.PeekKind(); kind != '[' {
		return nil, fmt.Errorf("must be an array, not %s", describe(kind))
	}
	var elements []jsontext.Value
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' {
		var element jsontext.Value
		if element, err = dec.ReadValue(); err == nil {
			end := int(dec.InputOffset())
			elements = append(elements, data[end-len(element):end:end])
		}
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	if err != nil {
		return nil, explain(data, err)
	}
	return elements, atEnd(data, dec)
}

func atEnd(data []byte, dec *jsontext.Decoder) error {
	if rest := bytes.TrimLeft(data[dec.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return fmt.Errorf("%s: more text follows the JSON value; put several values in an array", position(data, int64(len(data)-len(rest))))
	}
	return nil
}

func explain(data []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty; expected JSON")
	case !ok:
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		member := strings.ReplaceAll(strings.TrimPrefix(string(syntax.JSONPointer), "/"), "/", ".")
		return fmt.Errorf("%s: member %s is repeated", position(data, syntax.ByteOffset), text.Quote(member))
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: broken JSON: it ends too soon", position(data, int64(len(data))))
	default:
		return fmt.Errorf("%s: broken JSON: %w", position(data, syntax.ByteOffset), syntax.Err)
	}
}

func position(data []byte, offset int64) string {
	before := data[:min(int(offset), len(data))]
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n'))
}

func describe(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "a string"
	case '0':
		return "a number"
	case 't', 'f':
		return "a boolean"
	default:
		return "null"
	}
}
