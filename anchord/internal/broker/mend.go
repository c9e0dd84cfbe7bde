package broker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/durable"
)

// A server must not be given a damaged block. It counts up to a message's sequence before
// it checks the message, which can take all of the machine's memory. And once it does
// find damage, it cuts the file there, and so destroys the good messages that follow.

// damagedBlocksDir keeps each block as it was before it was mended.
func damagedBlocksDir(dir string) string { return filepath.Join(dir, "damaged-blocks") }

// WholeJournal has [Mend] read every block.
const WholeJournal = math.MaxInt64

// Mend takes the damaged messages out of the blocks of a stopped server's directory. It
// passes over the rest of the journal if its first block and its newest journalBytes are whole.
func Mend(ctx context.Context, cfg config.NATS, dir string, journalBytes int64, log *slog.Logger) error {
	folders, _ := os.ReadDir(streamsDir(dir)) // a new store has none
	for _, folder := range folders {
		stream := storedStream{
			folder:    filepath.Join(streamsDir(dir), folder.Name()),
			isJournal: folder.Name() == string(cfg.JournalStream),
		}
		files := stream.blocks()
		if stream.isJournal && mayPassOver(files, journalBytes) {
			continue
		}
		if err := mendStream(ctx, dir, files, log); err != nil {
			return fmt.Errorf("check the files of stream %s: %w", stream.name(), err)
		}
	}
	return nil
}

// mayPassOver is false at any sign of damage, since that makes the server read every block.
func mayPassOver(files []blockFile, newestBytes int64) bool {
	older := len(files)
	for older > 0 && newestBytes > 0 {
		older--
		newestBytes -= files[older].size
	}
	if older == 0 {
		return false
	}
	// Blocks are numbered from 1, so any other count means that one is missing.
	if int(files[len(files)-1].number) != len(files) {
		return false
	}
	// The first is read since a daemon knows its journal by the first record.
	for _, f := range slices.Concat(files[:1], files[older:]) {
		if b, err := f.read(); err != nil || b.damaged {
			return false
		}
	}
	return true
}

func mendStream(ctx context.Context, dir string, files []blockFile, log *slog.Logger) error {
	var lastSeq uint64
	for _, f := range files {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		b, err := f.read()
		if err != nil {
			return fmt.Errorf("%w; if the disk cannot read that file, move it out of data_dir, and its messages count as lost", err)
		}
		for _, m := range b.good {
			lastSeq = max(lastSeq, m.seq&^deletionBits)
		}
		if !b.damaged {
			continue
		}
		if f.stream.isJournal {
			// After a crash, nothing else may show that the journal once reached further.
			for range b.lostAtEnd {
				lastSeq++
				b.good = append(b.good, erased(lastSeq, f.checksum()))
			}
		}

		original, err := keepOriginal(dir, f, b)
		if err != nil {
			return err
		}
		if err := outdateSummary(files[len(files)-1]); err != nil {
			return err
		}
		if err := durable.WriteFile(f.path(), b.mended()); err != nil {
			return err
		}
		logMended(log, f.stream, original)
	}
	return nil
}

func logMended(log *slog.Logger, stream storedStream, original string) {
	advice := "have producers send again any request that is not confirmed"
	if stream.isJournal {
		advice = "if a record is lost, the daemon names it next"
	}
	log.Warn("a stream's file was damaged, or a crash cut its last write short, and only its good messages are kept",
		"stream", stream.name(), "original", original, "advice", advice)
}

func keepOriginal(dir string, f blockFile, b block) (name string, err error) {
	// The same block may be damaged again.
	name = fmt.Sprintf("%s-%d-%.4x.blk", f.stream.name(), f.number, sha256.Sum256(b.stored))
	name = filepath.Join(damagedBlocksDir(dir), name)
	if err := os.MkdirAll(damagedBlocksDir(dir), 0o700); err != nil {
		return "", err
	}
	return name, durable.WriteFile(name, b.stored)
}

// outdateSummary adds an empty block, which makes the server count its messages again.
// To remove the server's summary would do that too, but the server would then forget its
// last sequence, which shows a loss at the stream's end.
func outdateSummary(last blockFile) error {
	empty := blockFile{stream: last.stream, number: last.number + 1}
	return durable.WriteFile(empty.path(), nil)
}

func (b block) mended() (stored []byte) {
	for _, m := range b.good {
		stored = append(stored, m.stored...)
	}
	return stored
}
