package broker

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"
)

// A server keeps a stream's messages in block files, named N.blk. This is a message
// there, as filestore.go of the embedded server writes it, little-endian:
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
	// deletionBits are set in the sequence of a message that only notes a deletion.
	deletionBits = 3 << 62
	// blockName is the format of a block's file name.
	blockName = "%d.blk"
)

// A storedStream is a stream's folder in a server's directory.
type storedStream struct {
	folder string
	// isJournal means that the daemon wrote every message. Other streams hold
	// whatever producers sent.
	isJournal bool
}

func (s storedStream) name() string { return filepath.Base(s.folder) }

// A blockFile is a block that has not been read.
type blockFile struct {
	stream storedStream
	number uint32
	size   int64
}

func (f blockFile) path() string {
	return filepath.Join(f.stream.folder, "msgs", fmt.Sprintf(blockName, f.number))
}

// blocks lists a stream's blocks, oldest first.
func (s storedStream) blocks() (files []blockFile) {
	folder := os.DirFS(filepath.Join(s.folder, "msgs"))
	names, _ := fs.Glob(folder, "*.blk") // only a bad pattern fails
	for _, name := range names {
		f := blockFile{stream: s}
		_, nameErr := fmt.Sscanf(name, blockName, &f.number)
		if info, err := fs.Stat(folder, name); err == nil && nameErr == nil {
			f.size = info.Size()
			files = append(files, f)
		}
	}
	slices.SortFunc(files, func(a, b blockFile) int { return int(a.number) - int(b.number) })
	return files
}

// A message is one that matches its checksum.
type message struct {
	seq uint64
	// stored is all of its bytes in the block.
	stored []byte
}

func (m message) isDeletion() bool { return m.seq&deletionBits != 0 }

// A block is the content of a block file.
type block struct {
	// stored is the file as it is.
	stored []byte
	good   []message
	// damaged means that the file holds something besides the good messages.
	damaged bool
}

func (f blockFile) read() (block, error) {
	stored, err := os.ReadFile(f.path())
	if err != nil {
		return block{}, err
	}
	return f.parse(stored)
}

func (f blockFile) parse(stored []byte) (block, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%s-%d", f.stream.name(), f.number))
	checksum, err := highwayhash.New64(key[:])
	if err != nil {
		return block{}, err
	}
	r := messageReader{checksum: checksum, isJournal: f.stream.isJournal}

	rest, ok := decompress(stored)
	b := block{stored: stored, damaged: !ok}
	for len(rest) > 0 {
		if m, ok := r.first(rest); ok {
			b.good = append(b.good, m)
			rest = rest[len(m.stored):]
		} else {
			b.damaged = true
			rest = r.skipDamage(rest)
		}
	}
	return b, nil
}

// decompress is for a stream on which an operator has turned compression on.
func decompress(stored []byte) (messages []byte, ok bool) {
	var compression server.CompressionInfo
	headerLen, err := compression.UnmarshalMetadata(stored)
	if err != nil {
		return nil, false
	}
	if headerLen == 0 {
		return stored, true
	}
	messages, err = compression.Algorithm.Decompress(stored[headerLen:])
	if err != nil {
		return nil, false
	}
	return messages, true
}

type messageReader struct {
	checksum  hash.Hash64
	isJournal bool
}

// first returns the message with which rest begins, unless that is damaged.
func (r messageReader) first(rest []byte) (m message, ok bool) {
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
	if withHeaders && !r.headersFit(body, binary.LittleEndian.Uint32(rest[subjectEnd:])) {
		return m, false
	}

	r.checksum.Reset()
	r.checksum.Write(rest[4:20])
	r.checksum.Write(rest[prefixLen:subjectEnd])
	r.checksum.Write(body)
	return m, r.checksum.Sum64() == binary.LittleEndian.Uint64(rest[bodyEnd:])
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
func (r messageReader) headersFit(body []byte, length uint32) bool {
	if uint64(length) > uint64(len(body)) {
		return false
	}
	// A producer may send any bytes as headers.
	return !r.isJournal || bytes.HasSuffix(body[:length], endOfHeaders)
}

// skipDamage returns where to look for a message next. Only the journal is searched byte by
// byte, since a producer could put the likeness of another source's message inside its own.
func (r messageReader) skipDamage(rest []byte) []byte {
	if r.isJournal {
		return rest[1:]
	}
	if length := statedLength(rest); length > 0 {
		return rest[length:]
	}
	return nil
}
