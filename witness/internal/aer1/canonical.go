// Package aer1 checks the receipts and timelines of AER-1, Brennan Zambo's
// Internet-Draft draft-zambo-aer1, as its conformance kit 1.6.0 does.
package aer1

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// Hash returns the SHA-256 of a JSON value's canonical form.
func Hash(v jsontext.Value) (digest.Digest, error) {
	data, err := canonical(nil, jsontext.NewDecoder(bytes.NewBuffer(v)))
	return digest.Sum(data), err
}

// canonicalObject returns the canonical form of an object made of these members.
func canonicalObject(o strictjson.Object) (jsontext.Value, error) {
	data, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	return canonical(nil, jsontext.NewDecoder(bytes.NewBuffer(data)))
}

// canonical appends the next value in the form of the draft's section 7.1,
// which is not RFC 8785: it is ASCII, and sorts names by code point.
func canonical(out []byte, dec *jsontext.Decoder) ([]byte, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '"':
		return quote(out, token.String()), nil
	case '0':
		return append(out, number(token.String())...), nil
	case '[':
		out = append(out, '[')
		for err == nil && dec.PeekKind() != ']' {
			out, err = canonical(out, dec)
			out = append(out, ',')
		}
		return closing(out, dec, err)
	case '{':
		members := map[string][]byte{}
		for err == nil && dec.PeekKind() != '}' {
			if token, err = dec.ReadToken(); err == nil {
				name := token.String()
				members[name], err = canonical(nil, dec)
			}
		}
		out = append(out, '{')
		for _, name := range slices.Sorted(maps.Keys(members)) {
			out = append(append(append(quote(out, name), ':'), members[name]...), ',')
		}
		return closing(out, dec, err)
	default:
		return append(out, token.String()...), nil
	}
}

func closing(out []byte, dec *jsontext.Decoder, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	bracket, err := dec.ReadToken()
	return append(bytes.TrimSuffix(out, []byte(",")), byte(bracket.Kind())), err
}

func quote(out []byte, s string) []byte {
	out = append(out, '"')
	for _, unit := range utf16.Encode([]rune(s)) {
		switch short := strings.IndexRune("\"\\\b\f\n\r\t", rune(unit)); {
		case short >= 0:
			out = append(out, '\\', `"\bfnrt`[short])
		case unit < 0x20 || unit > 0x7e:
			out = fmt.Appendf(out, `\u%04x`, unit)
		default:
			out = append(out, byte(unit))
		}
	}
	return append(out, '"')
}

// number writes a number as Python does. The draft gives no rule for
// fractions, and its kit is written in Python.
func number(literal string) string {
	if !strings.ContainsAny(literal, ".eE") {
		if literal == "-0" {
			return "0"
		}
		return literal
	}
	f, _ := strconv.ParseFloat(literal, 64) // out of range gives infinity
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	s := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(s, ".") {
		s += ".0"
	}
	return s
}

// required returns a member that must be a string and not empty.
func required(o strictjson.Object, name string) (string, error) {
	if !o.Has(name) {
		return "", fmt.Errorf("%s is missing or empty", name)
	}
	return o.Text(name)
}

// payload decodes canonical_bytes, which has one spelling.
func payload(o strictjson.Object) ([]byte, error) {
	s, err := strictjson.String(o["canonical_bytes"])
	if err != nil {
		return nil, strictjson.In("canonical_bytes", err)
	}
	data, err := base64.StdEncoding.DecodeString(s)
	if err != nil || base64.StdEncoding.EncodeToString(data) != s {
		return nil, errors.New("canonical_bytes is not padded standard base64")
	}
	return data, nil
}
