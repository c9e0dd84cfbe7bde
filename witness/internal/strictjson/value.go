package strictjson

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// An Object is the members of a JSON object.
type Object map[string]jsontext.Value

// ReadDocument decodes a file's bytes, checks them, and reads them as an object.
func ReadDocument(data []byte) (Object, error) {
	data, err := text.Decode(data)
	if err == nil {
		err = Check(data)
	}
	if err != nil {
		return nil, err
	}
	return ReadObject(data)
}

// ReadObject reads a value that has passed Check.
func ReadObject(v jsontext.Value) (Object, error) {
	if v.Kind() != '{' {
		return nil, fmt.Errorf("must be a JSON object, not %s", describe(v.Kind()))
	}
	var o Object
	err := json.Unmarshal(v, &o)
	return o, err
}

// Only refuses any member that is not known, and suggests the near spelling.
func (o Object) Only(known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown member %s; %s", text.Quote(name), text.Suggest(name, known))
		}
	}
	return nil
}

// Has reports whether the member is present and neither null nor "".
func (o Object) Has(name string) bool {
	v, ok := o[name]
	return ok && v.Kind() != 'n' && string(v) != `""`
}

// Text returns a string member, or "" if it is absent or null.
func (o Object) Text(name string) (string, error) {
	if !o.Has(name) {
		return "", nil
	}
	s, err := String(o[name])
	return s, In(name, err)
}

// In puts a member's name ahead of err, if there is one.
func In(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// String reads a JSON string.
func String(v jsontext.Value) (string, error) {
	if v.Kind() != '"' {
		return "", fmt.Errorf("must be a string, not %s", describe(v.Kind()))
	}
	s, err := jsontext.AppendUnquote(nil, bytes.TrimSpace(v))
	return string(s), err
}

// number bounds the digits and the exponent, so that big.Rat stays small.
var number = regexp.MustCompile(`^-?\d{1,100}(\.\d{1,100})?([eE][+-]?\d{1,2})?$`)

// Integer reads a whole number of any ordinary spelling: 5, 5.0, 5e0 or "5".
func Integer(v jsontext.Value) (*big.Int, error) {
	digits := string(v)
	if s, err := String(v); err == nil {
		digits = strings.TrimSpace(s)
	}
	if number.MatchString(digits) {
		if n, ok := new(big.Rat).SetString(digits); ok && n.IsInt() {
			return n.Num(), nil
		}
	}
	return nil, fmt.Errorf("must be a whole number, not %s", text.Quote(digits))
}

// Canonical returns the RFC 8785 form of v.
func Canonical[T any](v T) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	canonical := jsontext.Value(data)
	err = canonical.Canonicalize()
	return canonical, err
}

// Unmarshal reads one of this project's own files, which has passed no check.
// member holds the format's version, and newest is the last that v can hold.
func Unmarshal[T any](data []byte, what, member string, newest int, v *T) error {
	o, err := ReadObject(data)
	if err != nil || !o.Has(member) {
		return cmp.Or(Check(data), fmt.Errorf("not a %s: it has no %s", what, member))
	}
	switch n, err := Integer(o[member]); {
	case err != nil || n.Sign() <= 0:
		return fmt.Errorf("not a %s: %s must be a whole number from 1", what, member)
	case n.Cmp(big.NewInt(int64(newest))) > 0:
		return fmt.Errorf("the %s has %s %d and this software reads up to %d: a newer release wrote it; upgrade to read it", what, member, n, newest)
	}
	if err := Decode(data, v); err != nil {
		return fmt.Errorf("not a good %s: %w", what, err)
	}
	return nil
}

// Decode is json.Unmarshal with errors that name the member, not Go's types.
func Decode[T any](data []byte, v *T) error {
	err := json.Unmarshal(data, v)
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	cause := wrong.Err
	if cause == nil {
		cause = fmt.Errorf("cannot be %s", describe(wrong.JSONKind))
	}
	return In(text.Clip(cmp.Or(dotted(wrong.JSONPointer), "it"), 80), cause)
}

func dotted(p jsontext.Pointer) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(p), "/"), "/", ".")
}
