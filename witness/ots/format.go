package ots

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
)

// A file is the magic, the version, a hash's tag and digest, and then a node. A node is
// one or more items, each but the last with moreMark ahead of it. An item is
// attestationMark and an attestation, or an operation and the node for its result.
// Numbers are LEB128, and a string of bytes has its length ahead of it.
const (
	magic           = "\x00OpenTimestamps\x00\x00Proof\x00\xbf\x89\xe2\xe8\x84\xe8\x92\x94"
	fileVersion     = 1
	moreMark        = 0xff
	attestationMark = 0x00

	bitcoinTag = "\x05\x88\x96\x0d\x73\xd7\x19\x01"
	pendingTag = "\x83\xdf\xe3\x0d\x2e\xf9\x0c\x8e"
)

// These are the format's own limits.
const (
	maxMessageBytes = 4096
	maxPayloadBytes = 8192
	maxURLBytes     = 1000
	maxDepth        = 256
)

// These are ours. They let a proof's event fit every common relay, and bound the work
// that a stranger's proof can cause.
const (
	maxProofBytes   = 32 << 10
	maxOperations   = 2048
	maxAttestations = 32
)

// An attestation of a kind that we do not know is kept, and counts for nothing.
type attestation struct {
	tag     string
	payload []byte
	height  uint32 // for bitcoinTag
	url     string // for pendingTag
}

func compareAttestations(a, b attestation) int {
	return cmp.Or(cmp.Compare(a.tag, b.tag), cmp.Compare(a.height, b.height), cmp.Compare(a.url, b.url), bytes.Compare(a.payload, b.payload))
}

// Parse reads a .ots file, and works out each of its messages.
func Parse(data []byte) (*Proof, error) {
	if len(data) > maxProofBytes {
		return nil, fmt.Errorf("the proof is longer than the limit of %d bytes", maxProofBytes)
	}
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok {
		return nil, errors.New("the proof does not begin as a .ots file does")
	}
	p, err := (&reader{rest: rest}).file()
	if err != nil {
		return nil, fmt.Errorf("the proof cannot be read: %w", err)
	}
	return p, nil
}

// parseBranch reads a calendar's answer, which is a bare node.
func parseBranch(message, answer []byte) (*node, error) {
	n, err := (&reader{rest: answer}).tree(message)
	if err != nil {
		return nil, fmt.Errorf("the answer cannot be read: %w", err)
	}
	return n, nil
}

var (
	errCut      = errors.New("it is cut short")
	errTrailing = errors.New("it has bytes after its end")

	urlCharacters = regexp.MustCompile(`^[A-Za-z0-9._/:-]*$`)
)

type reader struct {
	rest []byte
	// These count what has been read.
	operations, attestations int
}

func (r *reader) file() (*Proof, error) {
	head, err := r.take(2)
	if err != nil {
		return nil, err
	}
	if head[0] != fileVersion {
		return nil, fmt.Errorf("it has version %d, and this software reads %d", head[0], fileVersion)
	}
	fileHash := opTag(head[1])
	if hashes[fileHash] == nil {
		return nil, fmt.Errorf("it has the unknown hash 0x%02x", head[1])
	}
	sum, err := r.take(hashes[fileHash]().Size())
	if err != nil {
		return nil, err
	}
	root, err := r.tree(sum)
	return &Proof{fileHash: fileHash, root: root}, err
}

// tree reads a node that must use up the input.
func (r *reader) tree(message []byte) (*node, error) {
	n, err := r.node(message, 1)
	if err == nil && len(r.rest) > 0 {
		return nil, errTrailing
	}
	return n, err
}

func (r *reader) node(message []byte, depth int) (*node, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it is deeper than the limit of %d", maxDepth)
	}
	n := &node{message: message}
	for more := true; more; {
		r.rest, more = bytes.CutPrefix(r.rest, []byte{moreMark})
		if err := r.item(n, depth); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (r *reader) item(n *node, depth int) error {
	tag, err := r.take(1)
	if err != nil {
		return err
	}
	if tag[0] == attestationMark {
		a, err := r.attestation()
		if err == nil {
			n.addAttestation(a)
		}
		return err
	}
	op, err := r.operation(opTag(tag[0]))
	if err != nil {
		return err
	}
	result, err := op.apply(n.message)
	if err != nil {
		return err
	}
	next, err := r.node(result, depth+1)
	if err == nil {
		n.addEdge(edge{op, next})
	}
	return err
}

func (r *reader) operation(tag opTag) (operation, error) {
	r.operations++
	if r.operations > maxOperations {
		return operation{}, fmt.Errorf("it has more than the limit of %d operations", maxOperations)
	}
	if !tag.takesArgument() {
		return operation{tag: tag}, nil
	}
	argument, err := r.bytes(maxMessageBytes)
	if err == nil && len(argument) == 0 {
		err = errors.New("an operation in it adds no bytes")
	}
	return operation{tag, argument}, err
}

func (r *reader) attestation() (attestation, error) {
	r.attestations++
	if r.attestations > maxAttestations {
		return attestation{}, fmt.Errorf("it has more than the limit of %d attestations", maxAttestations)
	}
	tag, err := r.take(len(bitcoinTag))
	if err != nil {
		return attestation{}, err
	}
	payload, err := r.bytes(maxPayloadBytes)
	if err != nil {
		return attestation{}, err
	}
	return readPayload(string(tag), payload)
}

func readPayload(tag string, payload []byte) (attestation, error) {
	a := attestation{tag: tag, payload: payload}
	r := &reader{rest: payload}
	switch tag {
	case bitcoinTag:
		height, err := r.number(math.MaxInt32)
		if err != nil {
			return a, err
		}
		a.height = uint32(height)
	case pendingTag:
		url, err := r.bytes(maxURLBytes)
		if err != nil {
			return a, err
		}
		if !urlCharacters.Match(url) {
			return a, errors.New("a calendar's URL in it has a character that is not allowed")
		}
		a.url = string(url)
	default:
		return a, nil
	}
	if len(r.rest) > 0 {
		return a, errors.New("an attestation in it has bytes after its end")
	}
	return a, nil
}

func (r *reader) number(limit int) (int, error) {
	n, size := binary.Uvarint(r.rest)
	if size == 0 {
		return 0, errCut
	}
	if size < 0 || n > uint64(limit) {
		return 0, fmt.Errorf("a number in it is past its limit of %d", limit)
	}
	r.rest = r.rest[size:]
	return int(n), nil
}

func (r *reader) bytes(limit int) ([]byte, error) {
	length, err := r.number(limit)
	if err != nil {
		return nil, err
	}
	return r.take(length)
}

func (r *reader) take(n int) ([]byte, error) {
	if len(r.rest) < n {
		return nil, errCut
	}
	taken := bytes.Clone(r.rest[:n])
	r.rest = r.rest[n:]
	return taken, nil
}

// Bytes returns the .ots file, as the reference software would write it.
func (p *Proof) Bytes() []byte {
	data := append([]byte(magic), fileVersion, byte(p.fileHash))
	data = append(data, p.root.message...)
	return appendNode(data, p.root)
}

func appendNode(data []byte, n *node) []byte {
	left := len(n.attestations) + len(n.edges)
	beginItem := func(tag byte) {
		left--
		if left > 0 {
			data = append(data, moreMark)
		}
		data = append(data, tag)
	}
	for _, a := range n.attestations {
		beginItem(attestationMark)
		data = append(data, a.tag...)
		data = appendBytes(data, a.payload)
	}
	for _, e := range n.edges {
		beginItem(byte(e.op.tag))
		if e.op.tag.takesArgument() {
			data = appendBytes(data, e.op.argument)
		}
		data = appendNode(data, e.next)
	}
	return data
}

func appendBytes(data, value []byte) []byte {
	return append(binary.AppendUvarint(data, uint64(len(value))), value...)
}
