// Package otstest has an OpenTimestamps calendar and a Bitcoin chain for tests. Both
// listen on loopback. It shares no code with package ots.
package otstest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"sync"
	"time"
)

const (
	headerBytes = 80
	// regtestGenesis is the header of block 0 on Bitcoin's regression test network.
	regtestGenesis = "01000000" + "0000000000000000000000000000000000000000000000000000000000000000" +
		"3ba3edfd7a7b12b27ac72c3e67768f617fc81bc3888a51323a9fb8aa4b1e5e4a" + "dae5494d" + "ffff7f20" + "02000000"
)

// A Chain is a regtest chain, whose blocks a real node accepts. The zero value has
// only block 0.
type Chain struct {
	mu sync.Mutex
	// blocks start at height 1.
	blocks [][]byte
}

// Mine adds a block of the given time, whose one transaction holds a commitment of up
// to 75 bytes. It returns the block's height, and what a calendar would answer about
// that commitment.
func (c *Chain) Mine(commitment []byte, at time.Time) (height int, answer []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	height = len(c.blocks) + 1
	before, after := coinbaseAround(height, len(commitment))
	transaction := slices.Concat(before, commitment, after)

	header := binary.LittleEndian.AppendUint32(nil, 0x20000000)
	header = slices.Concat(header, hash(c.header(height-1)), hash(transaction))
	header = binary.LittleEndian.AppendUint32(header, uint32(at.Unix()))
	header = append(header, 0xff, 0xff, 0x7f, 0x20, 0, 0, 0, 0) // the target, and the nonce
	for hash(header)[31] >= 0x7f {
		header[76]++
	}
	c.blocks = append(c.blocks, slices.Concat(header, []byte{1}, transaction))

	return height, slices.Concat(
		[]byte{0xf1}, withLength(before), // prepend
		[]byte{0xf0}, withLength(after), // append
		[]byte{0x08, 0x08}, // SHA-256, twice
		[]byte("\x00\x05\x88\x96\x0d\x73\xd7\x19\x01"), withLength(binary.AppendUvarint(nil, uint64(height))),
	)
}

// coinbaseAround returns a transaction in two parts, with room between them for the data
// of its one output.
func coinbaseAround(height, dataBytes int) (before, after []byte) {
	script := []byte{0x50 + byte(height), 0}
	if height > 16 {
		script = []byte{2, byte(height), byte(height >> 8)}
	}
	unset := []byte{0xff, 0xff, 0xff, 0xff}
	input := slices.Concat(make([]byte, 32), unset, withLength(script), unset)
	output := append(make([]byte, 8), byte(dataBytes+2), 0x6a, byte(dataBytes)) // no value, and OP_RETURN
	return slices.Concat([]byte{1, 0, 0, 0, 1}, input, []byte{1}, output), make([]byte, 4)
}

func (c *Chain) header(height int) []byte {
	if height == 0 {
		genesis, _ := hex.DecodeString(regtestGenesis) // it is well formed
		return genesis
	}
	return c.blocks[height-1][:headerBytes]
}

// Headers returns every header from block 0, one after another.
func (c *Chain) Headers() (headers []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for height := range len(c.blocks) + 1 {
		headers = append(headers, c.header(height)...)
	}
	return headers
}

// Blocks returns each whole block from height 1.
func (c *Chain) Blocks() [][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.blocks)
}

func hash(data []byte) []byte {
	once := sha256.Sum256(data)
	twice := sha256.Sum256(once[:])
	return twice[:]
}

func withLength(data []byte) []byte {
	return append(binary.AppendUvarint(nil, uint64(len(data))), data...)
}
