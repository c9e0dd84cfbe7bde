package broker

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"strings"

	"github.com/minio/highwayhash"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
)

// A server keeps a stream in block files, named N.blk. When it finds a damaged message
// in one, it cuts the file there, and so destroys the good messages that follow. So a
// damaged block is copied before the server sees it, and a recovery reads the copy.
//
// A message in a block, as filestore.go of the embedded server writes it, little-endian:
//
//	length (4)  sequence (8)  time (8)  subject's length (2)  subject
//	[headers' length (4)  headers]  data  checksum (8)
const (
	prefixLen   = 22
	checksumLen = 8
	// hasHeaders is a bit of the length.
	hasHeaders = 1 << 31
)

// DamagedBlocksDir is where the copies are kept, each in a folder of its own.
func DamagedBlocksDir(dir string) string { return filepath.Join(dir, "damaged-blocks") }

// JournalBlocks lists the block files of an embedded server's journal.
func JournalBlocks(cfg config.NATS, dir string) (files []string, size int64) {
	folder := filepath.Join(JournalDir(cfg, dir), "msgs")
	entries, _ := os.ReadDir(folder) // a new store has none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), ".blk") {
			files = append(files, filepath.Join(folder, entry.Name()))
			size += info.Size()
		}
	}
	return files, size
}

// PreserveDamagedBlocks copies each block that has a good message after a bad one.
func PreserveDamagedBlocks(cfg config.NATS, dir string) (copies []string, err error) {
	files, _ := JournalBlocks(cfg, dir)
	for _, file := range files {
		b, err := readBlock(cfg, file)
		if err != nil {
			return copies, err
		}
		if !b.each(func(integrity.Message) {}) {
			continue
		}
		folder := filepath.Join(DamagedBlocksDir(dir), fmt.Sprintf("%.8x", sha256.Sum256(b.data)))
		copied := filepath.Join(folder, filepath.Base(file))
		if err := writeDurably(copied, b.data); err != nil {
			return copies, fmt.Errorf("copy a damaged block of the journal: %w", err)
		}
		copies = append(copies, copied)
	}
	return copies, nil
}

func writeDurably(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	_, err = f.Write(data)
	return err
}

// PreservedMessages returns the good messages in the copies, by their sequences.
func PreservedMessages(cfg config.NATS, dir string) (map[uint64]integrity.Message, error) {
	messages := map[uint64]integrity.Message{}
	folders, _ := os.ReadDir(DamagedBlocksDir(dir)) // usually there is none
	for _, folder := range folders {
		path := filepath.Join(DamagedBlocksDir(dir), folder.Name())
		files, _ := os.ReadDir(path)
		for _, file := range files {
			b, err := readBlock(cfg, filepath.Join(path, file.Name()))
			if err != nil {
				return nil, err
			}
			b.each(func(m integrity.Message) { messages[m.Seq] = m })
		}
	}
	return messages, nil
}

type block struct {
	data     []byte
	checksum hash.Hash64
}

func readBlock(cfg config.NATS, file string) (b block, err error) {
	if b.data, err = os.ReadFile(file); err != nil {
		return b, err
	}
	key := sha256.Sum256([]byte(string(cfg.JournalStream) + "-" + strings.TrimSuffix(filepath.Base(file), ".blk")))
	b.checksum, err = highwayhash.New64(key[:])
	return b, err
}

// each visits every good message, and reports whether one came after damage.
func (b block) each(visit func(integrity.Message)) (afterDamage bool) {
	damaged := false
	for at := 0; at < len(b.data); {
		m, length := b.messageAt(at)
		if length == 0 {
			damaged = true
			at++
			continue
		}
		afterDamage = afterDamage || damaged
		visit(m)
		at += length
	}
	return afterDamage
}

// messageAt returns a length of zero unless a good message begins there.
func (b block) messageAt(at int) (m integrity.Message, length int) {
	rest := b.data[at:]
	if len(rest) < prefixLen+checksumLen {
		return m, 0
	}
	lengthField := binary.LittleEndian.Uint32(rest)
	length = int(lengthField &^ hasHeaders)
	m.Seq = binary.LittleEndian.Uint64(rest[4:])
	subjectEnd := prefixLen + int(binary.LittleEndian.Uint16(rest[20:]))
	bodyStart := subjectEnd
	if lengthField&hasHeaders != 0 {
		bodyStart += 4
	}
	// No journal is that long, and the test spares most of the checksums of a search.
	const maxSeq = 1 << 48
	if m.Seq == 0 || m.Seq > maxSeq || length > len(rest) || bodyStart > length-checksumLen {
		return m, 0
	}

	body := rest[bodyStart : length-checksumLen]
	b.checksum.Reset()
	for _, covered := range [][]byte{rest[4:20], rest[prefixLen:subjectEnd], body} {
		b.checksum.Write(covered)
	}
	headersLen := 0
	if bodyStart > subjectEnd {
		headersLen = int(binary.LittleEndian.Uint32(rest[subjectEnd:]))
	}
	if !bytes.Equal(b.checksum.Sum(nil), rest[length-checksumLen:length]) || headersLen > len(body) {
		return m, 0
	}
	m.Subject = string(rest[prefixLen:subjectEnd])
	m.Data = body[headersLen:]
	return m, length
}
