package broker

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"
)

// blockName is the format of the name of a block: a file in which a server keeps some of a stream's messages.
const blockName = "%d.blk"

// A storedStream is a stream's folder in a server's directory.
type storedStream struct {
	folder string
	// isJournal means that only daemons should write it, and that nothing is ever deleted.
	// Other streams hold whatever producers sent.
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

// A block is the content of a block file.
type block struct {
	// stored is the file as it is.
	stored []byte
	good   []message
	// damaged means that the file holds something besides the good messages.
	damaged bool
	// lostAtEnd counts the damaged messages after the last good one that had been written in full.
	lostAtEnd int
}

func (f blockFile) read() (block, error) {
	stored, err := os.ReadFile(f.path())
	if err != nil {
		return block{}, err
	}
	return f.parse(stored), nil
}

func (f blockFile) parse(stored []byte) block {
	checksum := f.checksum()
	rest, ok := decompress(stored)
	b := block{stored: stored, damaged: !ok}
	afterLastGood := rest
	for len(rest) > 0 {
		if m, ok := firstMessage(rest, checksum); ok {
			b.good = append(b.good, m)
			rest = rest[len(m.stored):]
			afterLastGood = rest
		} else {
			b.damaged = true
			rest = f.stream.skipDamage(rest)
		}
	}
	b.lostAtEnd = countFinished(afterLastGood, checksum)
	return b
}

func (f blockFile) checksum() hash.Hash64 {
	key := sha256.Sum256(fmt.Appendf(nil, "%s-%d", f.stream.name(), f.number))
	checksum, _ := highwayhash.New64(key[:]) // only a key of another size fails
	return checksum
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

// skipDamage returns where to look for a message next. Only the journal is searched byte by
// byte, since a producer could put the likeness of another source's message inside its own.
func (s storedStream) skipDamage(rest []byte) []byte {
	if s.isJournal {
		return rest[1:]
	}
	if length := statedLength(rest); length > 0 {
		return rest[length:]
	}
	return nil
}
