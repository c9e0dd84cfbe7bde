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
	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
)

// A server must not be given a damaged block. It counts up to a message's sequence before
// it checks the message, which can take all of the machine's memory. And once it does
// find damage, it cuts the file there, and so destroys the good messages that follow.

// DamagedBlocksDir keeps each block as it was before it was mended.
func DamagedBlocksDir(dir string) string { return filepath.Join(dir, "damaged-blocks") }

// WholeJournal has [Mend] read every block.
const WholeJournal = math.MaxInt64

// Mend takes the damaged messages out of the blocks of a stopped server's directory. Of the
// journal, it reads the first block, and the newest until they make journalBytes.
func Mend(ctx context.Context, cfg config.NATS, dir string, journalBytes int64, log *slog.Logger) error {
	folders, _ := os.ReadDir(streamsDir(dir)) // a new store has none
	for _, folder := range folders {
		stream := storedStream{
			folder:    filepath.Join(streamsDir(dir), folder.Name()),
			isJournal: folder.Name() == string(cfg.JournalStream),
		}
		files := stream.blocks()
		if stream.isJournal {
			files = firstAndNewest(files, journalBytes)
		}
		if err := mendStream(ctx, dir, files, log); err != nil {
			return fmt.Errorf("check the files of stream %s: %w", stream.name(), err)
		}
	}
	return nil
}

// firstAndNewest includes the first, since a daemon knows its journal by the first record.
func firstAndNewest(files []blockFile, size int64) []blockFile {
	for i, f := range slices.Backward(files) {
		size -= f.size
		if size <= 0 && i > 0 {
			return slices.Concat(files[:1], files[i:])
		}
	}
	return files
}

func mendStream(ctx context.Context, dir string, files []blockFile, log *slog.Logger) error {
	for _, f := range files {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		b, err := f.read()
		if err != nil {
			return err
		}
		if !b.damaged {
			continue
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
		log.Warn("a file of the embedded NATS server was damaged, and only its good messages are kept; "+
			"if the stream is a queue, have producers send again what is not confirmed",
			"stream", f.stream.name(), "original", original)
	}
	return nil
}

func keepOriginal(dir string, f blockFile, b block) (name string, err error) {
	// The same block may be damaged again.
	name = fmt.Sprintf("%s-%d-%.4x.blk", f.stream.name(), f.number, sha256.Sum256(b.stored))
	name = filepath.Join(DamagedBlocksDir(dir), name)
	if err := os.MkdirAll(DamagedBlocksDir(dir), 0o700); err != nil {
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

// UnmendedLoss reads the journal's blocks, which a server may be writing. If a good
// message follows damage, it returns every record that is missing before the last good
// one. Otherwise it returns no loss, and the server can safely be asked to read them.
func UnmendedLoss(ctx context.Context, cfg config.NATS, dir string) (integrity.Loss, error) {
	var holes integrity.Loss
	var lastGood uint64
	damaged := false
	for _, f := range (storedStream{folder: JournalDir(cfg, dir), isJournal: true}).blocks() {
		if ctx.Err() != nil {
			return integrity.Loss{}, context.Cause(ctx)
		}
		b, err := f.read()
		if err != nil {
			return integrity.Loss{}, err
		}
		damaged = damaged || b.damaged
		for _, m := range b.good {
			if m.isDeletion() {
				continue
			}
			if m.seq > lastGood+1 {
				holes = holes.With(integrity.LossOf(lastGood+1, m.seq-1))
			}
			lastGood = max(lastGood, m.seq)
		}
	}
	if !damaged {
		return integrity.Loss{}, nil
	}
	return holes, nil
}
