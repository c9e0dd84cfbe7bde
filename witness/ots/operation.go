package ots

import (
	"bytes"
	"cmp"
	"crypto/sha1" //nolint:gosec // the format has it
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"

	"golang.org/x/crypto/ripemd160" //nolint:gosec,staticcheck // the format has it
	"golang.org/x/crypto/sha3"
)

type opTag byte

const (
	opSHA1      opTag = 0x02
	opRIPEMD160 opTag = 0x03
	opSHA256    opTag = 0x08
	opKeccak256 opTag = 0x67
	opAppend    opTag = 0xf0
	opPrepend   opTag = 0xf1
	opReverse   opTag = 0xf2
	opHex       opTag = 0xf3
)

// The weak hashes are harmless here. To make a collision, one must already hold both
// messages, and that they existed is all that a proof says.
var hashes = map[opTag]func() hash.Hash{
	opSHA1:      sha1.New,
	opRIPEMD160: ripemd160.New,
	opSHA256:    sha256.New,
	opKeccak256: sha3.NewLegacyKeccak256,
}

// An operation makes one message from another.
type operation struct {
	tag      opTag
	argument []byte
}

func (t opTag) takesArgument() bool { return t == opAppend || t == opPrepend }

func (op operation) apply(message []byte) (result []byte, err error) {
	switch op.tag {
	case opAppend:
		result = slices.Concat(message, op.argument)
	case opPrepend:
		result = slices.Concat(op.argument, message)
	case opReverse:
		result = slices.Clone(message)
		slices.Reverse(result)
	case opHex:
		result = hex.AppendEncode(nil, message)
	default:
		newHash, known := hashes[op.tag]
		if !known {
			return nil, fmt.Errorf("it has the unknown operation 0x%02x", byte(op.tag))
		}
		h := newHash()
		h.Write(message)
		result = h.Sum(nil)
	}
	if len(result) > maxMessageBytes {
		return nil, fmt.Errorf("a message in it is longer than the limit of %d bytes", maxMessageBytes)
	}
	return result, nil
}

func compareOperations(a, b operation) int {
	return cmp.Or(cmp.Compare(a.tag, b.tag), bytes.Compare(a.argument, b.argument))
}
