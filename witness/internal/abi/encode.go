package abi

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

const (
	wordBytes    = 32
	addressBytes = 20
)

// Encode returns the encoding of one value for each type. A value is JSON, and any
// may be written as a string. Errors never repeat a value, which may be private.
func (types Types) Encode(values []jsontext.Value) ([]byte, error) {
	if len(values) != len(types) {
		return nil, fmt.Errorf("the number of values is %d, and that of the types is %d", len(values), len(types))
	}
	encoded := make([][]byte, len(types))
	headBytes := 0
	for i, t := range types {
		var err error
		encoded[i], err = t.Encode(values[i])
		if err != nil {
			return nil, fmt.Errorf("value %d: %w", i+1, err)
		}
		if t.isDynamic() {
			headBytes += wordBytes
		} else {
			headBytes += len(encoded[i])
		}
	}
	var head, tail []byte
	for i, t := range types {
		if t.isDynamic() {
			head = append(head, countWord(headBytes+len(tail))...)
			tail = append(tail, encoded[i]...)
		} else {
			head = append(head, encoded[i]...)
		}
	}
	return append(head, tail...), nil
}

// Encode returns the encoding of one value, without any offset.
func (t Type) Encode(value jsontext.Value) ([]byte, error) {
	written, notString := strictjson.String(value)
	if notString != nil {
		written = string(value)
	}
	switch t.kind {
	case kindString:
		return withLength([]byte(written)), notString
	case kindUint, kindInt:
		return t.encodeInteger(strings.TrimSpace(written), value.Kind() == '0')
	case kindBool:
		truth := slices.Index([]string{"false", "true", "0", "1"}, strings.ToLower(strings.TrimSpace(written)))
		if truth < 0 {
			return nil, t.errNot("true or false")
		}
		return countWord(truth % 2), nil
	case kindArray, kindTuple:
		return t.encodeList([]byte(written))
	default:
		return t.encodeBytes(strings.TrimSpace(written))
	}
}

func (t Type) errNot(form string) error {
	return fmt.Errorf("the type %s needs %s", t.name, form)
}

var (
	decimal     = regexp.MustCompile(`^-?\d{1,100}$`)
	hexadecimal = regexp.MustCompile(`^0[xX][[:xdigit:]]{1,100}$`)
	twoTo256    = new(big.Int).Lsh(big.NewInt(1), 256)
)

func (t Type) encodeInteger(written string, isNumber bool) ([]byte, error) {
	n := new(big.Int)
	switch {
	case decimal.MatchString(written):
		n.SetString(written, 10)
	case hexadecimal.MatchString(written):
		n.SetString(written[2:], 16)
	default:
		// A spreadsheet's 1.23457E+18 has lost digits, as has any large floating-point number.
		whole, err := strictjson.Integer(jsontext.Value(written))
		if !isNumber || err != nil || whole.BitLen() > 53 {
			return nil, t.errNot("a whole number in plain digits, with no point, separator or exponent")
		}
		n = whole
	}
	if !t.holds(n) {
		return nil, t.errNot("a number within its range")
	}
	return n.Mod(n, twoTo256).FillBytes(make([]byte, wordBytes)), nil
}

func (t Type) holds(n *big.Int) bool {
	switch {
	case t.kind == kindUint:
		return n.Sign() >= 0 && n.BitLen() <= t.size
	case n.Sign() < 0:
		return new(big.Int).Not(n).BitLen() < t.size
	default:
		return n.BitLen() < t.size
	}
}

func (t Type) encodeBytes(written string) ([]byte, error) {
	b, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(written), "0x"))
	switch {
	case t.kind == kindAddress && (err != nil || len(b) != addressBytes):
		return nil, t.errNot("40 hex digits")
	case t.kind == kindAddress:
		return append(make([]byte, wordBytes-addressBytes), b...), nil
	case t.kind == kindFixedBytes && (err != nil || len(b) != t.size):
		return nil, t.errNot(fmt.Sprint(2*t.size, " hex digits"))
	case t.kind == kindFixedBytes:
		return padded(b), nil
	case err != nil:
		return nil, t.errNot("whole bytes in hex")
	default:
		return withLength(b), nil
	}
}

func (t Type) encodeList(written []byte) ([]byte, error) {
	values, err := strictjson.Split(written)
	if err != nil {
		return nil, t.errNot("a JSON array")
	}
	if t.kind == kindTuple {
		return Types(t.parts).Encode(values)
	}
	if t.size != 0 {
		return Types(slices.Repeat(t.parts, t.size)).Encode(values)
	}
	encoded, err := Types(slices.Repeat(t.parts, len(values))).Encode(values)
	return append(countWord(len(values)), encoded...), err
}

func countWord(n int) []byte { return big.NewInt(int64(n)).FillBytes(make([]byte, wordBytes)) }

func withLength(b []byte) []byte { return append(countWord(len(b)), padded(b)...) }

// padded fills the last word with zeros.
func padded(b []byte) []byte {
	return append(b, make([]byte, (wordBytes-len(b)%wordBytes)%wordBytes)...)
}
