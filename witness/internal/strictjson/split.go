package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Split returns the elements of an array, checking only that they can be told
// apart, so that a fault in one does not condemn the others.
func Split(data []byte) ([]jsontext.Value, error) {
	if kind := jsontext.Value(data).Kind(); kind != '[' {
		return nil, fmt.Errorf("must be an array, not %s", describe(kind))
	}
	elements, err := split(data, data)
	if err != nil { // the decoder gives up at a depth of 10,000
		return split(data, withoutDeepElements(data))
	}
	return elements, nil
}

// withoutDeepElements returns a copy of an array with "[   ]" for each element that
// nests past MaxDepth. Check refuses those whatever they hold. Unlike the decoder,
// gjson finds an element's end at any depth.
func withoutDeepElements(data []byte) []byte {
	outline := bytes.Clone(data)
	gjson.ParseBytes(data).ForEach(func(_, element gjson.Result) bool {
		if element.Type == gjson.JSON && errors.Is(Check([]byte(element.Raw)), ErrTooDeep) {
			copy(outline[element.Index:], "["+strings.Repeat(" ", len(element.Raw)-2)+"]")
		}
		return true
	})
	return outline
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
