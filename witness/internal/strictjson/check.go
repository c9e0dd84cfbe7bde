// Package strictjson reads JSON that people and producers wrote. It refuses
// what two parsers could read differently, and its errors name the place.
package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// MaxDepth is the deepest nesting of arrays and objects that is read.
const MaxDepth = 32

// The faults that callers tell apart. Errors wrap them.
var (
	ErrTooDeep  = fmt.Errorf("nested more than %d deep", MaxDepth)
	ErrRepeated = errors.New("repeated")
	ErrBroken   = errors.New("broken JSON")
)

// Check requires data to be exactly one JSON value, in valid UTF-8, with no
// repeated member name and no nesting past MaxDepth.
func Check(data []byte) error { return CheckLine(data, 1) }

// CheckLine is [Check] for data that starts on the given line of its file.
func CheckLine(data []byte, line int) error {
	at := func(offset int64) string { return positionIn(data, offset, line) }
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	for {
		if _, err := dec.ReadToken(); err != nil {
			return explain(err, at)
		}
		switch depth := dec.StackDepth(); {
		case depth > MaxDepth:
			return fmt.Errorf("%s: %w", at(dec.InputOffset()-1), ErrTooDeep)
		case depth == 0:
			return atEnd(data[dec.InputOffset():], dec.InputOffset(), at)
		}
	}
}

// A locator puts a byte offset into words.
type locator func(offset int64) string

func positionIn(data []byte, offset int64, line int) string {
	before := data[:min(offset, int64(len(data)))]
	return position(line+bytes.Count(before, []byte("\n")), int64(len(before)-bytes.LastIndexByte(before, '\n')))
}

func position(line int, column int64) string { return fmt.Sprintf("line %d, column %d", line, column) }

func atEnd(rest []byte, offset int64, at locator) error {
	if more := bytes.TrimLeft(rest, " \t\r\n"); len(more) > 0 {
		return fmt.Errorf("%s: more text follows the JSON value; put several values in an array", at(offset+int64(len(rest)-len(more))))
	}
	return nil
}

func explain(err error, at locator) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty; expected JSON")
	case !ok:
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("%s: member %s is %w", at(syntax.ByteOffset), text.Quote(dotted(syntax.JSONPointer)), ErrRepeated)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: %w: it ends too soon", at(math.MaxInt64), ErrBroken)
	default:
		return fmt.Errorf("%s: %w: %w", at(syntax.ByteOffset), ErrBroken, syntax.Err)
	}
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
