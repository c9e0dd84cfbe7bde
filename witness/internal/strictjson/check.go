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
