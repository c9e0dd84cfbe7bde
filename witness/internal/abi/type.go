// Package abi encodes values as Solidity's abi.encode does, which is how
// OpenZeppelin's trees make their leaves. The specification is at
// docs.soliditylang.org/en/latest/abi-spec.html.
package abi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

type kind int

const (
	kindUint kind = iota
	kindInt
	kindAddress
	kindBool
	kindFixedBytes
	kindBytes
	kindString
	kindArray
	kindTuple
)

// A Type is one of Solidity's types.
type Type struct {
	name string
	kind kind
	// size is an integer's bits, or the length of a bytesN or of an array. It is
	// zero for an array of any length.
	size int
	// parts are a tuple's members, or an array's one element type.
	parts []Type
}

// Types are those of one leaf's values, in order.
type Types []Type

// maxTypesLength also bounds how deep types nest.
const maxTypesLength = 1024

// ParseTypes reads a list such as "address,uint256" or "(address,uint96)[],bytes32".
func ParseTypes(list string) (Types, error) {
	if len(list) > maxTypesLength {
		return nil, fmt.Errorf("the types are longer than the limit of %d bytes", maxTypesLength)
	}
	var types Types
	for _, name := range splitAtCommas(list) {
		t, err := parseType(strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		types = append(types, t)
	}
	return types, nil
}

// splitAtCommas passes over the commas within a tuple.
func splitAtCommas(list string) (names []string) {
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			names = append(names, list[start:i])
			start = i + 1
		}
	}
	return append(names, list[start:])
}

var (
	parameterName = regexp.MustCompile(`\s+\w+$`)
	arrayType     = regexp.MustCompile(`^(.+)\[([1-9]\d{0,5})?\]$`)
	tupleType     = regexp.MustCompile(`^(?:tuple)?\((.+)\)$`)
	sizedType     = regexp.MustCompile(`^(uint|int|bytes)([1-9]\d{0,2})?$`)
	plainKinds    = map[string]kind{"address": kindAddress, "bool": kindBool, "bytes": kindBytes, "string": kindString}
)

func parseType(name string) (Type, error) {
	if parameter := parameterName.FindString(name); strings.Trim(parameter, " 0123456789") != "" {
		name = strings.TrimSuffix(name, parameter)
	}
	if kind, ok := plainKinds[name]; ok {
		return Type{name: name, kind: kind}, nil
	}
	if match := arrayType.FindStringSubmatch(name); match != nil {
		element, err := parseType(match[1])
		length, _ := strconv.Atoi(match[2])
		return Type{name: name, kind: kindArray, size: length, parts: []Type{element}}, err
	}
	if match := tupleType.FindStringSubmatch(name); match != nil {
		members, err := ParseTypes(match[1])
		return Type{name: name, kind: kindTuple, parts: members}, err
	}
	if match := sizedType.FindStringSubmatch(name); match != nil {
		size, _ := strconv.Atoi(cmp.Or(match[2], "256"))
		switch isInteger := size%8 == 0 && size <= 256; {
		case match[1] == "bytes" && size <= wordBytes:
			return Type{name: name, kind: kindFixedBytes, size: size}, nil
		case match[1] == "uint" && isInteger:
			return Type{name: name, kind: kindUint, size: size}, nil
		case match[1] == "int" && isInteger:
			return Type{name: name, kind: kindInt, size: size}, nil
		}
	}
	if name == "" {
		return Type{}, errors.New("a type is missing")
	}
	common := []string{"address", "uint256", "int256", "bool", "bytes32", "bytes", "string"}
	return Type{}, fmt.Errorf("%s is not an ABI type; %s", text.Quote(name), text.Suggest(name, common))
}

// isDynamic reports whether values differ in length, and so follow an offset.
func (t Type) isDynamic() bool {
	ofAnyLength := t.kind == kindBytes || t.kind == kindString || t.kind == kindArray && t.size == 0
	return ofAnyLength || slices.ContainsFunc(t.parts, Type.isDynamic)
}

// IsString reports whether any text is a value of the type.
func (t Type) IsString() bool { return t.kind == kindString }
