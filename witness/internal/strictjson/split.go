package strictjson

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Split returns the elements of an array, checking only that they can be told
// apart, so that a fault in one does not condemn the others.
func Split(data []byte) ([]jsontext.Value, error) {
	if kind := jsontext.Value(data).Kind(); kind != '[' {
		return nil, fmt.Errorf("must be an array, not %s", describe(kind))
	}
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
	at := func(offset int64) string { return positionIn(data, offset, 1) }
	if err != nil {
		return nil, explain(err, at)
	}
	return elements, atEnd(data[dec.InputOffset():], dec.InputOffset(), at)
}
