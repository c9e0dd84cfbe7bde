package broker

import (
	"bytes"
	"encoding/binary"
	"hash"
)

// This is a message in a block, as filestore.go of the embedded server writes it.
// Its numbers are little-endian.
//
//	length (4)  sequence (8)  time (8)  subject's length (2)  subject
//	[headers' length (4)  headers]  data  checksum (8)
//
// The checksum covers all but the three lengths.
const (
	prefixLen   = 22
	checksumLen = 8
	// hasHeaders is a bit of the length.
	hasHeaders = 1 << 31
	// erasedBit and tombstoneBit mark the sequence of a message that only notes a deletion.
	erasedBit    = 1 << 63
	tombstoneBit = 1 << 62
	deletionBits = erasedBit | tombstoneBit
)

// A message is one that matches its checksum.
type message struct {
	seq uint64
	// stored is all of its bytes in the block.
	stored []byte
}

func (m message) isDeletion() bool { return m.seq&deletionBits != 0 }

// firstMessage returns the message with which rest begins, unless that is damaged.
func firstMessage(rest []byte, checksum hash.Hash64) (m message, ok bool) {
	length := statedLength(rest)
	if length == 0 {
		return m, false
	}
	m = message{seq: binary.LittleEndian.Uint64(rest[4:]), stored: rest[:length]}
	// No stream is that long, and the test spares most of the checksums of a search.
	const maxSeq = 1 << 48
	if m.seq&^deletionBits > maxSeq {
		return m, false
	}

	subjectEnd := prefixLen + int(binary.LittleEndian.Uint16(rest[20:]))
	bodyStart := subjectEnd
	withHeaders := binary.LittleEndian.Uint32(rest)&hasHeaders != 0
	if withHeaders {
		bodyStart += 4
	}
	bodyEnd := length - checksumLen
	if bodyStart > bodyEnd {
		return m, false
	}
	body := rest[bodyStart:bodyEnd]
	if withHeaders && !headersFit(body, binary.LittleEndian.Uint32(rest[subjectEnd:])) {
		return m, false
	}

	checksum.Reset()
	checksum.Write(rest[4:20])
	checksum.Write(rest[prefixLen:subjectEnd])
	checksum.Write(body)
	return m, checksum.Sum64() == binary.LittleEndian.Uint64(rest[bodyEnd:])
}

// statedLength returns zero unless rest begins with a length that a message could have.
func statedLength(rest []byte) int {
	if len(rest) < prefixLen+checksumLen {
		return 0
	}
	length := int(binary.LittleEndian.Uint32(rest) &^ hasHeaders)
	if length < prefixLen+checksumLen || length > len(rest) {
		return 0
	}
	return length
}

var endOfHeaders = []byte("\r\n\r\n")

// headersFit checks a length that the checksum leaves out. With a wrong one, the server
// would give out the wrong bytes as a record, and report nothing.
func headersFit(body []byte, length uint32) bool {
	if end := bytes.Index(body, endOfHeaders); end >= 0 {
		return uint64(length) == uint64(end+len(endOfHeaders))
	}
	// The server takes headers that lack their ending too.
	return uint64(length) <= uint64(len(body))
}

// erased returns a message that tells the server that a sequence was given out, and is gone.
func erased(seq uint64, checksum hash.Hash64) message {
	stored := make([]byte, prefixLen)
	binary.LittleEndian.PutUint32(stored, prefixLen+checksumLen)
	binary.LittleEndian.PutUint64(stored[4:], seq|erasedBit)
	checksum.Reset()
	checksum.Write(stored[4:20])
	return message{seq: seq | erasedBit, stored: checksum.Sum(stored)}
}

// countFinished tells damage from a write that a crash cut short, which was never
// acknowledged. That ends before its stated length, or has zeroes for its checksum.
func countFinished(damaged []byte, checksum hash.Hash64) (count int) {
	for {
		if isWholeButForLength(damaged, checksum) {
			return count + 1
		}
		length := statedLength(damaged)
		if length == 0 || binary.LittleEndian.Uint64(damaged[length-checksumLen:]) == 0 {
			return count
		}
		count++
		damaged = damaged[length:]
	}
}

// isWholeButForLength reports whether the bytes are one message whose stated length is wrong.
func isWholeButForLength(damaged []byte, checksum hash.Hash64) bool {
	if len(damaged) < prefixLen {
		return false
	}
	corrected := bytes.Clone(damaged)
	headersBit := binary.LittleEndian.Uint32(damaged) & hasHeaders
	binary.LittleEndian.PutUint32(corrected, uint32(len(damaged))|headersBit)
	_, ok := firstMessage(corrected, checksum)
	return ok
}
